"""Templates: their text is written into plans, and they are never imported."""
