kaggle: playground-series-s4e1
target: Exited
task: binary
metric: roc_auc
description: Predict which customers will leave a bank.
paper_status: unconfirmed
