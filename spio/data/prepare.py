"""From a file or a frame to a task and its clean rows."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from spio.core.settings.data import DataSettings, TableSettings, read_options
from spio.core.task import ColumnKind, Table, Task
from spio.data.holdout import split_holdout
from spio.data.identifiers import names_rows
from spio.data.kinds import learn_column, list_form
from spio.data.repeats import cell_hashes, duplicate_warning, fingerprint, row_hashes
from spio.data.roles import Roles, check_monotone, find_roles
from spio.data.sampling import sampled
from spio.data.screening import screen
from spio.data.split_columns import gap_of, time_column
from spio.data.target import check_learnable, read_target, with_positive
from spio.runtime.columns import TEXT_KINDS, Column, Converted, as_frame
from spio.runtime.errors import InputError
from spio.runtime.io.lists import ListForm, part_names, unpack_lists
from spio.runtime.io.options import Hints, ReadOptions
from spio.runtime.io.reading import RawTable, Source, read_table
from spio.runtime.phrases import counted, quoted
from spio.runtime.related.sources import RelatedSource
from spio.runtime.schema import Schema, column_warnings
from spio.runtime.split_columns import govern
from spio.runtime.storage import probe_rows

if TYPE_CHECKING:
    from spio.data.related import RelatedTables

LEFT_OUT = "left out"


@dataclass(frozen=True)
class Prepared:
    task: Task
    table: Table
    holdout: Table | None
    schema: Schema
    warnings: list[str]
    kinds: dict[str, str]  # of every column but the target; LEFT_OUT if it is not a feature
    fingerprint: str  # of what is learnt from, however the file was saved
    hashes: np.ndarray  # of the training rows, each with its target
    probe: RawTable  # a few training rows, as they were read
    unsampled: int = 0  # labelled rows beyond `most_rows`
    related: "RelatedTables | None" = None

    @property
    def rows(self) -> int:
        """That were given to learn from."""
        return len(self.table) + self.unsampled


def related_sources(tables: Mapping[str, TableSettings]) -> dict[str, RelatedSource]:
    """Those that are given by path."""
    return {name: RelatedSource(t.path, read_options(t)) for name, t in tables.items() if t.path}


def prepare(
    source: Source,
    data: DataSettings,
    *,
    seed: int = 0,
    memory_gb: float | None = None,
    most_rows: int | None = None,
    frames: Mapping[str, Source] | None = None,
    common: RawTable | None = None,
) -> Prepared:
    """`frames` are the related tables that have no path.

    `common` is the source as it was read for several targets. Their samples and holdouts must be
    the same rows, so those ignore the labels.
    """
    whole = raw = read_table(common or source, read_options(data), read_hints(data, memory_gb))
    roles = find_roles(raw, data)
    if not len(raw.frame):
        raise InputError(f"There are no rows in {raw.name}.")
    target = read_target(roles.target, raw.frame[roles.target], raw.spelling, data.task)
    target = with_positive(target, data.positive)
    places, unsampled = np.arange(len(raw.frame)), 0
    balanced = np.zeros(len(places)) if common else target.y
    if most_rows and (labelled := int(target.known.sum())) > most_rows:
        raw, places = sampled(raw, balanced, target.known, most_rows, seed)
        target = replace(target, y=target.y[places], known=target.known[places])
        unsampled = labelled - len(places)
    split_columns = {role: _split_column(raw, roles, role) for role in roles.split_columns}
    series = {role: (column, raw.frame[column.name]) for role, column in split_columns.items()}
    governed = govern(series, target.known, raw.spelling, bool(data.tables))
    warnings = [*raw.warnings, *target.warnings, *governed.warnings]

    gap, related = gap_of(data.gap, split_columns.get("time")), None
    if data.tables or frames:
        from spio.data.linking import link_tables

        given = split_columns.get("time"), roles.target, data, frames or {}
        related = link_tables(raw, *given, warnings, memory_gb and memory_gb * 1e9)
        related.places = places

    usable = rows = np.flatnonzero(governed.usable)
    sealed = None
    if data.holdout:
        check_learnable(roles.target, target, usable)
        _, groups, times = governed.of(usable)
        parts = split_holdout(balanced[places][usable], data.holdout, seed, groups, times, gap)
        rows, sealed = (usable[part] for part in parts)
        if unused := len(usable) - len(rows) - len(sealed):
            warnings.append(
                f"Left out {counted(unused, 'row')}, so that the holdout is "
                + (
                    "later than the training rows by data.gap."
                    if gap
                    else "both later than the training rows and of other groups."
                )
            )
    warnings += check_learnable(roles.target, target, rows)

    lists = _list_forms(raw, roles)
    columns, notes = _learn_columns(raw, roles, lists, warnings)
    for name in roles.keep & lists.keys():
        roles.keep.update(part_names(name, lists[name]))
    in_time = rows if governed.times is None else rows[governed.times[rows].argsort(kind="stable")]
    screened = screen(columns, roles, target.y, in_time, governed.groups)
    features = screened.values
    warnings += column_warnings({name: notes[name] for name in features}) + screened.warnings

    picked = slice(None) if len(usable) == len(raw.frame) else usable
    hashed = [cell_hashes(values[picked]) for values in (*features.values(), target.y)]
    hashes = row_hashes(hashed, len(usable))
    warnings += duplicate_warning(hashed, hashes, governed.of(usable)[1])
    governing = [cell_hashes(values) for values in governed.of(usable) if values is not None]

    lists = {name: f for name, f in lists.items() if features.keys() & part_names(name, f)}
    used = {name: "numeric" for name in lists} | {
        n: c.column.kind for n, c in screened.features.items()
    }
    schema = Schema(
        target.kind,
        roles.target,
        target.classes,
        tuple(
            replace(converted.column, blanks=bool(pd.isna(converted.values).any()))
            for converted in screened.features.values()
        ),
        split_columns,
        tuple(name for name in raw.frame.columns if name not in used and name != roles.target),
        screened.identifier or _dropped_identifier(raw, roles),
        raw.spelling.separator,
        raw.spelling.options.mark or raw.spelling.mark or target.mark,
        raw.encoding,
        lists,
        links=related.links if related else None,
    )
    check_monotone(schema, roles.monotone)
    read_cells = _cell_reader(source, whole, schema, read_options(data))
    written = {name: _written(converted) for name, converted in screened.features.items()}

    def table(part: np.ndarray) -> Table:
        every = len(part) == len(raw.frame)
        X = as_frame(features if every else {n: v[part] for n, v in features.items()}, len(part))
        weights, groups, times = governed.of(part)
        return Table(
            X,
            target.y[part],
            places[part],
            weights,
            groups,
            times,
            read_cells,
            written,
            related,
            gap,
        )

    kinds = cast(dict[str, ColumnKind], schema.kinds)
    description = _description(data.description)
    return Prepared(
        Task(target.kind, roles.target, kinds, target.classes, description, roles.monotone),
        table(rows),
        None if sealed is None else table(sealed),
        schema,
        warnings,
        {name: used.get(name, LEFT_OUT) for name in raw.frame.columns if name != roles.target},
        fingerprint(
            repr((kinds, target.classes)) + (related.fingerprint if related else ""),
            row_hashes([hashes, *governing], len(usable)),
        ),
        hashes[np.searchsorted(usable, rows)],
        probe_rows(raw, rows),
        unsampled,
        related,
    )


def read_hints(data: DataSettings, memory_gb: float | None = None) -> Hints:
    names = [
        data.target,
        *data.targets,
        data.group,
        data.time,
        data.weight,
        *data.drop,
        *data.types,
    ]
    text = [name for name, kind in data.types.items() if kind in TEXT_KINDS]
    text += [data.group] if data.group else []
    text += [key for t in data.tables.values() if t.parent is None for key in t.to or t.key]
    text += [data.target] if data.target and data.task != "regression" else []
    text += data.targets if data.task != "regression" else []
    hints = Hints(tuple(filter(None, names)), tuple(text))
    return hints if memory_gb is None else replace(hints, memory=memory_gb * 1e9)


def _written(converted: Converted) -> dict[str, Any]:
    unread = (text for text in converted.unread if any(map(str.isdigit, text)))
    return {"unit": converted.column.unit, "unread": tuple(islice(unread, 500))}


def _split_column(raw: RawTable, roles: Roles, role: str) -> Column:
    name = roles.split_columns[role]
    if role != "time":
        return Column(name, "numeric" if role == "weight" else "identifier")
    return time_column(raw, name, "data.time", roles.types.get(name))


def _candidates(frame: pd.DataFrame, roles: Roles) -> list[tuple[str, pd.Series]]:
    """Groups and weights are no features unless they are kept. Time is one unless dropped."""
    governing = {name for role, name in roles.split_columns.items() if role != "time"}
    unused = {roles.target, *roles.drop, *(governing - roles.keep)}
    return [(str(name), series) for name, series in frame.items() if name not in unused]


def _list_forms(raw: RawTable, roles: Roles) -> dict[str, ListForm]:
    forms = {}
    for name, series in _candidates(
        raw.frame.loc[:, [t.kind == "O" for t in raw.frame.dtypes]], roles
    ):
        form = list_form(series, roles.types[name] == "numeric" if name in roles.types else None)
        if form and not (
            isinstance(form, int) and raw.frame.columns.isin(part_names(name, form)).any()
        ):
            forms[name] = form
    return forms


def _learn_columns(
    raw: RawTable, roles: Roles, lists: Mapping[str, ListForm], warnings: list[str]
) -> tuple[dict[str, Converted], dict[str, list[str]]]:
    frame, unread = unpack_lists(raw.frame, lists, {name: name for name in lists})
    warnings += unread
    columns, notes = {}, {}
    for name, series in _candidates(frame, roles):
        columns[name], notes[name] = learn_column(name, series, raw.spelling, roles.types.get(name))
        if name in roles.types:
            columns[name].require_readable()
        elif name in lists:
            if columns[name].column.kind == "identifier":  # its items are words
                columns[name], notes[name] = learn_column(name, series, raw.spelling, "text")
            notes[name].append(
                f"Column {quoted(name)} holds lists, which were read as text. Only lists of "
                "numbers that have one length become columns."
            )
    return columns, notes


def _cell_reader(
    source: Source, raw: RawTable, schema: Schema, options: ReadOptions
) -> Callable[[tuple[str, ...]], dict[str, pd.Series]]:
    """Reads the source again when a plan asks, so that no cell is held until then."""
    file = Path(source).expanduser() if isinstance(source, str | Path) else None
    if file and not (file.is_file() or file.is_dir()):  # a pipe can be read only once
        source, file = raw, None
    written = file and file.stat().st_mtime_ns

    @cache
    def read(names: tuple[str, ...]) -> dict[str, pd.Series]:
        if file and not (file.exists() and file.stat().st_mtime_ns == written):
            raise InputError(f"{file} changed during the fit, and a plan needs its original cells.")
        table = replace(schema, originals=names).read(source, options)
        frame = unpack_lists(table.frame, schema.lists, {name: name for name in schema.lists})[0]
        return {name: frame[name].copy() for name in names}

    return read


def _dropped_identifier(raw: RawTable, roles: Roles) -> str | None:
    dropped = (name for name in raw.frame.columns if name in roles.drop)
    return next((name for name in dropped if names_rows(name, raw.frame[name].to_numpy())), None)


def _description(text: str) -> str:
    file = os.path.expanduser(text)
    if os.path.isfile(file):  # unlike Path.is_file, this takes prose of any length
        return Path(file).read_text(encoding="utf-8-sig", errors="replace").strip()
    if len(text.split()) == 1 and text.lower().endswith((".txt", ".md")):
        raise InputError(f"data.description names the file {text}, which does not exist.")
    return text
