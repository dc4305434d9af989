"""Chooses a card's loader, and loads the tables that need no download."""

from dataclasses import replace
from pathlib import Path

from spio.data.sources.cache import cached, optional_library
from spio.data.sources.card import Card
from spio.data.sources.dataset import Dataset
from spio.data.sources.from_kaggle import load_competition
from spio.data.sources.from_openml import load_openml
from spio.runtime.errors import InputError

_SKLEARN_TABLES = ("breast_cancer", "diabetes", "digits", "iris", "wine")


def load(card: Card) -> Dataset:
    if card.file is not None:
        dataset = Dataset(card, Path(card.file))
    elif card.kaggle is not None:
        dataset = load_competition(card, card.kaggle)
    elif card.rdatasets is not None:
        dataset = Dataset(card, _rdatasets_file(card.rdatasets))
    elif card.sklearn is not None:
        dataset = Dataset(replace(card, target=card.target or "target"), _sklearn(card.sklearn))
    else:
        dataset = load_openml(card)
    if not dataset.path.is_file():
        raise InputError(f"The card '{card.name}' names {dataset.path}, which is not a file.")
    return replace(dataset, test=Path(card.test)) if card.test else dataset


def _rdatasets_file(name: str) -> Path:
    package, _, item = name.partition("/")

    def fill(folder: Path) -> None:
        rdatasets = optional_library("rdatasets", "bench")
        items = rdatasets.items(package) if package in rdatasets.packages() else []
        if item not in (stored.removesuffix(".pkl") for stored in items):
            raise InputError(f"rdatasets has no '{name}'. Write it as package/item, like ISLR/OJ.")
        frame = rdatasets.data(package, item).drop(columns="rownames", errors="ignore")
        frame.to_csv(folder / f"{item}.csv", index=False)

    return cached(f"rdatasets-{name}", fill) / f"{item}.csv"


def _sklearn(name: str) -> Path:
    if name not in _SKLEARN_TABLES:
        raise InputError(f"scikit-learn has no table '{name}'. Try {', '.join(_SKLEARN_TABLES)}.")

    def fill(folder: Path) -> None:
        from sklearn import datasets

        options = {"scaled": False} if name == "diabetes" else {}
        bunch = getattr(datasets, f"load_{name}")(as_frame=True, **options)
        if "target_names" in bunch:
            bunch.frame["target"] = bunch.target_names[bunch.target]
        bunch.frame.to_csv(folder / f"{name}.csv", index=False)

    return cached(f"sklearn-{name}", fill) / f"{name}.csv"
