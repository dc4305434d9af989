"""One file a command, each with `HELP` and `run(overrides)`. `run` does the heavy imports."""
