kaggle: playground-series-s4e2
target: NObeyesdad
task: multiclass
metric: accuracy
description: Place a person in one of seven weight classes.
paper_status: unconfirmed
