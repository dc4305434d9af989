"""Helpers that are written into the plans that use them."""
