"""From raw rows to the columns that a user asked for, for one target or several."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError
from .intervals import Intervals
from .io.batches import BatchWarnings, read_batches
from .io.options import Hints, ReadOptions
from .io.reading import Source, read_table
from .io.writing import write_batches
from .model import Model
from .related.sources import Tables
from .schema import Schema
from .storage import Predict, load_model
from .targets import common_hints

TARGETS = "targets"  # in a run or an export, holds a folder for each of several


@dataclass(frozen=True)
class Asked:
    proba: bool = False
    threshold: float | None = None
    interval: float | None = None


@dataclass(frozen=True)
class Predictor:
    """Of one target."""

    model: Model
    schema: Schema
    intervals: Intervals | None = None

    def columns(
        self, X: pd.DataFrame, values: np.ndarray, asked: Asked, several: bool = False
    ) -> pd.DataFrame:
        """Beside other targets, each name begins with its own."""
        schema, target = self.schema, self.schema.target
        proba, binary = asked.proba and bool(schema.classes), schema.kind == "binary"
        decided = self.model.decide(values, asked.threshold if binary else None)
        frame = schema.predictions_frame(values, decided, proba)
        if several and proba:
            frame = (
                pd.DataFrame({target: values[:, 1]}) if binary else frame.add_prefix(f"{target}_")
            )
        if asked.interval is not None and self.intervals:
            bounds = self.intervals.bounds(X, values, asked.interval)
            clash = several or target in bounds
            frame = pd.concat([frame, bounds.add_prefix(f"{target}_" * clash)], axis=1)
        return frame


@dataclass(frozen=True)
class Predictors:
    each: Sequence[Predictor]
    values: Predict = Model.predict

    @classmethod
    def load(cls, folder: Path) -> "Predictors":
        """An export's."""
        parts = part_folders(folder)
        return cls([Predictor(*load_model(p / "model"), Intervals.read(p)) for p in parts])

    def predict(
        self,
        table: Source | Mapping[str, Any],
        asked: Asked,
        options: ReadOptions | None = None,
        tables: Tables | None = None,
    ) -> tuple[pd.DataFrame, list[str]]:
        """The predictions, under a frame's own index, and warnings."""
        self.check(asked)
        table = _as_frame(table) if isinstance(table, Mapping) else table
        raw = read_table(table, options, self.hints())
        frames, warnings, conformed = [], list(raw.warnings), dict[str, Any]()
        for part in self.each:
            schema = part.schema
            key = repr((schema.columns, schema.originals, schema.related)) if self.each[1:] else ""
            X, notes = conformed[key] = conformed.get(key) or schema.conform(raw, tables)
            frames.append(part.columns(X, self.values(part.model, X), asked, len(self.each) > 1))
            warnings += notes
        frame = pd.concat(frames, axis=1) if frames[1:] else frames[0]
        if isinstance(table, pd.DataFrame):
            frame.index = table.index
        return frame, list(dict.fromkeys(warnings))

    def write(
        self,
        path: Path,
        out: Path | None,
        asked: Asked,
        warn: Callable[[str], object],
        keep: Sequence[str] = (),
        options: ReadOptions | None = None,
        tables: Tables | None = None,
    ) -> None:
        """From file to file, a batch at a time."""
        self.check(asked)
        hints, warnings, untyped = self.hints(keep), BatchWarnings(), set[str]()
        # Each batch would read the related tables again.
        whole = any(part.schema.related for part in self.each)

        def frames() -> Iterator[pd.DataFrame]:
            for raw in read_batches(path, options, hints, whole):
                kept = raw.frame[list(dict.fromkeys(raw.column_for("keep", n) for n in keep))]
                frame, notes = self.predict(raw, asked, tables=tables)
                warnings.add(notes, len(frame))
                untyped.update(kept.columns if raw.spelling.separator else ())
                frame.columns = [f"predicted {n}" if n in kept else n for n in frame.columns]
                yield pd.concat([kept, frame], axis=1)
            for text in warnings.texts():
                warn(text)

        write_batches(frames(), out, untyped)

    def hints(self, keep: Sequence[str] = ()) -> Hints:
        return common_hints([part.schema for part in self.each], keep)

    def check(self, asked: Asked) -> None:
        kinds = {part.schema.kind for part in self.each}
        if asked.proba and kinds == {"regression"}:
            raise InputError(
                "proba=true needs classes, and this model predicts a number, which has no "
                "probabilities. Leave it out."
            )
        if asked.threshold is not None:
            check_threshold(asked.threshold, kinds)
            if asked.proba:
                raise InputError("A threshold gives labels, and proba=true does not. Choose one.")
        if asked.interval is not None:
            if "regression" not in kinds:
                raise InputError(
                    "An interval is for a number, and this model predicts classes. Try proba=true."
                )
            for intervals in filter(None, (part.intervals for part in self.each)):
                intervals.multiple(asked.interval)


def check_threshold(threshold: float, kinds: set[str]) -> None:
    if "binary" not in kinds:
        what = "more than two" if "multiclass" in kinds else "a number"
        raise InputError(
            f"A threshold decides between two classes, and this model predicts {what}."
        )
    if not 0 <= threshold <= 1:
        raise InputError(f"A threshold is a probability, from 0 to 1, and cannot be {threshold:g}.")


def part_folders(folder: Path) -> list[Path]:
    """An export's folder for each target."""
    return sorted(model.parent for model in folder.glob(f"{TARGETS}/*/model")) or [folder]


def _as_frame(cells: Mapping[str, Any]) -> pd.DataFrame:
    """One row, or else a column for each name."""
    columns = all(pd.api.types.is_list_like(value) for value in cells.values())
    return pd.DataFrame(cells if columns else [cells])
