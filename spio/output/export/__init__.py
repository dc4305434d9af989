"""A run as a folder of code that works without spio (see docs/export.md)."""
