openml_data: 42225
task: regression
metric: rmse
description: Predict the price of a diamond.
paper_status: unconfirmed
