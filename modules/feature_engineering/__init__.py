"""The feature engineering agent and the steps of its built-in plans."""
