"""Predicts with boosted trees faster than their libraries do. It starts at boosters.py."""
