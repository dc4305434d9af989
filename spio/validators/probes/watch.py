"""Records what a pipeline does as it runs: what it fits and on what, how it splits, what it opens.

It wraps the libraries' methods for the life of the process, so it belongs in a worker only.
"""

import builtins
import inspect
import os
import sys
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, wraps
from typing import Any

import numpy as np
import pandas as pd

_LIBRARIES = ("sklearn", "xgboost", "lightgbm", "catboost")
_INCIDENTAL = {"random_state", "seed", "random_seed", "n_jobs", "verbose", "verbosity"}
_MOST_SPLITS = 20


@dataclass(frozen=True)
class Fitted:
    """One estimator that predicts, and what it was last fitted on."""

    name: str
    X: Any
    y: Any
    cell: int
    estimator: "weakref.ref[Any]"
    model: bool  # a library's own learner, as opposed to a wrapper around other estimators


class Watch:
    def __init__(self) -> None:
        self.private: set[str] = set()  # real paths of files that hold held-out rows
        self.trespasses: list[str] = []
        self.altered: list[str] = []
        self._patched: set[type] = set()
        self._modules = self._importing = 0
        self._inside = False  # a learner's own parts, such as a forest's trees, are not recorded
        self._asked: dict[int, Fitted] | None = None
        self.reset()
        self._install()

    def reset(self) -> None:
        self.cell = 0
        self.fits = 0
        self.classes: set[str] = set()
        self.packages: set[str] = set()
        self.configurations: dict[int, set[str]] = {}  # by cell
        self.splits: list[tuple[str, np.ndarray, np.ndarray]] = []
        self._fitted: dict[int, Fitted] = {}

    @contextmanager
    def asking(self) -> Iterator[dict[int, Fitted]]:
        """Collects the estimators that are asked for predictions meanwhile."""
        asked: dict[int, Fitted] = {}
        self._asked = asked
        try:
            yield asked
        finally:
            self._asked = None

    def _install(self) -> None:
        original = builtins.__import__

        def importing(*arguments: Any, **options: Any) -> Any:
            self._importing += 1
            try:
                return original(*arguments, **options)
            finally:
                self._importing -= 1
                if not self._importing and len(sys.modules) != self._modules:
                    self.patch()

        self.patch()
        builtins.__import__ = importing
        sys.addaudithook(self._audit)

    def patch(self) -> None:
        """Wrap the estimators and splitters that have been defined since the last call."""
        self._modules = len(sys.modules)
        roots = [
            getattr(sys.modules.get(module), name, None)
            for module, name in [
                ("sklearn.base", "BaseEstimator"),
                ("sklearn.model_selection", "BaseCrossValidator"),
                ("sklearn.model_selection", "BaseShuffleSplit"),
                ("catboost", "CatBoost"),
            ]
        ]
        wrappers: dict[str, Callable[[Any], Any]] = {"split": self._splitting}
        wrappers |= dict.fromkeys(("fit", "fit_transform"), self._fitting)
        wrappers |= dict.fromkeys(("predict", "predict_proba", "decision_function"), self._asking)
        waiting = [root for root in roots if root is not None]
        while waiting:
            found = waiting.pop()
            waiting += type.__subclasses__(found)
            for owner in () if found in self._patched else set(found.__mro__) - self._patched:
                self._patched.add(owner)
                for name in wrappers.keys() & vars(owner).keys():
                    method = vars(owner)[name]
                    if inspect.isfunction(method):
                        setattr(owner, name, wrappers[name](method))
                    elif inspect.isfunction(getattr(method, "fn", None)):  # under available_if
                        method.fn = wrappers[name](method.fn)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
            file = os.fsdecode(arguments[0])
            if not file.endswith((".py", ".pyc")) and os.path.realpath(file) in self.private:
                self.trespasses.append(f"opens {os.path.basename(file)}")

    def _fitting(self, method: Callable[..., Any]) -> Callable[..., Any]:
        library = _package(method) in _LIBRARIES

        @wraps(method)
        def fit(estimator: Any, *arguments: Any, **options: Any) -> Any:
            if self._inside:
                return method(estimator, *arguments, **options)
            given = [*arguments, None, None]
            X, y = options.get("X", given[0]), options.get("y", given[1])
            self._inside = self._note(estimator, X, y, library)
            try:
                return method(estimator, *arguments, **options)
            finally:
                self._inside = False

        return fit

    def _note(self, estimator: Any, X: Any, y: Any, library: bool) -> bool:
        name, key, fitted = type(estimator).__name__, id(estimator), self._fitted
        if name not in self.classes:
            self.patch()  # its steps may be of classes that the code has just defined
        self.classes.add(name)
        self.packages.add(_package(type(estimator)))
        if y is None or not hasattr(type(estimator), "predict"):
            return False
        model = library and not _wraps_others(estimator)
        if model:
            self.fits += 1
            configuration = f"{name}{sorted(_plain_settings(estimator).items())}"
            self.configurations.setdefault(self.cell, set()).add(configuration)
        X = X.copy() if isinstance(X, pd.DataFrame) else X
        reference = weakref.ref(estimator, lambda _: fitted.pop(key, None))
        fitted[key] = Fitted(name, X, y, self.cell, reference, model)
        return model

    def _asking(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def predict(estimator: Any, *arguments: Any, **options: Any) -> Any:
            if self._asked is not None and (fitted := self._fitted.get(id(estimator))):
                self._asked[id(estimator)] = fitted
            return method(estimator, *arguments, **options)

        return predict

    def _splitting(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def split(splitter: Any, X: Any = None, *arguments: Any, **options: Any) -> Any:
            for fit, held in method(splitter, X, *arguments, **options):
                if not self._inside and len(self.splits) < _MOST_SPLITS:
                    rows = np.arange(np.shape(X)[0])
                    if isinstance(X, pd.DataFrame | pd.Series) and X.index.dtype.kind == "i":
                        rows = X.index.to_numpy()
                    self.splits.append((type(splitter).__name__, rows[fit], rows[held]))
                yield fit, held

        return split


@cache
def watching() -> Watch:
    return Watch()


def chosen_settings(estimator: Any) -> dict[str, Any]:
    """The settings that differ from the library's defaults, seeds and threads apart."""
    defaults: dict[str, Any] = {}
    with suppress(Exception):
        defaults = _plain_settings(type(estimator)())
    settings = _plain_settings(estimator).items()
    return {name: value for name, value in settings if repr(value) != repr(defaults.get(name))}


def _plain_settings(estimator: Any) -> dict[str, Any]:
    settings = {}
    for name, value in _settings(estimator).items():
        if name not in _INCIDENTAL:
            plain = value is None or isinstance(value, bool | int | float | str | np.number)
            settings[name] = value if plain else repr(value)[:80]
    return settings


def _settings(estimator: Any) -> dict[str, Any]:
    try:
        return dict(estimator.get_params(deep=False))
    except Exception:  # a subclass that breaks scikit-learn's conventions may still predict
        return {}


def _wraps_others(estimator: Any) -> bool:
    def holds(value: Any) -> bool:
        return any(map(holds, value)) if isinstance(value, list | tuple) else hasattr(value, "fit")

    return any(map(holds, _settings(estimator).values()))


def _package(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]
