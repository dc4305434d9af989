"""The search loop and the optimizer."""
