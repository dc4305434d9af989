openml_data: 531
task: regression
metric: rmse
description: Predict the median value of the homes in a Boston census tract of 1970.
paper_status: confirmed
notes: One column is derived from race; scikit-learn withdrew the table for that reason.
