"""Task cards, suites of them, and the loaders that fetch their tables."""

from spio.data.sources.card import Card, Dataset
from spio.data.sources.catalogue import apply_card, load_card, load_suite

__all__ = ["Card", "Dataset", "apply_card", "load_card", "load_suite"]
