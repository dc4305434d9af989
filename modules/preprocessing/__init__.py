"""The preprocessing agent and its built-in plans."""
