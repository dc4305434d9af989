kaggle: house-prices-advanced-regression-techniques
target: SalePrice
task: regression
metric: rmsle
description: Predict what a house in Ames, Iowa, sold for.
paper_status: confirmed
notes: The competition's RMSE is taken on the logarithm of the price.
