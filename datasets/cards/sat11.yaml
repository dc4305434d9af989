openml_data: 41980
task: regression
metric: rmse
description: Predict how long a SAT solver runs on an instance from the 2011 competition.
paper_status: unconfirmed
notes: OpenML has several SAT11 tables. This one is SAT11-HAND-runtime-regression.
