# Written by scripts/learn_portfolio.py. The first help most.
gaussian_process:
- {rough: false, ramps: 0, mixing: 0.003, unskew: true}
- {rough: true, ramps: 96, mixing: 0.01, unskew: true}
- {rough: false, ramps: 48, mixing: 0.1, unskew: true}
- {rough: false, ramps: 48, mixing: 0.01, unskew: true}
- {rough: true, ramps: 96, mixing: 0.0, unskew: false}
- {rough: false, ramps: 96, mixing: 0.1, unskew: false}
- {rough: true, ramps: 96, mixing: 0.03, unskew: true}
- {rough: false, ramps: 48, mixing: 0.003, unskew: true}
- {rough: true, ramps: 96, mixing: 0.003, unskew: false}
lightgbm:
- {num_leaves: 11, min_data_in_leaf: 8, feature_fraction: 0.629, bagging_fraction: 0.916, lambda_l2: 3.61, extra_trees: false, max_bin: 1023, max_cat_to_onehot: 8}
- {num_leaves: 7, min_data_in_leaf: 98, feature_fraction: 0.502, bagging_fraction: 0.923, lambda_l2: 5.4, extra_trees: true, max_bin: 255, max_cat_to_onehot: 8}
- {num_leaves: 73, min_data_in_leaf: 3, feature_fraction: 0.569, bagging_fraction: 0.527, lambda_l2: 0.313, extra_trees: true, max_bin: 1023, max_cat_to_onehot: 8}
- {num_leaves: 36, min_data_in_leaf: 101, feature_fraction: 0.681, bagging_fraction: 0.518, lambda_l2: 1.16, extra_trees: true, max_bin: 31, max_cat_to_onehot: 64}
- {num_leaves: 3, min_data_in_leaf: 2, feature_fraction: 0.711, bagging_fraction: 0.727, lambda_l2: 2.13, extra_trees: true, max_bin: 255, max_cat_to_onehot: 64}
mlp:
- {dropout: 0.0, learning_rate: 0.00655, decay: 0.076, spline_scale: 1.0, frequency: 5.0, scale_rate: 4.0, depth: 3, width: 256, smooth: false}
- {dropout: 0.0, learning_rate: 0.00271, decay: 0.0939, spline_scale: 0.0, frequency: 5.0, scale_rate: 0.0, depth: 2, width: 128, smooth: false}
- {dropout: 0.15, learning_rate: 0.0141, decay: 0.433, spline_scale: 0.0, frequency: 5.0, scale_rate: 4.0, depth: 1, width: 64, smooth: false}
- {dropout: 0.05, learning_rate: 0.00301, decay: 0.0688, spline_scale: 1.0, frequency: 0.5, scale_rate: 1.0, depth: 3, width: 128, smooth: false}
- {dropout: 0.05, learning_rate: 0.00824, decay: 1.79, spline_scale: 1.0, frequency: 5.0, scale_rate: 1.0, depth: 3, width: 256, smooth: false}
- {dropout: 0.15, learning_rate: 0.00124, decay: 0.0755, spline_scale: 0.0, frequency: 0.5, scale_rate: 4.0, depth: 2, width: 256, smooth: true}
- {dropout: 0.05, learning_rate: 0.00906, decay: 0.31, spline_scale: 1.0, frequency: 5.0, scale_rate: 0.0, depth: 1, width: 128, smooth: false}
- {dropout: 0.05, learning_rate: 0.00338, decay: 0.203, spline_scale: 0.0, frequency: 0.0, scale_rate: 4.0, depth: 4, width: 64, smooth: true}
forest:
- {leaf_rows: 1, max_features: 0.849, extra_trees: true}
- {leaf_rows: 2, max_features: 0.681, extra_trees: true}
- {leaf_rows: 4, max_features: 0.744, extra_trees: false}
xgboost:
- {max_depth: 7, min_child_weight: 2.25, colsample_bylevel: 0.908, subsample: 0.982, reg_lambda: 0.891}
- {max_depth: 8, min_child_weight: 3.43, colsample_bylevel: 0.633, subsample: 0.963, reg_lambda: 0.15}
- {max_depth: 7, min_child_weight: 0.581, colsample_bylevel: 0.953, subsample: 0.761, reg_lambda: 1.06}
- {max_depth: 6, min_child_weight: 5.03, colsample_bylevel: 0.674, subsample: 0.972, reg_lambda: 4.89}
catboost:
- {depth: 6, l2_leaf_reg: 2.83, random_strength: 1.25}
- {depth: 6, l2_leaf_reg: 9.35, random_strength: 1.06}
- {depth: 5, l2_leaf_reg: 19.3, random_strength: 4.34}
