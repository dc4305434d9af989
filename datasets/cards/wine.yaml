sklearn: wine
task: multiclass
metric: log_loss
description: Tell from a chemical analysis which of three cultivars an Italian wine was made from.
source: Wine, UCI repository; comes with scikit-learn
