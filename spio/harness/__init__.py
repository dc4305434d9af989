"""Owns the folds, the validation labels and every score."""
