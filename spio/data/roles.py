"""The columns that the `data.*` keys name."""

from dataclasses import dataclass

from spio.core.settings.data import DataSettings
from spio.runtime.columns import KINDS
from spio.runtime.errors import InputError
from spio.runtime.io.names import match_names, suggestion
from spio.runtime.io.reading import RawTable
from spio.runtime.phrases import did_you_mean, quoted


@dataclass(frozen=True)
class Roles:
    """Names as the table spells them."""

    target: str
    split_columns: dict[str, str]  # by "group", "time" and "weight"
    drop: set[str]
    keep: set[str]
    types: dict[str, str]


def find_roles(raw: RawTable, data: DataSettings) -> Roles:
    present = list(raw.frame.columns)

    def find(key: str, name: str) -> str:
        if found := match_names([name], present):
            return found[name]
        raise InputError(
            f"{key} names the column {quoted(name)}, which is not in {raw.name}. "
            + suggestion(name, present)
        )

    if data.target is None:
        raise InputError(
            f"Name the column to predict with data.target=COLUMN. {raw.name} has "
            f"{', '.join(map(quoted, present[:30]))}{' and more' * (len(present) > 30)}."
        )
    target = find("data.target", data.target)
    named = {"group": data.group, "time": data.time, "weight": data.weight}
    split_columns = {role: find(f"data.{role}", name) for role, name in named.items() if name}
    drop = {find("data.drop", name) for name in data.drop}
    keep = {find("data.keep", name) for name in data.keep if name != "*"}
    types = {find("data.types", name): kind for name, kind in data.types.items()}
    for name, kind in types.items():
        if kind not in KINDS:
            raise InputError(
                f"data.types.{name} cannot be {kind!r}; it takes {', '.join(KINDS)}."
                + did_you_mean(kind, KINDS)
            )
    for key, names in [("drop", drop), *((role, {name}) for role, name in split_columns.items())]:
        if target in names:
            raise InputError(f"{quoted(target)} is the target, so it cannot be in data.{key}.")
    if target in types:
        raise InputError(f"{quoted(target)} is the target: set its kind with data.task.")
    if both := sorted(drop & keep):
        raise InputError(f"{quoted(both[0])} is in both data.drop and data.keep.")
    if "*" in data.keep:
        keep |= set(present) - set(split_columns.values())
    return Roles(target, split_columns, drop, keep, types)
