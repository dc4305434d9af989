openml_data: 1067
task: binary
metric: roc_auc
description: Predict from static code metrics which modules of a NASA program have defects.
paper_status: unconfirmed
