"""A run's distributions.json: summaries of its training columns, and how new cells differ.

A change counts if it is both large and beyond chance. So a large batch raises no alarm over a
trifle, and a small one none over noise.
"""

import json
import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.atomic import write_atomically
from spio.runtime.intervals import quantities
from spio.runtime.phrases import listed, quoted
from spio.runtime.storage import damaged

FILE = "distributions.json"
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000
_QUANTILES, _LEVELS = np.linspace(0.025, 0.975, 21), 30
# The least changes that count, each set by judgement.
_MOVED, _NEW_ROWS, _RESCALED, _PREDICTED = 0.1, 0.05, math.log(1.2), 0.1


@dataclass(frozen=True)
class Distribution:
    """Of a column's numbers, its dates, its labels, or the lengths of its texts."""

    kind: str
    rows: int
    filled: int
    commonest: float = 1.0  # its share of the filled cells, like all that follows
    singles: float = 0.0  # of values that occur once, which foretells the share of new ones
    shares: dict[str, float] = field(default_factory=dict)  # of the commonest labels
    points: list[float] = field(default_factory=list)  # quantiles
    below: list[float] = field(default_factory=list)  # each point, and then up to each
    magnitude: list[float] = field(default_factory=list)  # see `_magnitude`


@dataclass(frozen=True)
class Change:
    size: float  # over the least that counts, chance allowed for; from 1 it is drift
    words: str


def summarise(cells: pd.Series, kind: str) -> Distribution:
    values = _values(cells, kind)
    if not len(values):
        return Distribution(kind, len(cells), 0)
    labels, counts = _counted(cells, values, kind)
    common = kind, len(cells), len(values), counts.max() / len(values)
    if kind in ("categorical", "identifier"):
        top = np.argsort(-counts, kind="stable")[: _LEVELS * (kind == "categorical")]
        shares = {labels[at]: counts[at] / len(values) for at in top if counts[at] >= 5}
        return Distribution(*common, np.count_nonzero(counts == 1) / len(values), shares)
    points, magnitude = np.unique(values[(_QUANTILES * len(values)).astype(int)]), []
    if kind == "numeric" and values.any():  # the small ones of skewed amounts are mostly noise
        magnitude = min((_magnitude(values, trim) for trim in (0.05, 0.5)), key=lambda m: m[-1])
    return Distribution(
        *common, 0.0, {}, points.tolist(), _below(values, points).tolist(), magnitude
    )


def changes(
    old: Distribution, cells: pd.Series, levels: Sequence[str] | None, chance: float
) -> Iterator[Change]:
    """`chance` is how often each test may take noise for a change."""
    values, z = _values(cells, old.kind), math.sqrt(2 * math.log(1 / chance))
    was, now = 1 - old.filled / old.rows, 1 - len(values) / len(cells)
    noise = z * _error(was, old.rows, now, len(cells))
    yield Change(abs(now - was) / max(_NEW_ROWS, noise), f"{now:.1%} blank, was {was:.1%}")
    if not (len(values) and old.filled):
        return
    labels, counts = _counted(cells, values, old.kind)
    if len(labels) == 1 and old.commonest < 1 and old.commonest ** (len(values) - 1) < chance:
        one = cells.dropna().iloc[0]
        yield Change(
            10.0, f"constant at {f'{one:.6g}' if isinstance(one, float) else quoted(str(one))}"
        )
    both = 1 / old.filled + 1 / len(values)
    by_chance = math.sqrt(math.log(2 / chance) / 2 * both)  # Dvoretzky, Kiefer and Wolfowitz
    if old.kind == "categorical":
        shares = pd.Series(counts / len(values), labels)
        yield from _label_changes(old, shares, both, by_chance)
        if levels is not None and len(new := shares[~shares.index.isin(levels)]):
            noise = z * _error(old.singles, old.filled, new.sum(), len(values))
            words = f"{new.sum():.1%} are new levels: {listed(list(new.nlargest(3).index))}"
            yield Change((new.sum() - old.singles) / max(_NEW_ROWS, noise), words)
    elif old.points:
        moved = np.abs(_below(values, np.array(old.points)) - old.below).max()
        middle = min(bisect_left(old.below[len(old.points) :], 0.5), len(old.points) - 1)
        now_text, was_text = (_shown(v, old.kind) for v in (np.median(values), old.points[middle]))
        what = "median length" if old.kind == "text" else "median"
        words = f"{moved:.0%} of the values have moved; {what} {now_text}, was about {was_text}"
        yield Change(moved / max(_MOVED, by_chance), words)
    if old.magnitude and old.magnitude[1] >= 10 and np.count_nonzero(values) >= 10:
        before, after = old.magnitude[1:], _magnitude(values, old.magnitude[0])[1:]
        noise = z * max(before[2], after[2]) * math.sqrt(1 / before[0] + 1 / after[0])
        shift = after[1] - before[1]
        words = f"values are about {math.exp(shift):.2f} times as large"
        yield Change(abs(shift) / max(_RESCALED, noise), words)


def summarise_predictions(predictions: np.ndarray, y: np.ndarray) -> dict[str, Any]:
    """Means alone: a final model's predictions spread otherwise than out-of-fold ones do."""
    values = predictions.reshape(len(y), -1)
    truth = y[:, None] if predictions.ndim == 1 else np.eye(values.shape[1])[y]
    return {
        "rows": len(y),
        "means": values.mean(axis=0).tolist(),
        "units": truth.std(axis=0).tolist(),
    }


def prediction_change(
    old: dict[str, Any], predictions: np.ndarray, classes: Sequence[str], chance: float
) -> Change:
    """In standard deviations of the target."""
    means = predictions.reshape(len(predictions), -1).mean(axis=0)
    z = math.sqrt(2 * math.log(len(means) / chance))
    least = max(_PREDICTED, z * math.sqrt(1 / old["rows"] + 1 / len(predictions)))
    sizes = np.abs(means - old["means"]) / np.where(old["units"], old["units"], np.inf) / least
    at = 1 if len(classes) == 2 else int(sizes.argmax())
    what = f"mean probability of {quoted(classes[at])}" if classes else "mean"
    return Change(float(sizes[at]), f"{what} {means[at]:.4g}, was {old['means'][at]:.4g}")


def write_distributions(
    folder: Path, X: pd.DataFrame, kinds: dict[str, str], predictions: dict[str, Any]
) -> None:
    count = min(_MOST_ROWS, max(1000, _MOST_CELLS // len(kinds)))
    sample = X.sample(count, random_state=0) if len(X) > count else X
    columns = {name: asdict(summarise(sample[name], kind)) for name, kind in kinds.items()}
    write_atomically(folder / FILE, json.dumps({"columns": columns, "predictions": predictions}))


def read_distributions(folder: Path) -> tuple[dict[str, Distribution], dict[str, Any]]:
    try:
        stored = json.loads((folder / FILE).read_bytes())
        columns = {name: Distribution(**entry) for name, entry in stored["columns"].items()}
        return columns, stored["predictions"]
    except (ValueError, KeyError, TypeError):
        raise damaged(folder / FILE, "is incomplete") from None


def _values(cells: pd.Series, kind: str) -> np.ndarray:
    """Of the filled cells; numbers in order."""
    if (numbers := quantities(cells)) is not None:
        return np.sort(numbers[~np.isnan(numbers)])
    filled = cells.dropna()
    return np.sort(filled.str.len().to_numpy(float)) if kind == "text" else filled.to_numpy(object)


def _counted(cells: pd.Series, values: np.ndarray, kind: str) -> tuple[np.ndarray, np.ndarray]:
    codes, labels = pd.factorize(cells.dropna() if kind == "text" else values)
    return np.asarray(labels), np.bincount(codes)


def _below(values: np.ndarray, points: np.ndarray) -> np.ndarray:
    places = np.r_[np.searchsorted(values, points), np.searchsorted(values, points, "right")]
    return np.asarray(places / len(values))


def _magnitude(values: np.ndarray, trim: float) -> list[float]:
    """`trim`; the count of numbers other than 0; their mean logarithm, without that share of the
    smallest; and its standard error times the root of the count."""
    logs = np.sort(np.log(np.abs(values[values != 0])))
    kept = logs[int(trim * len(logs)) :]
    return [trim, len(logs), float(kept.mean()), float(logs.clip(kept[0]).std() / (1 - trim))]


def _label_changes(
    old: Distribution, shares: pd.Series, both: float, by_chance: float
) -> Iterator[Change]:
    """By total variation, less what sampling alone adds to it."""
    if old.shares:
        was, now = np.array([*old.shares.values()]), shares.reindex([*old.shares]).fillna(0.0)
        at = int(np.abs(now.to_numpy() - was).argmax())
        words = f"{quoted(now.index[at])} is {now.iloc[at]:.1%} of the rows, was {was[at]:.1%}"
        was, now = (np.r_[each, max(0.0, 1 - each.sum())] for each in (was, now))
        moved = (np.abs(now - was).sum() - np.sqrt(2 / math.pi * both * was * (1 - was)).sum()) / 2
        yield Change(moved / max(_MOVED, by_chance), words)


def _error(first: float, first_rows: int, second: float, second_rows: int) -> float:
    """Of the difference between two shares."""
    pooled = (first * first_rows + second * second_rows + 1) / (first_rows + second_rows + 2)
    return math.sqrt(pooled * (1 - pooled) * (1 / first_rows + 1 / second_rows))


def _shown(value: float, kind: str) -> str:
    return str(np.datetime64(int(value), "s"))[:10] if kind == "date" else f"{value:.4g}"
