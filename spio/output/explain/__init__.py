"""Which columns a model relies on, and why it predicted what it did for one row."""
