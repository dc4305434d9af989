"""Everything that a fit reads, read and checked before any training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spio.core.settings import Settings
from spio.core.settings.data import read_options
from spio.data.prepare import Prepared, prepare
from spio.data.target import assumed_positive
from spio.harness.metrics import METRICS, Metric, get_metric
from spio.runtime.io.reading import RawTable, Source
from spio.validators.rules import check_rules, forbidden

Frames = Mapping[str, Source] | None  # related tables that have no path


@dataclass(frozen=True)
class TestRows:
    """The rows of `data.test`."""

    path: Path
    raw: RawTable
    X: pd.DataFrame
    places: np.ndarray | None  # by which the related tables know them


@dataclass(frozen=True)
class FitInputs:
    data: Prepared
    metric: Metric
    test: TestRows | None
    warnings: list[str]

    @property
    def rows_to_predict(self) -> int:
        return len(self.data.holdout or ()) + (len(self.test.X) if self.test else 0)


def read_inputs(
    source: Source,
    settings: Settings,
    most_rows: int | None = None,
    frames: Frames = None,
    common: RawTable | None = None,
) -> FitInputs:
    check_rules(settings.checks)
    data = _prepare(source, settings, most_rows=most_rows, frames=frames, common=common)
    metric = get_metric(settings.metric, data.task.kind)
    for table in filter(None, (data.table, data.holdout)):
        metric.check_target(table.y)
    warnings = list(data.warnings)
    one_sided = metric.name in ("f1", "average_precision") or metric.name not in METRICS
    if one_sided and settings.data.positive is None:
        warnings += assumed_positive(data.task.classes, f"metric={metric.name}")
    if data.task.monotone and settings.data.positive is None:
        warnings += assumed_positive(data.task.classes, "data.monotone")
    if settings.data.test is None:
        return FitInputs(data, metric, None, warnings)
    path = Path(settings.data.test).expanduser()
    raw = data.schema.read(path, read_options(settings.data))
    X, notes = data.schema.conform(raw)
    places = data.related.expect(raw) if data.related else None
    return FitInputs(
        data, metric, TestRows(path, raw, X, places), [*warnings, *raw.warnings, *notes]
    )


def _prepare(source: Source, settings: Settings, **options: Any) -> Prepared:
    keys, seed, memory_gb = settings.data, settings.seed, settings.budget.memory_gb
    options |= {"seed": seed, "memory_gb": memory_gb}
    data = prepare(source, keys, **options)
    # A rule may name columns that this table lacks, which data.drop may not.
    if names := forbidden(settings.checks, data.schema.inputs):
        keep = [name for name in keys.keep if name not in names]
        keys = replace(keys, drop=[*keys.drop, *names], keep=keep)
        return prepare(source, keys, **options)
    return data
