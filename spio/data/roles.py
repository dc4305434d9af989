"""The columns that the `data.*` keys name."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from spio.core.settings.data import DataSettings
from spio.runtime.columns import KINDS, TEXT_KINDS
from spio.runtime.errors import InputError
from spio.runtime.io.reading import RawTable
from spio.runtime.monotone import DIRECTIONS
from spio.runtime.phrases import did_you_mean, quoted
from spio.runtime.schema import Schema


@dataclass(frozen=True)
class Roles:
    """Names as the table spells them."""

    target: str
    split_columns: dict[str, str]  # by "group", "time" and "weight"
    drop: set[str]
    keep: set[str]
    types: dict[str, str]
    monotone: dict[str, int] = field(default_factory=dict)


def find_roles(raw: RawTable, data: DataSettings) -> Roles:
    present, find = list(raw.frame.columns), raw.column_for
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
    monotone = {find("data.monotone", name): DIRECTIONS[way] for name, way in data.monotone.items()}
    return Roles(target, split_columns, drop, keep | monotone.keys(), types, monotone)


def check_monotone(schema: Schema, names: Iterable[str]) -> None:
    links = schema.links
    linking = [*links.main_keys, *([links.time.name] if links.time else [])] if links else []
    for name in names:
        key, kind = f"data.monotone.{name}", schema.kinds.get(name)
        if schema.kind == "multiclass":
            raise InputError(
                f"{key} needs a number or two classes: {quoted(schema.target)} has more."
            )
        if kind is None:
            raise InputError(f"{key} names a column that the model is not given.")
        if kind in TEXT_KINDS:
            raise InputError(
                f"{key} needs an order, and the column is {kind}. Write it as numbers or, if it "
                f"holds them, set data.types.{name}=numeric."
            )
        if name in linking:
            raise InputError(f"{key} cannot be kept: the related tables are linked by that column.")
