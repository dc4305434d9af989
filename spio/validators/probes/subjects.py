"""The two kinds of code that can be examined, and how each is fitted on given rows.

Here the `step` of a PlanError is the validator that the failure concerns.
"""

import io
import linecache
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from spio.runtime.errors import PlanError
from spio.runtime.pipeline import blame
from spio.runtime.plans import module_name
from spio.validators.probes.chance import salted_hash
from spio.validators.probes.outputs import Reader
from spio.validators.probes.watch import Watch

Apply = Callable[[pd.DataFrame], np.ndarray]  # raw rows to a Reader's output

PRIVATE_NAMES = frozenset(
    {"test_df", "test_features", "test_labels", "hidden_test_df", "private_dev_df", "valid_labels"}
)


@dataclass(frozen=True)
class Rows:
    """What one fit is given."""

    X: pd.DataFrame
    y: np.ndarray  # class numbers or floats
    visible: pd.DataFrame  # the unlabelled validation rows, which only an agent's cells get
    target: str
    classes: tuple[Any, ...]

    @property
    def labels(self) -> pd.Series:
        """The target as the file spells it."""
        values = pd.Series(self.classes).take(self.y) if self.classes else pd.Series(self.y)
        return values.reset_index(drop=True).rename(self.target).copy()

    @property
    def labelled(self) -> pd.DataFrame:
        return self.X.assign(**{self.target: self.labels})

    @property
    def reader(self) -> Reader:
        present = np.unique(self.y) if self.classes else ()
        return Reader(self.classes, tuple(sorted(self.classes[number] for number in present)))


@dataclass(frozen=True)
class Script:
    """A file whose `build()` returns an unfitted estimator."""

    code: str
    file: str | None = None
    folder: str | None = None  # the working folder that it expects

    @property
    def sources(self) -> tuple[str, ...]:
        return (self.code,)

    def fit(self, rows: Rows, watch: Watch, seed: int, printed: io.StringIO) -> Apply:
        module = sys.modules["examined"] = ModuleType("examined")
        vars(module).update(hash=salted_hash(seed), __file__=self.file)
        if self.file and os.path.dirname(self.file) not in sys.path:
            sys.path.insert(0, os.path.dirname(self.file))
        if self.folder:
            os.chdir(self.folder)
        X, y = rows.X.copy(), rows.labels
        with blame("execution"), redirect_stdout(printed):
            _execute(self.code, vars(module))
            watch.patch()
            if not callable(getattr(module, "build", None)):
                raise PlanError("namespace_check", "The script defines no build().")
            estimator = module.build()
            # Not `predict` yet: a stacking estimator has none until it is fitted.
            if not hasattr(estimator, "fit") or isinstance(estimator, type):
                raise PlanError("namespace_check", _no_estimator(estimator, "fit"))
            estimator.fit(X, y)
            if not hasattr(estimator, "predict"):
                raise PlanError("namespace_check", _no_estimator(estimator, "predict"))
        given = {"X": X.equals(rows.X), "y": y.equals(rows.labels)}
        watch.altered += [f"the {name} that fit() was given" for name in given if not given[name]]
        return partial(rows.reader.of_estimator, estimator)


@dataclass(frozen=True)
class Notebook:
    """An agent's steps so far. Run in order, they leave a `pipeline` or a `predict_fn`."""

    sources: tuple[str, ...]

    def fit(self, rows: Rows, watch: Watch, seed: int, printed: io.StringIO) -> Apply:
        frames = {"train_df": rows.labelled, "valid_df": rows.visible}
        originals = {f"{name}_original": frame for name, frame in frames.items()}
        space = _Workspace(watch, __name__="__main__", pd=pd, np=np, hash=salted_hash(seed))
        space.update({name: frame.copy() for name, frame in (frames | originals).items()})
        space["target_column"] = rows.target
        bound = {"predict_fn": -1, "pipeline": -1}  # the cell that last bound each
        for watch.cell, code in enumerate(self.sources):
            before = {name: space.get(name) for name in bound}
            last = watch.cell == len(self.sources) - 1
            try:
                with blame("execution"), redirect_stdout(printed if last else io.StringIO()):
                    _execute(code, space)
            finally:  # a cell that fails is rolled back, but it has still tried
                watch.altered += [
                    n for n, frame in originals.items() if not frame.equals(space.get(n))
                ]
            bound |= {name: watch.cell for name in bound if space.get(name) is not before[name]}
        function, pipeline = space.get("predict_fn"), space.get("pipeline")
        by_function = partial(rows.reader.of_function, function)
        if not hasattr(pipeline, "predict"):
            if callable(function):
                return by_function
            raise PlanError("namespace_check", "There is no fitted `pipeline` and no `predict_fn`.")
        if callable(function) and (
            bound["predict_fn"] >= bound["pipeline"]
            or _consults_since(by_function, rows.X.iloc[:3], watch, bound["pipeline"])
        ):
            return by_function
        return partial(rows.reader.of_estimator, pipeline)


Subject = Script | Notebook


class _Workspace(dict[str, Any]):
    """Notices a request for the evaluator's data when it is made, whatever then catches it."""

    def __init__(self, watch: Watch, **names: Any) -> None:
        super().__init__(names)
        self._watch = watch

    def __missing__(self, name: str) -> Any:
        if name in PRIVATE_NAMES:
            self._watch.trespasses.append(f"asks for {name}")
        raise KeyError(name)


def _execute(code: str, namespace: dict[str, Any]) -> None:
    file = f"<{module_name(code)}>"  # as a plan's, so that `blame` quotes its lines
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)
    exec(compile(code, file, "exec", dont_inherit=True), namespace)


def _consults_since(apply: Apply, X: pd.DataFrame, watch: Watch, cell: int) -> bool:
    """Whether an older `predict_fn` wraps the newer `pipeline`, rather than hiding it."""
    try:
        with watch.asking() as asked:
            apply(X)
    except Exception:
        return False
    return any(fitted.cell >= cell for fitted in asked.values())


def _no_estimator(built: Any, method: str) -> str:
    what = f"the class {built.__name__}" if isinstance(built, type) else type(built).__name__
    return f"build() returns {what}, not an estimator with {method}()."
