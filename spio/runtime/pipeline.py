"""Fits and applies one path: preprocessing, features, encoding, model."""

import inspect
import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from . import embeddings, few_rows, monotone
from .encoding import Encoding, encode, learn_encoding
from .errors import PlanError
from .few_rows import FewRows
from .originals import DECLARATION, SUFFIX, asked_by
from .plans import load_plan
from .related import declaration as related
from .splits import make_splits
from .trees.boosters import fast_estimator, with_fast_trees

INNER_SPLITS = 5
_SUFFIXES = SUFFIX, embeddings.SUFFIX, related.SUFFIX

Prefix = dict[str, Any]  # the fitted steps before the model
Originals = Mapping[str, Any]  # arrays of text, by the names that plans know them under


@dataclass(frozen=True)
class Recipe:
    """All that it takes to train a path again."""

    kind: str
    n_classes: int  # 0 in regression
    metric: str
    columns: Mapping[str, str]
    seed: int
    # By step, in the order of running. A step is named for its module, and stacked feature plans
    # are numbered: feature_engineering_1, feature_engineering_2...
    code: Mapping[str, str]
    params: Mapping[str, Any] = field(default_factory=dict)  # for the model's `set_params`
    gap: float = 0.0  # between the sides of a split in time
    monotone: Mapping[str, int] = field(default_factory=dict)  # 1 or -1, by column

    @property
    def transformers(self) -> list[str]:
        return transformer_steps(self.code)


@dataclass(frozen=True)
class Labels:
    """The training rows' targets, and what governs splitting and weighing them."""

    y: np.ndarray
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    strata: np.ndarray | None = None  # what inner splits balance, if not `y`
    targets: np.ndarray | None = None  # all of a run's several, from `target_matrix`


def transformer_steps(steps: Iterable[str]) -> list[str]:
    """Those of `steps` that come before the model."""
    return [step for step in steps if step.startswith(("preprocessing", "feature_engineering"))]


def fit_prefix(
    recipe: Recipe,
    X: pd.DataFrame,
    labels: Labels,
    threads: int = 1,
    begun: tuple[Prefix, pd.DataFrame] | None = None,
) -> tuple[Prefix, dict[str, pd.DataFrame]]:
    """Fit the steps before the model. Also gives the training rows as each step left them.

    `begun` has the first steps, already fitted on these rows, and what they made of them.
    """
    width = sum(name in recipe.columns or not str(name).endswith(_SUFFIXES) for name in X.columns)
    prefix: Prefix = {"target": None, "width": width, "originals": {}}
    prefix["monotone"] = monotone.stand_ins(X, recipe.monotone)
    X, originals = split_originals(prefix, X)
    prefix, X = begun or (prefix, X)
    frames = {}
    with _plan_task(recipe, labels, threads, math.inf) as task:
        with blame("preprocessing"):
            plan = load_plan(recipe.code["preprocessing"])
            if recipe.kind == "regression" and hasattr(plan, "build_target") and not begun:
                target = plan.build_target(task)
                prefix["target"] = None if target is None else target.fit(labels.y.reshape(-1, 1))
            y = model_target(prefix, labels.y)
        for step in (step for step in recipe.transformers if step not in prefix):
            with blame(step):
                asked = [name + SUFFIX for name in asked_by(recipe.code[step])]
                if lacking := [
                    name.removesuffix(SUFFIX) for name in asked if name not in originals
                ]:
                    raise ValueError(
                        f"{DECLARATION} must be a literal list of names from task.columns, and "
                        f"cannot have {lacking}."
                    )
                embedded = embeddings.embeddings_asked([recipe.code[step]])
                asked += [name + embeddings.SUFFIX for name in embedded]
                asked += related.related_asked([recipe.code[step]])
                prefix["originals"][step] = asked
                prefix[step] = load_plan(recipe.code[step]).build(task)
                # fit_transform cross-fits target encoders; fit().transform() does not.
                fit = prefix[step].fit_transform
                frames[step] = X = _run(fit, X, originals, asked, pd.Series(y, copy=True))
    with blame(step):
        X = monotone.restored(prefix, X, originals)
        prefix["encoding"] = learn_encoding(X)
        frames["encoded"] = encode(X, prefix["encoding"])
    prefix["offsets"] = _offsets(recipe, prefix["encoding"])
    prefix["few_rows"] = [
        step
        for step in recipe.transformers
        if getattr(load_plan(recipe.code[step]), few_rows.DECLARATION, None) and not recipe.monotone
    ]
    prefix["signs"] = monotone.signs(recipe.monotone, prefix["encoding"])
    return prefix, frames


def apply_prefix(prefix: Prefix, X: pd.DataFrame) -> pd.DataFrame:
    X = engineered(prefix, X)
    with blame(transformer_steps(prefix)[-1]):
        return encode(X, prefix["encoding"])


def apply_to_few(
    prefix: Prefix, model: dict[str, Any], X: pd.DataFrame, known: dict[Any, FewRows]
) -> pd.DataFrame:
    """As `apply_prefix`, for this model, and several times as fast.

    `known` keeps what each run of equal transformers made of `X`, for the model's other fits.
    """
    if not prefix.get("few_rows"):
        return apply_prefix(prefix, X)
    if "links" not in prefix:
        prefix["links"] = {step: few_rows.links(prefix[step]) for step in prefix["few_rows"]}
    few = known[None] = known.get(None) or FewRows.of(X)
    rows = few[few.columns[: prefix["width"]]]
    done: tuple[Any, ...] = (prefix["width"],)
    for step in transformer_steps(prefix):
        asked = prefix["originals"][step]
        if step in prefix["links"]:
            with suppress(Exception):  # a real fault will be raised again
                made = rows.assign(**{related.name_of(name): few[name] for name in asked})
                for digest, transformer in prefix["links"][step]:
                    if (done := (*done, digest, *asked)) not in known:
                        known[done] = transformer.transform(made.assign())
                    made = known[done]
                rows = made.drop(columns=_unread(made, asked))
                continue
        rows = FewRows.of(apply_step(prefix, step, rows.frame(), split_originals(prefix, X)[1]))
        done = (id(prefix), step)
    with blame(step):
        flat = model.get("few_rows", False) and not prefix["offsets"]
        return encode(rows, prefix["encoding"], flat)


def engineered(prefix: Prefix, X: pd.DataFrame) -> pd.DataFrame:
    """What the plans make of these rows, before it is encoded."""
    X, originals = split_originals(prefix, X)
    for step in transformer_steps(prefix):
        X = apply_step(prefix, step, X, originals)
    return monotone.restored(prefix, X, originals)


def apply_step(prefix: Prefix, step: str, X: pd.DataFrame, originals: Originals) -> pd.DataFrame:
    with blame(step):
        return _run(prefix[step].transform, X, originals, prefix.get("originals", {}).get(step, []))


def split_originals(prefix: Prefix, X: pd.DataFrame) -> tuple[pd.DataFrame, Originals]:
    """The features, and the original cells that follow them. Format 1 stored no width."""
    originals = {}
    if (width := prefix.get("width", X.shape[1])) < X.shape[1]:
        X, originals = X.iloc[:, :width], {name: X[name].array for name in X.columns[width:]}
    return monotone.hidden(prefix, X, originals)


def owners(names: Iterable[str]) -> np.ndarray:
    """For each column, its own place or that of the feature whose cells or embedding it holds.

    >>> owners(["size", "note", "size (original)"]).tolist()
    [0, 1, 0]
    """
    places = {name: place for place, name in enumerate(names)}
    extras = {f"{name}{suffix}": place for name, place in places.items() for suffix in _SUFFIXES}
    return np.array([extras.get(name, place) for name, place in places.items()])


def model_target(prefix: Prefix, y: np.ndarray) -> np.ndarray:
    """The target on the scale that the features and the model learn."""
    if prefix["target"] is None:
        return y
    scaled = np.asarray(prefix["target"].transform(y.reshape(-1, 1)), dtype=float).ravel()
    if not np.isfinite(scaled).all():
        raise ValueError("build_target() turns some targets into NaN or infinity.")
    return scaled


def fit_model(
    recipe: Recipe,
    prefix: Prefix,
    X: pd.DataFrame,
    labels: Labels,
    threads: int = 1,
    seconds: float = math.inf,
) -> dict[str, Any]:
    """Fit the model on encoded features. It sees the classes that are present as 0, 1, 2..."""
    y, classes, limits = model_target(prefix, labels.y), None, None
    if recipe.kind == "regression":
        y, limits = y - _offset(prefix, X), possible_range(labels.y)
    else:
        classes, y = np.unique(y, return_inverse=True)
        if len(classes) == 1:
            return {"estimator": None, "classes": classes}
    with _plan_task(recipe, labels, threads, seconds) as task, blame("model_selection"):
        task.n_classes = 0 if classes is None else len(classes)
        plan = load_plan(recipe.code["model_selection"])
        task.monotone = prefix.get("signs", {})
        if task.monotone and getattr(plan, monotone.DECLARATION, None) is not True:
            raise ValueError(
                f"data.monotone needs a model plan with {monotone.DECLARATION} = True."
            )
        estimator = plan.build(task)
        if recipe.params:
            with blame("tuning"):
                estimator.set_params(**recipe.params)
        estimator.fit(X, y, **weight_argument(estimator, labels.weights))
        stored = with_fast_trees(estimator, getattr(plan, "RAW_SCORES", None), X)
    flat = getattr(plan, few_rows.DECLARATION, None) is True
    flat = flat and few_rows.takes_numbers(fast_estimator(stored), X, classes is not None)
    return stored | {"classes": classes, "limits": limits, "few_rows": flat}


def apply_model(
    recipe: Recipe, prefix: Prefix, model: dict[str, Any], X: pd.DataFrame
) -> np.ndarray:
    """Values in regression; otherwise a column of probabilities for each of the task's classes."""
    estimator, classes = fast_estimator(model), model["classes"]
    values: np.ndarray
    with blame("model_selection"):
        if classes is None:
            values = np.asarray(estimator.predict(X), dtype=float).reshape(len(X))
            values = (values + _offset(prefix, X))[:, None]
            if prefix["target"] is not None:
                values = np.asarray(prefix["target"].inverse_transform(values), dtype=float)
            values = values.ravel()
        else:
            values = np.zeros((len(X), recipe.n_classes))
            values[:, classes] = _probabilities(estimator, X, len(classes))
        if not np.isfinite(values).all():
            raise ValueError("Some predictions are NaN or infinite.")
    return values.clip(*model["limits"]) if model.get("limits") else values


def possible_range(y: np.ndarray) -> tuple[float, float]:
    """A target keeps its sign, a share stays one, and an end at which rows pile up is a limit.

    >>> possible_range(np.array([0.2, 0.9])), possible_range(np.array([3.0, 8.0] + [10.0] * 5))
    ((0.0, 1.0), (0.0, 10.0))
    """
    low, high = float(y.min()), float(y.max())
    floor, ceiling = 0.0 if low >= 0 else -math.inf, 0.0 if high <= 0 else math.inf
    if low >= 0 and 0.5 < high <= 1:
        ceiling = 1.0
    many = max(5, 0.02 * len(y))  # not tuned
    piled = [np.count_nonzero(y == end) >= many for end in (low, high)]
    return low if piled[0] else floor, high if piled[1] else ceiling


def _offsets(recipe: Recipe, encoding: Encoding) -> list[str]:
    """The encoded columns that plans name as `TARGET_OFFSET`. The model learns what they leave."""
    named = [
        getattr(load_plan(recipe.code[step]), "TARGET_OFFSET", None) for step in recipe.transformers
    ]
    named = [name for name in named if name not in [*recipe.monotone]]
    names = zip(encoding["names"], encoding["numbers"], strict=False)
    return [safe for safe, name in names if isinstance(name, str) and name in named]


def _offset(prefix: Prefix, X: pd.DataFrame) -> np.ndarray | float:
    return sum((np.nan_to_num(X[name].to_numpy(float)) for name in prefix.get("offsets", ())), 0.0)


def weight_argument(estimator: Any, weights: np.ndarray | None) -> dict[str, np.ndarray]:
    if weights is None:
        return {}
    if isinstance(getattr(estimator, "steps", None), list):
        name, last = estimator.steps[-1]
        return {f"{name}__{key}": value for key, value in weight_argument(last, weights).items()}
    parameters = inspect.signature(estimator.fit).parameters.values()
    if not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        raise ValueError("The rows have weights, but the model's fit() takes no sample_weight.")
    return {"sample_weight": weights}


@contextmanager
def blame(step: str) -> Iterator[None]:
    """Turn what plan code raises into a PlanError that quotes the plan's own lines."""
    try:
        yield
    except (PlanError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        lines = [
            f"line {frame.lineno}: {frame.line}"
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename.startswith("<spio_plan_")
        ]
        message = f"{type(error).__name__}: {str(error)[:1500]}"
        raise PlanError(step, "\n".join([message, *lines[-4:]])) from error


@contextmanager
def _plan_task(
    recipe: Recipe, labels: Labels, threads: int, seconds: float
) -> Iterator[SimpleNamespace]:
    """The argument of a plan's `build`. Its arrays go afterwards, or each fit would store them."""
    strata = labels.y if labels.strata is None else labels.strata
    task = SimpleNamespace(
        kind=recipe.kind,
        n_classes=recipe.n_classes,
        metric=recipe.metric,
        columns=dict(recipe.columns),
        seed=recipe.seed,
        threads=threads,
        seconds=seconds,
        splits=make_splits(
            strata, INNER_SPLITS, recipe.seed, labels.groups, labels.times, recipe.gap
        ),
        weights=labels.weights,
        targets=labels.targets,
        monotone={},
    )
    try:
        yield task
    finally:
        task.splits = task.weights = task.targets = None


def _run(
    step: Callable[..., Any], X: pd.DataFrame, originals: Originals, asked: list[str], *y: pd.Series
) -> pd.DataFrame:
    own = X.reset_index(drop=True)  # the plan may change it freely, and its index tells nothing
    if extra := {related.name_of(name): originals[name].copy() for name in asked}:
        own = pd.concat(
            [own.drop(columns=list(extra), errors="ignore"), pd.DataFrame(extra)], axis=1
        )
    output = _checked_frame(step(own, *y), len(X))
    return output.drop(columns=left) if (left := _unread(output, asked)) else output


def _unread(output: pd.DataFrame, asked: list[str]) -> list[str]:
    """A plan that has made numbers of the cells in place means them to go on."""
    return [n for n in asked if n in output and pd.api.types.is_string_dtype(output[n].dtype)]


def _checked_frame(output: Any, rows: int) -> pd.DataFrame:
    if hasattr(output, "toarray"):
        output = output.toarray()
    if isinstance(output, np.ndarray) and output.ndim == 2:
        output = pd.DataFrame(output).infer_objects().add_prefix("x")
    if not isinstance(output, pd.DataFrame):
        raise TypeError(f"The transformer returned {type(output).__name__}, not a DataFrame.")
    if len(output) != rows:
        raise ValueError(f"The transformer was given {rows} rows and returned {len(output)}.")
    if not output.shape[1]:
        raise ValueError("The transformer returned no columns.")
    if not output.columns.is_unique:
        repeated = list(output.columns[output.columns.duplicated()][:5])
        raise ValueError(f"The transformer returned repeated column names: {repeated}.")
    return output


def _probabilities(estimator: Any, X: pd.DataFrame, count: int) -> np.ndarray:
    if estimator is None:
        return np.ones((len(X), 1))
    if not hasattr(estimator, "predict_proba"):
        return np.eye(count)[np.asarray(estimator.predict(X), dtype=int).ravel()]
    values = np.asarray(estimator.predict_proba(X), dtype=float)
    if values.shape != (len(X), count):
        raise ValueError(f"predict_proba gave shape {values.shape}, not {(len(X), count)}.")
    totals = values.sum(axis=1, keepdims=True)
    if (values < 0).any() or (np.abs(totals - 1) > 1e-3).any():
        raise ValueError("predict_proba gave rows that are not probabilities adding up to 1.")
    return values / totals
