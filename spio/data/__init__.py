"""From a table as it was read to a task: kinds, the target, warnings and the holdout."""
