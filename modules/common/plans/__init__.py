"""Template parts that plans of several modules use."""
