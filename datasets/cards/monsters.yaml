kaggle: ghouls-goblins-and-ghosts-boo
target: type
task: multiclass
metric: accuracy
description: Tell ghouls, goblins and ghosts apart by their measurements and colour.
paper_status: confirmed
