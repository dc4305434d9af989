"""Lays out the predictions for `data.test` like the sample submission beside it."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from spio.data.target import assumed_positive
from spio.runtime.errors import InputError
from spio.runtime.io.cells import cells_of, match_levels, value_key
from spio.runtime.io.names import match_names, name_key
from spio.runtime.io.numerals import to_number
from spio.runtime.io.options import Hints, ReadOptions
from spio.runtime.io.reading import RawTable, read_table
from spio.runtime.phrases import listed, quoted
from spio.runtime.schema import Schema

_SAMPLE = re.compile(r"(.+submission|submission.*(sample|example|format))\w*\.csv(\.gz|\.zip)?")


@dataclass(frozen=True)
class Submission:
    schema: Schema
    predictions: np.ndarray
    decided: np.ndarray
    wants_proba: bool  # whether the run's metric scores probabilities
    metric: str | None = None  # if the user named it: a default says nothing of who scores this
    positive: str | None = None  # likewise
    warnings: list[str] = field(default_factory=list)
    others: tuple["Submission", ...] = ()  # of a run's further targets

    @property
    def each(self) -> list["Submission"]:
        return [self, *(replace(other, warnings=self.warnings) for other in self.others)]

    def frame(self, test: RawTable, path: Path) -> pd.DataFrame:
        """Adds to `warnings`."""
        if file := _sample_file(path):
            try:
                return self._like_sample(test, file)
            except InputError as error:
                self.warnings[:] = [f"submission.csv is not laid out like {file.name}. {error}"]
        frame = pd.DataFrame({each.schema.target: each._decisions() for each in self.each})
        for name in match_names([self.schema.identifier or ""], list(test.frame.columns)).values():
            frame.insert(0, name, test.frame[name].to_numpy())
        return frame

    def _like_sample(self, test: RawTable, file: Path) -> pd.DataFrame:
        options = ReadOptions(header=1)
        names = tuple(read_table(file, options).frame.columns)
        sample = read_table(file, options, Hints(text=names)).frame
        answers = {k: v for each in self.each for k, v in each._answers(sample, test).items()}
        others = [name for name in names if name not in answers]
        copied = match_names(others, list(test.frame.columns))
        key = next(iter(copied), None)
        order = None if key is None else _order(sample[key], test.frame[copied[key]])
        if order is not None or (key is None and len(sample) == len(test.frame)):
            frame = sample.copy()
            order = np.arange(len(sample)) if order is None else order
        elif len(copied) == len(others):
            frame = pd.DataFrame({name: test.frame[source] for name, source in copied.items()})
            order = np.arange(len(test.frame))
            self.warnings.append(
                f"{file.name} lists other rows than {test.name}, which submission.csv follows."
            )
        else:
            raise InputError(f"It lists other rows than {test.name}.")
        for name, values in answers.items():
            frame[name] = values[order]
        if unfilled := [name for name in others if name not in copied and name != names[0]]:
            self.warnings.append(
                f"submission.csv has the sample's own values in {listed(unfilled, 10)}: this run "
                f"predicts only {listed([each.schema.target for each in self.each])}."
            )
        return frame[list(names)]

    def _answers(self, sample: pd.DataFrame, test: RawTable) -> dict[str, np.ndarray]:
        """The sample's columns that this run fills, with their values in the test rows' order."""
        schema, predictions, names = self.schema, self.predictions, list(sample.columns)
        name = match_names([schema.target], names).get(schema.target)
        if name is None:
            if by_class := _class_columns(schema.classes, names):
                return {column: predictions[:, place] for place, column in enumerate(by_class)}
            if len(names) > 2 or match_names(names[-1:], list(test.frame.columns)):
                raise InputError(f"It has no column for {quoted(schema.target)}.")
            name = names[-1]
        shown = cells_of(sample[name]).texts
        if schema.kind != "binary" or not self._shows_proba(shown):
            if schema.kind == "binary" and shown == ["0"] and self.metric is None:
                self.warnings.append(
                    "submission.csv holds labels, though the sample's zeros may stand for "
                    "probabilities. If it is scored on those, set metric=roc_auc or log_loss."
                )
            return {name: self._decisions()}
        if self.positive is None:
            self.warnings.extend(assumed_positive(schema.classes, "submission.csv"))
        return {name: predictions[:, 1]}

    def _shows_proba(self, texts: list[str]) -> bool:
        classes = self.schema.classes
        if self.wants_proba and (not texts or (self.metric and len(texts) == 1)):
            return True  # a constant only holds the place
        if set(texts) <= set(classes) or not all(0 <= to_number(text) <= 1 for text in texts):
            return False
        return any("." in text for text in texts) or (
            self.wants_proba and bool((match_levels(texts, classes) < 0).any())
        )

    def _decisions(self) -> np.ndarray:
        if self.wants_proba and self.metric:
            self.warnings.append(
                f"submission.csv holds labels, but metric={self.metric} scores probabilities. For "
                "those, run `spio predict` with proba=true, or put a sample_submission.csv that "
                "shows them beside data.test."
            )
        return self.schema.predictions_frame(self.predictions, self.decided).iloc[:, 0].to_numpy()


def _sample_file(test: Path) -> Path | None:
    files = [file for file in test.parent.glob("*") if _SAMPLE.fullmatch(file.name.lower())]
    files = [file for file in files if file.is_file() and file != test]
    # Others, such as my_submission.csv, may be earlier results for another task.
    samples = [file for file in files if re.search("sample|example|format", file.name.lower())]
    return min(samples, key=lambda file: (len(file.name), file.name), default=None)


def _class_columns(classes: tuple[str, ...], names: list[str]) -> list[str]:
    """A column for each class, named by its label after any common prefix, as in Status_C."""
    keys = {name_key(name): name for name in names}
    labels = [name_key(label) for label in classes]
    prefixes = [key.removesuffix(labels[0]) for key in keys if labels and key.endswith(labels[0])]
    for prefix in sorted(prefixes, key=len):
        found = [keys[prefix + label] for label in labels if prefix + label in keys]
        if len(set(found)) == len(classes):
            return found
    return []


def _order(wanted: pd.Series, present: pd.Series) -> np.ndarray | None:
    """For each row of the sample, the test row with its identifier."""
    keys = [pd.Index([value_key(str(cell)) for cell in ids.tolist()]) for ids in (wanted, present)]
    if keys[0].equals(keys[1]):
        return np.arange(len(wanted))
    if len(wanted) != len(present) or not keys[1].is_unique:
        return None
    order = keys[1].get_indexer(keys[0])
    return order if (order >= 0).all() else None
