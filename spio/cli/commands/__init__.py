"""One file a command, with a literal `HELP` and `run(overrides)`, which returns the status."""
