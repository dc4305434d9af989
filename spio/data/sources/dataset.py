"""A card whose table is on this machine."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from spio.core.settings import Settings
from spio.data.sources.card import Card

if TYPE_CHECKING:
    import numpy as np

_SHARED_KEYS = ("target", "task", "group", "time", "weight", "description")


@dataclass(frozen=True)
class Dataset:
    card: Card  # completed by what the source knows, such as the target
    path: Path
    test: Path | None = None  # unlabelled rows, with any sample submission beside them
    folds: "tuple[tuple[np.ndarray, np.ndarray], ...]" = ()  # official training and test rows

    def apply(self, settings: Settings) -> Settings:
        """These settings, with the card's values wherever they have none."""
        card, data = self.card, settings.data
        unset = {key: getattr(card, key) for key in _SHARED_KEYS if not getattr(data, key)}
        keep = [name for name in card.keep if name not in data.drop]
        drop = [name for name in card.drop if name not in (*data.keep, data.target)]
        if data.target not in (None, card.target):  # the card speaks of another question
            unset |= {key: getattr(data, key) for key in ("task", "description")}
            card = replace(card, metric=None)
        target = data.target or card.target
        types = {name: kind for name, kind in card.types.items() if name != target}
        data = replace(
            data,
            **unset,
            path=data.path or str(self.path),
            test=data.test or (str(self.test) if self.test else None),
            drop=list(dict.fromkeys([*drop, *data.drop])),
            keep=list(dict.fromkeys([*keep, *data.keep])),
            types=types | data.types,
        )
        return replace(settings, data=data, metric=settings.metric or card.metric)
