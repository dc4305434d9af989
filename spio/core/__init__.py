"""The records that every other layer shares: task, plan, evidence, settings."""

__version__ = "0.1.0"
