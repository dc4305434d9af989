kaggle: playground-series-s4e3
target: Other_Faults
task: binary
metric: roc_auc
drop:
- Pastry
- Z_Scratch
- K_Scatch
- Stains
- Dirtiness
- Bumps
description: Predict whether a fault on a steel plate belongs to none of the six named kinds.
paper_status: unconfirmed
notes: The competition has seven targets and SPIO predicts one, so neither the score nor the submission
  is one for its leaderboard.
