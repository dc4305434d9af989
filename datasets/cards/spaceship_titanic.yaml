kaggle: spaceship-titanic
target: Transported
task: binary
metric: accuracy
description: Predict which passengers of a fictional spaceship were carried off to another dimension.
paper_status: confirmed
