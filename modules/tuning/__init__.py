"""The tuning agent and its search spaces."""
