"""Reads the target, and decides what kind of task it sets."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from spio.core.task import TaskKind
from spio.data.kinds import merged_warning
from spio.data.levels import is_truth, learn_levels
from spio.runtime.columns import Column, Converted, convert
from spio.runtime.errors import InputError
from spio.runtime.io.cells import (
    TRUTH,
    DistinctCells,
    cells_of,
    is_placeholder,
    match_levels,
    value_key,
)
from spio.runtime.io.names import name_words
from spio.runtime.io.numerals import is_number, to_number
from spio.runtime.io.options import Spelling
from spio.runtime.phrases import counted, did_you_mean, listed, quoted

MAX_CLASSES = 1000
MIN_ROWS = 4
_TINY_CLASS = 5  # rows: fewer cannot be in every fold
_WHOLE_CLASSES = 10  # more distinct whole numbers are a quantity, unless named as classes
_CLASS_WORDS = {"class", "label", "category", "type", "cluster", "species", "code", "id"}


@dataclass(frozen=True)
class Target:
    kind: TaskKind
    classes: tuple[str, ...]
    y: np.ndarray  # for every row; meaningless where not `known`
    known: np.ndarray
    mark: str | None
    warnings: list[str]


def read_target(name: str, series: pd.Series, spelling: Spelling, task: str | None) -> Target:
    if task in (None, "regression"):
        numbers = convert(Column(name, "numeric"), series, spelling)
        padded = any(re.fullmatch(r"0\d+", str(cell)) for cell in series.iloc[:200])
        codes = padded or isinstance(series.dtype, pd.CategoricalDtype)
        if task or (not codes and _is_quantity(name, numbers)):
            return _quantity(name, numbers.require_certain(), inferred=task is None)
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    return _classes(name, cells_of(series, str.strip), task, declared)


def with_positive(target: Target, label: str | None) -> Target:
    """With `label` as the second of its two classes, which all that follows takes for positive."""
    if label is None or class_number(target.classes, label) == 1:
        return target
    return replace(target, classes=target.classes[::-1], y=1 - target.y)


def class_number(classes: tuple[str, ...], positive: str) -> int:
    """Which of two classes `data.positive` names."""
    if len(classes) != 2:
        found = f"has {counted(len(classes), 'class', 'classes')}" if classes else "is a quantity"
        raise InputError(f"data.positive is for two classes, and the target {found}. Leave it out.")
    if (number := int(match_levels([positive.strip()], classes)[0])) < 0:
        raise InputError(
            f"data.positive cannot be {quoted(positive)}; the classes are {listed(classes)}."
            + did_you_mean(positive, classes)
        )
    return number


def assumed_positive(classes: tuple[str, ...], user: str) -> list[str]:
    """A warning that `user` rests on a guess, unless the labels say which of them is positive."""
    keys = [value_key(label) for label in classes]
    if len(keys) != 2 or is_truth(set(keys)) or keys[1] in ("1", "positive"):
        return []
    return [
        f"{user} takes {quoted(classes[1])} for the positive class, only because it sorts last. "
        f"Set data.positive to {quoted(classes[0])} if that is the one to find, or to "
        f"{quoted(classes[1])} to confirm."
    ]


def check_learnable(name: str, target: Target, rows: np.ndarray) -> list[str]:
    """Refuses a target with nothing to learn in these rows. Returns warnings about its classes."""
    y, subject = target.y[rows], f"The target {quoted(name)}"
    if len(rows) < MIN_ROWS:
        raise InputError(
            f"{subject} has a value in {counted(len(rows), 'row')}, and at least {MIN_ROWS} are "
            "needed to learn and validate."
        )
    if (y == y[0]).all():
        value = quoted(target.classes[y[0]]) if target.classes else f"{y[0]:g}"
        raise InputError(
            f"{subject} is {value} in all {len(y):,} rows: with one class or value there is "
            "nothing to learn. Was the table filtered?"
        )
    if not target.classes:
        return []
    counts = np.bincount(y, minlength=len(target.classes))
    tiny = [
        f"{quoted(label)} ({counted(count, 'row')})"
        for label, count in zip(target.classes, counts.tolist(), strict=True)
        if count < _TINY_CLASS
    ]
    if not tiny:
        return []
    more = f" and {len(tiny) - 10:,} more" * (len(tiny) > 10)
    return [f"{subject} has classes too small to learn or validate: {', '.join(tiny[:10])}{more}."]


def _is_quantity(name: str, numbers: Converted) -> bool:
    values = numbers.values[~np.isnan(numbers.values)]
    words = sum(count for text, count in numbers.unread.items() if not is_placeholder(text))
    distinct = np.unique(values)
    if len(distinct) <= 2 or words > (0.1 if len(distinct) > _WHOLE_CLASSES else 0) * len(values):
        return False
    if (distinct % 1).any() or 2 * len(distinct) > len(values):
        return True
    named = bool(_CLASS_WORDS.intersection(name_words(name)[-1:]))
    codes = named and len(distinct) <= min(MAX_CLASSES, len(values) / 10)
    return len(distinct) > _WHOLE_CLASSES and not codes


def _quantity(name: str, numbers: Converted, inferred: bool) -> Target:
    y, warnings = numbers.values, []
    known = ~np.isnan(y)
    words = {text: n for text, n in numbers.unread.items() if not is_placeholder(text)}
    if sum(words.values()) > known.sum():
        raise InputError(
            f"data.task=regression needs numbers, but the target {quoted(name)} holds "
            f"{listed(words, 3)}. For classes, leave data.task unset."
        )
    if blanks := int((~known).sum()):
        what = f"is blank or not a number ({listed(words, 3)})" if words else "is blank"
        warnings.append(
            f"Left out {counted(blanks, 'row')} where the target {quoted(name)} {what}."
        )
    distinct = np.unique(y[known])
    if inferred and len(distinct) <= min(50, known.sum() / 5) and not (distinct % 1).any():
        warnings.append(
            f"The target {quoted(name)} has {len(distinct)} distinct whole numbers, taken for a "
            "quantity. If they name classes, set data.task=multiclass."
        )
    return Target("regression", (), y, known, numbers.column.mark, warnings)


def _classes(name: str, cells: DistinctCells, task: str | None, declared: bool) -> Target:
    subject = f"The target {quoted(name)}"
    levels, merged = learn_levels(cells, declared)
    real = [level for level in levels if not is_placeholder(level)]
    # Among words "none" is a class, and so is "-" beside "+".
    if len(real) > 1 and all(re.search(r"\w", level) for level in real):
        numeric = all(map(is_number, real))
        levels = real if numeric else [level for level in levels if re.search(r"\w", level)]
    truth = 2 < len(levels) <= 20 and is_truth({value_key(level) for level in levels})
    if truth and not declared:  # yes, Y, TRUE
        usual = {TRUTH[value_key(level)]: level for level in reversed(levels)}
        merged |= {level: usual[TRUTH[value_key(level)]] for level in levels}
        levels = list(usual.values())
        merged = {other: level for other, level in merged.items() if other != level}
    classes = tuple(_ordered(levels))
    y = cells.spread(match_levels(cells.texts, classes), -1).astype(np.int64)
    known = y >= 0
    _check_count(subject, classes, int(known.sum()), task)
    warnings = merged_warning(subject, merged)
    if blanks := int((~known).sum()):
        warnings.append(
            f"Left out {counted(blanks, 'row')} where the target {quoted(name)} is blank."
        )
    if task is None and len(classes) > 2 and all(map(is_number, classes)):
        warnings.append(
            f"{subject} has {len(classes)} distinct numbers, taken for classes. If they are a "
            "quantity, set data.task=regression."
        )
    if formulas := [label for label in classes if re.match(r"=.|[-+@].*[(|!]", label)]:
        warnings.append(
            f"{subject} has labels that a spreadsheet would run as formulas: "
            f"{listed(formulas, 3)}. Predictions spell them as they are: import that column as "
            "text."
        )
    return Target("multiclass" if len(classes) > 2 else "binary", classes, y, known, None, warnings)


def _ordered(levels: list[str]) -> list[str]:
    """False before true and small before large, since the second of two is the positive class."""
    if len(levels) == 2 and is_truth({value_key(level) for level in levels}):
        return sorted(levels, key=lambda level: TRUTH[value_key(level)])
    if all(map(is_number, levels)):
        return sorted(levels, key=lambda level: (to_number(level), level))
    return sorted(levels, key=lambda level: (level.casefold(), level))


def _check_count(subject: str, classes: tuple[str, ...], rows: int, task: str | None) -> None:
    count = len(classes)
    numbers = all(map(is_number, classes[:100]))
    advice = "For a quantity, set data.task=regression." if numbers else "Is it the right column?"
    if count > 20 and count > rows / 2:
        raise InputError(
            f"{subject} has {count:,} different values in {rows:,} rows, such as "
            f"{listed(classes[:2])}: as classes they leave nothing to learn. {advice}"
        )
    if count > MAX_CLASSES:
        advice = advice if numbers else "Merge the rare ones."
        raise InputError(
            f"{subject} has {count:,} classes, and the limit is {MAX_CLASSES:,}. {advice}"
        )
    if task == "binary" and count > 2:
        raise InputError(
            f"data.task=binary, but {subject[0].lower()}{subject[1:]} has {count:,} classes: "
            f"{listed(classes)}. Set data.task=multiclass, or correct the labels."
        )
