"""A whole fit, from table to run folder, and the scikit-learn estimators built on it."""
