description: The classification tasks of OpenML-CC18, with their official folds.
openml_suite: 99
