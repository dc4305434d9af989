"""A task card as the environment holds it, and as the agent is told it."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from spio.core.settings import Settings
from spio.core.settings.checks import CheckSettings
from spio.core.settings.limits import one_of
from spio.data.sources import Card
from spio.grace import splitting
from spio.grace.limits import STAGES, EpisodeLimits, Stage
from spio.grace.table import RawRows, read_rows
from spio.harness.metrics import get_metric
from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean
from spio.validators.case import Case
from spio.validators.rules import forbidden

_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class EpisodeTask:
    kind: str
    description: str
    case: Case  # the training and validation rows
    test: pd.DataFrame
    test_y: np.ndarray
    split: dict[str, Any]  # its strategy and seed, and each part's size and SHA-256
    limits: EpisodeLimits
    time: str | None


def load_task(card: Card, seed: int, checks: CheckSettings) -> EpisodeTask:
    dataset = card.load()
    settings, card = dataset.apply(Settings(seed=seed)), dataset.card
    limits, column = _limits(card), card.extra.get("split_column")
    rows = read_rows(settings.data, seed)
    strategy, parts = _split(card, rows, seed)
    record: dict[str, Any] = {"strategy": strategy, "seed": seed}
    for name, part in zip(("train", "valid", "test"), parts, strict=True):
        digest = hashlib.sha256(rows.positions[part].astype("<i8").tobytes()).hexdigest()
        record[name] = {"rows": len(part), "sha256": digest}
    withheld = [name for role, name in rows.split_columns.items() if role != "time"]
    withheld += [*([str(column)] if column else []), *forbidden(checks, rows.X)]
    times = rows.times if strategy == "ordered" else None
    rows = replace(rows, X=rows.X.drop(columns=withheld, errors="ignore"), groups=None, times=times)
    # Shuffled, so that a held-out row's place says nothing about its label.
    train, (valid, test) = parts[0], map(np.random.default_rng(seed).permutation, parts[1:])
    case = rows.case(train, valid, get_metric(settings.metric, rows.kind), card.keep)
    test_X = rows.X.iloc[test].reset_index(drop=True)
    time = rows.split_columns.get("time") if strategy == "ordered" else None
    time = time if time in rows.X else None
    return EpisodeTask(
        rows.kind, card.description, case, test_X, rows.y[test], record, limits, time
    )


def task_text(task: EpisodeTask, libraries: Sequence[str]) -> str:
    case = task.case
    columns = [
        f"{json.dumps(name, ensure_ascii=False)} {cells.dtype}"
        + (f" ({cells.isna().mean():.0%} blank)" if cells.hasnans else "")
        for name, cells in list(case.X.items())[:_LISTED_COLUMNS]
    ]
    if (more := case.X.shape[1] - len(columns)) > 0:
        columns.append(f"and {more} more")
    target = json.dumps(case.target, ensure_ascii=False)
    direction = "higher" if case.metric.higher_is_better else "lower"
    lines = [
        f"Task: predict {target} ({task.kind}). {task.description}".strip(),
        f"Metric: {case.metric.name}; {direction} is better.",
        f"Classes, in order: {json.dumps(case.classes[:30], ensure_ascii=False)}"
        * bool(case.classes),
        f"Rows are in order of {json.dumps(task.time)}; held-out rows are later." * bool(task.time),
        f"`train_df` has {len(case.X)} labelled rows and `valid_df` {len(case.held)} unlabelled.",
        f"Columns: {', '.join(columns)}",
        f"Libraries: {', '.join(_versions(['pandas', 'numpy', *libraries]))}",
    ]
    return "\n".join(filter(None, lines))


def _split(card: Card, rows: RawRows, seed: int) -> tuple[str, splitting.Parts]:
    column = card.extra.get("split_column")
    needs = {"predefined": "split_column", "ordered": "time", "group": "group"}
    given = {"predefined": column, "ordered": card.time, "group": card.group, "random": True}
    strategy = card.extra.get("split_strategy") or next(name for name in given if given[name])
    one_of("split_strategy", str(strategy), given)
    if not given[strategy]:
        raise InputError(f"'{card.name}': split_strategy {strategy} needs `{needs[strategy]}`.")
    if strategy == "predefined":
        if column not in rows.X:
            hint = did_you_mean(str(column), rows.X)
            raise InputError(f"'{card.name}': there is no split column '{column}'.{hint}")
        return strategy, splitting.predefined(rows.X[column])
    if strategy == "ordered" and rows.times is not None:
        return strategy, splitting.ordered(rows.times)
    return strategy, splitting.dealt(rows.y, seed, rows.groups if strategy == "group" else None)


def _limits(card: Card) -> EpisodeLimits:
    extra, usual = card.extra, EpisodeLimits()
    try:
        given = dict(extra.get("stage_limits", {})).items()
        stages = STAGES | {action: replace(STAGES[action], **values) for action, values in given}
        steps = int(extra.get("max_steps", usual.steps))
        seconds = float(extra.get("time_budget_seconds", usual.seconds))
        if min(steps, seconds, *(n for stage in stages.values() for n in vars(stage).values())) > 0:
            return EpisodeLimits(steps, seconds, stages)
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(
        f"'{card.name}': max_steps and time_budget_seconds take positive numbers, and stage_limits "
        f"maps any of {', '.join(STAGES)} to positive {', '.join(Stage.__annotations__)}."
    )


def _versions(libraries: Sequence[str]) -> list[str]:
    """Of those that are installed."""
    others = {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu"]}
    found = {}
    for name in libraries:
        for distribution in (name, *others.get(name, ())):
            with suppress(metadata.PackageNotFoundError):
                found[name] = f"{name} {metadata.version(distribution)}"
    return list(found.values())
