"""The model selection agent and its built-in plans."""
