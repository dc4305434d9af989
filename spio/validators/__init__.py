"""Validators that judge a pipeline by running it. See docs/validators.md."""
