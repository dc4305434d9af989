"""The four module agents and their plans."""
