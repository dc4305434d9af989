"""SPIO as scikit-learn estimators (see docs/python.md)."""

import numbers
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Tags, check_random_state, estimator_html_repr
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from spio.api import arrays
from spio.api.fit import fit
from spio.api.interrupts import Interrupted
from spio.api.notes import Notes
from spio.core.settings import Settings
from spio.core.settings.files import settings_from
from spio.core.settings.keys import flattened
from spio.data.prepare import related_sources
from spio.data.target import MIN_ROWS
from spio.harness.predicting import features, predict
from spio.output.held_run import HeldRun
from spio.output.progress import display
from spio.output.run_folder import Run
from spio.output.summary import best_member
from spio.runtime.errors import InputError
from spio.runtime.io.reading import Source
from spio.runtime.model import Model
from spio.runtime.predictor import check_threshold
from spio.runtime.related.sources import Tables
from spio.workers.local import warm_up

if TYPE_CHECKING:
    from spio.output.explain.rows import Reasons

Frames = Mapping[str, Any] | None  # related tables by name: frames of any library, or paths

_KEYS = {
    "seconds": "budget.seconds",
    "metric": "metric",
    "optimizer": "optimizer.name",
    "random_state": "seed",
    "n_jobs": "jobs",
}


class _Estimator(BaseEstimator):
    verbose = 0  # for pickles that are older than the parameter

    def __init__(
        self,
        *,
        seconds: float = 60.0,
        metric: str | None = None,
        optimizer: str = "e",
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        settings: Mapping[str, Any] | None = None,
        verbose: int = 0,
    ) -> None:
        self.seconds = seconds
        self.metric = metric
        self.optimizer = optimizer
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.settings = settings
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, tables: Frames = None
    ) -> Self:
        """Search for `seconds`. Rows with one value of `groups` stay on one side of each split.

        `tables` has the related tables by name, and `settings` their links.
        Ctrl-C is raised as usual, and leaves the estimator fitted with the best model so far.
        """
        warm_up()
        if y is None:
            name = type(self).__name__
            raise InputError(f"{name} requires y to be passed, but the target y is None.")
        frame, settings = arrays.as_frame(X, MIN_ROWS), self._settings()
        target, y = arrays.target_name(y, settings.data), arrays.as_column(y)
        values, task = self._target(y)
        data = replace(settings.data, task=task)
        table, data = arrays.training_table(frame, target, values, sample_weight, groups, data)
        asks = settings.review or settings.llm.provider == "manual"
        with (
            tempfile.TemporaryDirectory(prefix="spio-run-") as scratch,
            display(asks, brief=True) if self.verbose else nullcontext() as shown,
        ):
            settings = replace(settings, data=data, out=settings.out or scratch)
            given: dict[str, Any] = {"source": table, "tables": _sources(tables)}
            given |= {"listeners": [shown] if shown else [], "report": bool(settings.tracker)}
            try:
                run, interrupted = fit(settings, **given), False
            except Interrupted as interruption:
                run, interrupted = interruption.run, True
            labels = None if task == "regression" else arrays.as_labels(y)
            Notes.of_fit(run, table, frame, labels).write(run)
            self._adopt(run)
        _warn(self.summary_["warnings"])
        if interrupted:
            raise KeyboardInterrupt
        return self

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a run folder, for `load` and for the command line. It must be new or empty."""
        from spio.output.report import write_report

        check_is_fitted(self)
        why = "the model was fitted in Python, where its `importance` method measures it"
        self._held.save(Path(folder).expanduser(), lambda run: write_report(run, unmeasured=why))

    def features(self, X: Any, tables: Frames = None) -> pd.DataFrame:
        """The columns that the best pipeline in the model makes of these rows.

        Those that were learnt from the target have seen the labels of the training rows.
        """
        rows, model = self._conformed(X, tables), self._held.model
        best = model.members[best_member(self.summary_, self.leaderboard_)]
        made = features(Model((best,)), rows)
        return made.set_axis(X.index if isinstance(X, pd.DataFrame) else rows.index)

    def importance(self, X: Any, y: Any, tables: Frames = None) -> pd.DataFrame:
        """How much worse the score gets as each column is shuffled. Best on rows it never saw."""
        from spio.output.explain.rows import importance_on

        table, held = self._frame(X), self._held
        table[held.schema.target] = self._target(arrays.as_column(y))[0]
        return importance_on(
            held.model, held.schema, self.summary_["metric"], table, tables=self._tables(tables)
        )

    def explain(self, row: Any, label: object = None, tables: Frames = None) -> "Reasons":
        """What each cell of one row adds to its prediction, or to the probability of `label`."""
        from spio.output.explain.rows import explain_row

        if isinstance(row, pd.Series | Mapping):
            row = pd.DataFrame([row])
        rows, held = self._conformed([row] if np.ndim(row) == 1 else row, tables), self._held
        return explain_row(held.model, held.schema, held.background, rows, label)

    def _target(self, y: Any) -> tuple[Any, str]:
        """The target's column, and the kind of task."""
        raise NotImplementedError

    def _settings(self) -> Settings:
        values = {key: getattr(self, name) for name, key in _KEYS.items()}
        if not isinstance(self.random_state, numbers.Integral):
            values["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        if isinstance(self.n_jobs, numbers.Integral) and self.n_jobs < 0:
            values["jobs"] = max(1, joblib.cpu_count() + 1 + self.n_jobs)
        for name, key in [*_KEYS.items(), ("optimizer", "optimizer")]:
            if key in (self.settings or {}):
                raise InputError(f"Pass {name}= to {type(self).__name__}, not '{key}' in settings.")
        settings = settings_from({**values, **(self.settings or {})})
        if settings.data.targets:
            raise InputError("An estimator has one target. For data.targets, use `spio fit`.")
        return settings

    def _adopt(self, run: Run) -> None:
        self._held, self._notes = HeldRun(run), Notes.read(run)
        self.summary_, self.leaderboard_ = run.summary, run.leaderboard
        self.n_features_in_ = len(self._notes.columns)
        if self._notes.named:
            self.feature_names_in_ = np.array(self._notes.columns, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if self._notes.labels:
            self.classes_ = np.array(self._notes.labels, dtype=self._notes.dtype)

    def _frame(self, X: Any) -> pd.DataFrame:
        """Columns go by name if both sides have names, and otherwise by position."""
        check_is_fitted(self)
        frame = arrays.as_frame(X)
        if self._notes.named and arrays.has_names(frame):
            return frame
        given, keys = list(map(str, frame.columns)), self._notes.keys or self._notes.columns
        if hasattr(X, "columns") and given != keys and sorted(given) == sorted(keys):
            frame = frame.set_axis(given, axis=1)[keys]  # the same numbers, in another order
        if frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame.set_axis(self._notes.columns, axis=1)

    def _tables(self, tables: Frames) -> Tables:
        """Those that `settings` give by path need not be passed again."""
        linked = self._held.schema.links and self._settings().data.tables
        return {**related_sources(linked or {}), **_sources(tables)}

    def _conformed(self, X: Any, tables: Frames) -> pd.DataFrame:
        frame = self._frame(X)
        rows, notes = self._held.schema.conform(frame, self._tables(tables))
        _warn(notes)
        return rows

    def _values(self, X: Any, tables: Frames) -> np.ndarray:
        rows = self._conformed(X, tables)
        return predict(self._held.model, rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_held")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_html_(self) -> str:
        if not self.__sklearn_is_fitted__():
            return str(estimator_html_repr(self))
        from spio.output.report import summary_html

        return summary_html(self.summary_)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}


class SPIOClassifier(ClassifierMixin, _Estimator):
    """Searches for the best pipelines for a table of any mix of columns, and predicts a class.

    `seconds` is the wall clock of `fit`. `metric` is ROC AUC for two classes and log loss for more,
    unless set. `optimizer` is "e" to combine pipelines or "s" to select one. `n_jobs` is all cores
    unless set. `settings` takes any other key of `spio fit`, as in `{"data.time": "date"}`.
    `verbose=1` shows progress.
    """

    def predict(self, X: Any, tables: Frames = None, threshold: float | None = None) -> np.ndarray:
        """Labels. The `threshold` is 0.5 unless given or, for a metric such as F1, tuned."""
        values = self._values(X, tables)
        if threshold is not None:
            check_threshold(threshold, {self._held.schema.kind})
        return np.asarray(self.classes_[self._places()[self._held.model.decide(values, threshold)]])

    def predict_proba(self, X: Any, tables: Frames = None) -> np.ndarray:
        """One column for each of `classes_`."""
        values = self._values(X, tables)
        proba = np.zeros((len(values), len(self.classes_)))
        proba[:, self._places()] = values
        return proba

    def score(self, X: Any, y: Any, sample_weight: Any = None, tables: Frames = None) -> float:
        """Accuracy, for any labels that `fit` takes."""
        return float(
            accuracy_score(
                arrays.as_labels(y), self.predict(X, tables), sample_weight=sample_weight
            )
        )

    def _places(self) -> np.ndarray:
        """Where each of the model's classes is in `classes_`."""
        return np.array(
            [self._notes.numbers.index(k) for k in range(len(self.summary_["classes"]))]
        )

    def _target(self, y: Any) -> tuple[Any, str]:
        check_classification_targets(values := arrays.as_labels(y))
        labels, codes = np.unique(values, return_inverse=True)
        texts = np.array([str(label) for label in labels], dtype=object)[codes]
        column = pd.Categorical(texts) if isinstance(y, pd.Categorical) else texts
        return column, "multiclass" if len(labels) > 2 else "binary"


class SPIORegressor(RegressorMixin, _Estimator):
    """As `SPIOClassifier`, for a target that is a number. `metric` is RMSE unless set."""

    def predict(self, X: Any, tables: Frames = None) -> np.ndarray:
        return self._values(X, tables)

    def predict_interval(
        self, X: Any, coverage: float = 0.9, tables: Frames = None
    ) -> pd.DataFrame:
        """`lower` and `upper`, which hold the truth in that share of rows like the old ones."""
        rows, held = self._conformed(X, tables), self._held
        assert held.intervals is not None
        bounds = held.intervals.bounds(rows, predict(held.model, rows), coverage)
        return bounds.set_axis(X.index if isinstance(X, pd.DataFrame) else rows.index)

    def score(self, X: Any, y: Any, sample_weight: Any = None, tables: Frames = None) -> float:
        """R squared."""
        return float(r2_score(y, self.predict(X, tables), sample_weight=sample_weight))

    def _target(self, y: Any) -> tuple[Any, str]:
        return arrays.as_numbers(y), "regression"


def load(folder: str | os.PathLike[str]) -> SPIOClassifier | SPIORegressor:
    """The fitted estimator of a run folder. Its code gets executed: load only what you trust."""
    run = Run.open(folder)
    keys, defaults = flattened(run.config), flattened(asdict(Settings()))
    parameters = {name: keys.pop(key, defaults[key]) for name, key in _KEYS.items()}
    # The rest as far as a clone needs it: where the rows come from is for its own `fit` to say.
    sources = ["out", "data.path", "data.test", "data.task"]
    sources += [key for key, name in arrays.ADDED.items() if keys.get(key) == name]
    sources += [key for key in keys if key.startswith("data.tables.") and key.endswith(".path")]
    others = {k: v for k, v in keys.items() if v != defaults.get(k) and k not in sources}
    kind = SPIORegressor if run.summary["task"] == "regression" else SPIOClassifier
    estimator = kind(**parameters, settings=others)
    estimator._adopt(run)
    return estimator


def _sources(tables: Frames) -> dict[str, Source]:
    return {
        name: Path(table) if isinstance(table, str | os.PathLike) else arrays.as_frame(table)
        for name, table in (tables or {}).items()
    }


def _warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(text, UserWarning, stacklevel=3)
