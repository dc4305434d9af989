"""Decides which columns are features, and says why the others are not."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from spio.data.identifiers import bare_key, names_rows
from spio.data.leaks import find_leaks, sum_warning
from spio.data.repeats import entity_warnings
from spio.data.roles import Roles
from spio.runtime.columns import Converted
from spio.runtime.errors import InputError
from spio.runtime.phrases import counted, listed, quoted


@dataclass
class Screened:
    features: dict[str, Converted]
    identifier: str | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def values(self) -> dict[str, np.ndarray]:
        return {name: converted.values for name, converted in self.features.items()}

    def leave_out(self, names: list[str], warning: str) -> None:
        if names:
            self.warnings.append(warning)
            for name in names:
                del self.features[name]


def screen(
    columns: dict[str, Converted],
    roles: Roles,
    y: np.ndarray,
    rows: np.ndarray,
    groups: np.ndarray | None,
) -> Screened:
    """`rows` are those for training, in order of time if that is known. No other label is read."""
    screened = Screened(dict(columns))
    _uninformative(screened, rows, roles.keep & roles.types.keys())
    if not screened.features:
        raise InputError(
            f"No column is left to predict {quoted(roles.target)} from: the others are empty, "
            "constant or left out."
        )
    _identifiers(screened, roles)
    _leaks(screened, roles, y, rows, groups)
    values = screened.values
    if y.dtype.kind == "f" or y.max() == 1:
        screened.warnings += sum_warning(values, roles.target, y, rows)
    if groups is None:
        screened.warnings += entity_warnings(values, roles.target, y, rows)
    return screened


def _uninformative(screened: Screened, rows: np.ndarray, wanted: set[str]) -> None:
    """`wanted` columns stay even so: a refit's plans name them."""
    empty: list[str] = []
    constant: list[str] = []
    glance = rows[:: max(1, len(rows) // 50)]
    for name, values in screened.values.items():
        if (
            name not in wanted
            and len(pd.unique(values[glance])) == 1
            and len(pd.unique(values[rows])) == 1
        ):
            (empty if pd.isna(values[rows[0]]) else constant).append(name)
    for names, what in [(empty, "empty column"), (constant, "constant column")]:
        screened.leave_out(names, f"Left out {counted(len(names), what)}: {listed(names, 20)}.")


def _identifiers(screened: Screened, roles: Roles) -> None:
    keys, named = {}, []
    for name, converted in screened.features.items():
        if what := bare_key(name, converted.column.kind, converted.values):
            keys[name] = what
        if names_rows(name, converted.values):
            named.append(name)
    screened.identifier = next(iter([*named, *keys]), None)
    wanted = {*roles.keep, *roles.types, roles.split_columns.get("time")}
    for name, what in keys.items():
        if name not in wanted and len(screened.features) > 1:
            screened.leave_out(
                [name],
                f"Left out column {quoted(name)}: it is {what}. To use it, add it to data.keep.",
            )


def _leaks(
    screened: Screened, roles: Roles, y: np.ndarray, rows: np.ndarray, groups: np.ndarray | None
) -> None:
    leaks, target = find_leaks(screened.values, y, rows, groups), quoted(roles.target)
    wanted = {*roles.keep, roles.split_columns.get("time")}
    certain = [name for name in leaks.certain if name not in wanted]
    suspect = [name for name in leaks.suspect if name not in roles.keep]
    if 2 * len(leaks.certain) > len(screened.features):  # an easy task, more likely than a leak
        certain, suspect = [], certain + suspect
    one = len(certain) == 1
    screened.leave_out(
        certain,
        f"Left out {'column' if one else 'columns'} {listed(certain, 20)} as a leak: "
        f"{'it' if one else 'each'} alone gives the target {target} away. If it is known when you "
        "predict, add it to data.keep.",
    )
    if suspect:
        screened.warnings.append(
            f"{listed(suspect, 10)} alone can predict the target {target} almost perfectly, which "
            "may be a leak. Nothing was left out for it: use data.drop for what is not known when "
            "you predict."
        )
