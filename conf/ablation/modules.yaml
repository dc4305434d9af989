# Each module off in turn. A module that is off keeps only the least that a pipeline needs.
variants:
  full: []
  no_preprocessing: [modules.preprocessing.enabled=false]
  no_feature_engineering: [modules.feature_engineering.enabled=false]
  no_model_selection: [modules.model_selection.enabled=false]
  no_tuning: [modules.tuning.enabled=false]
