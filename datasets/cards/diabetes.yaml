sklearn: diabetes
task: regression
metric: rmse
description: Predict how far a patient's diabetes progresses in a year, from body and blood measures.
source: Efron, Hastie, Johnstone and Tibshirani (2004); comes with scikit-learn
