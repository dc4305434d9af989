"""The columns that govern splitting and weighing: `data.group`, `data.time` and `data.weight`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .columns import Column, convert
from .errors import InputError
from .io.cells import cells_of, is_blank, value_key
from .io.options import Spelling
from .phrases import counted, quoted


@dataclass(frozen=True)
class Governed:
    usable: np.ndarray  # whether each row can be learnt from
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    warnings: list[str]

    def of(self, rows: np.ndarray) -> tuple[np.ndarray | None, ...]:
        """The weights, groups and times of these rows."""
        every = (self.weights, self.groups, self.times)
        return tuple(None if values is None else values[rows] for values in every)


def govern(
    roles: dict[str, tuple[Column, pd.Series]],
    labelled: np.ndarray,
    spelling: Spelling,
    linked: bool = False,
) -> Governed:
    """`roles` has any of "weight", "group" and "time". Only labelled rows need their values.

    For a table that is `linked` to others, one time in every row is only their cut-off.
    """
    usable, warnings = labelled.copy(), []
    weights = groups = times = None
    if "weight" in roles:
        column, series = roles["weight"]
        weights = convert(column, series, spelling).require_certain().values
        if len(bad := np.flatnonzero(usable & ~(weights >= 0))):
            raise InputError(
                f"The weights in {quoted(column.name)} must be numbers from 0 up, and are not in "
                f"{counted(len(bad), 'row')}: row {bad[0] + 1:,} has "
                f"{quoted(str(series.iloc[bad[0]]))}."
            )
        if zeros := int((usable & (weights == 0)).sum()):
            warnings.append(f"Left out {counted(zeros, 'row')} with {quoted(column.name)} at 0.")
        usable &= weights > 0
        if labelled.any() and not usable.any():
            raise InputError(f"The weights in {quoted(column.name)} are all zero.")
    if "time" in roles:
        column, series = roles["time"]
        times = convert(column, series, spelling).require_certain().values
        if times.dtype.kind == "M":
            times = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        if blanks := int((usable & np.isnan(times)).sum()):
            warnings.append(
                f"Left out {counted(blanks, 'row')} with no time in {quoted(column.name)}."
            )
        usable &= ~np.isnan(times)
        if linked and len(np.unique(times[usable])) == 1:
            times = None
    if "group" in roles:
        column, series = roles["group"]
        cells = cells_of(series)
        keys = [None if is_blank(text) else value_key(text) for text in cells.texts]
        groups = cells.spread(pd.factorize(np.array(keys, dtype=object))[0], -1).astype(np.int64)
        if blanks := int((usable & (groups < 0)).sum()):
            warnings.append(
                f"{quoted(column.name)} is blank in {counted(blanks, 'row')}: each is a group of "
                "its own."
            )
        groups = np.where(groups < 0, len(keys) + np.arange(len(groups)), groups)
    return Governed(usable, weights, groups, times, warnings)
