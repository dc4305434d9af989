"""The records that every other layer shares: task, plan, evidence, settings."""
