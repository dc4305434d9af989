kaggle: playground-series-s4e6
target: Target
task: multiclass
metric: accuracy
description: Predict whether a student will graduate, drop out or still be enrolled.
paper_status: unconfirmed
