"""Leaves the model with the settings that its plan gives it."""

SETTINGS = {}
