kaggle: titanic
target: Survived
task: binary
metric: accuracy
description: Predict which passengers of the Titanic survived.
paper_status: confirmed
