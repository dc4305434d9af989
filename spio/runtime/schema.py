"""What `fit` learnt about the table. It governs every table that the model sees afterwards."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .columns import TEXT_KINDS, Column, as_frame, convert
from .errors import InputError
from .io.cells import cells_of, is_placeholder, match_levels
from .io.lists import ListForm, part_names, unpack_lists
from .io.names import match_names, suggestion
from .io.options import Hints, ReadOptions
from .io.reading import RawTable, Source, read_table
from .originals import with_originals
from .phrases import counted, listed, quoted
from .related.declaration import SUFFIX, brought_along, with_related
from .related.links import Link, Links
from .related.sources import Tables
from .split_columns import govern

_MOST_WARNINGS = 20  # about single columns


@dataclass(frozen=True)
class Labelled:
    """The rows that can be scored or learnt from."""

    X: pd.DataFrame
    y: np.ndarray
    rows: np.ndarray  # positions in the table as it was read
    weights: np.ndarray | None
    groups: np.ndarray | None
    times: np.ndarray | None
    warnings: list[str]


@dataclass(frozen=True)
class Schema:
    kind: str
    target: str
    classes: tuple[str, ...]  # as written in training
    columns: tuple[Column, ...]  # the features
    roles: Mapping[str, Column] = field(default_factory=dict)  # "group", "time" and "weight"
    left_out: tuple[str, ...] = ()
    identifier: str | None = None  # names the rows of a submission
    # The training file's form, which settles what a later file of that form leaves open.
    separator: str | None = None
    mark: str | None = None
    encoding: str | None = None
    lists: Mapping[str, ListForm] = field(default_factory=dict)  # by the table's column
    originals: tuple[str, ...] = ()  # the features whose cells a plan takes as they were written
    links: Links | None = None  # to the related tables
    related: Mapping[str, str] = field(default_factory=dict)  # the SQL that plans take, by column

    @property
    def kinds(self) -> dict[str, str]:
        return {column.name: column.kind for column in self.columns}

    @property
    def inputs(self) -> list[str]:
        """The columns that a table must have: the features, but a vector as one."""
        whole = {part: name for name, form in self.lists.items() for part in part_names(name, form)}
        return list(dict.fromkeys(whole.get(name, name) for name in self.kinds))

    @property
    def links_used(self) -> list[Link]:
        if not (self.links and self.related):
            return []
        from .related.statements import needs_of, statements

        needs = needs_of(statements(self.links, self.related))
        return [link for at, link in enumerate(self.links.tables) if at in needs]

    @property
    def tables_used(self) -> list[str]:
        """The related tables that a prediction needs."""
        return list(dict.fromkeys(link.source for link in self.links_used))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Schema":
        column, links = Column.from_json, stored.get("links")
        return replace(
            cls(**stored),
            classes=tuple(stored["classes"]),
            columns=tuple(map(column, stored["columns"])),
            roles={role: column(entry) for role, entry in stored["roles"].items()},
            left_out=tuple(stored["left_out"]),
            originals=tuple(stored.get("originals", ())),
            links=links and Links.from_json(links),
        )

    @property
    def hints(self) -> Hints:
        text = [column.name for column in self.columns if column.kind in TEXT_KINDS]
        text += [self.target] * bool(self.classes) + [self.identifier or "", *self.originals]
        text += self.links.main_keys if self.links else []
        return Hints((*self.inputs, self.target), tuple(text), self.encoding)

    def read(self, source: Source, options: ReadOptions | None = None) -> RawTable:
        """Like `read_table`, helped by the names and kinds that are known."""
        return source if isinstance(source, RawTable) else read_table(source, options, self.hints)

    def conform(
        self, table: RawTable | pd.DataFrame, tables: Tables | None = None
    ) -> tuple[pd.DataFrame, list[str]]:
        """The features of every row as the model knows them, and warnings about what is new.

        Related features are computed from `tables`, unless the rows bring them along.
        """
        raw = self.read(table)
        found = self._find(raw)
        if missing := [name for name in self.inputs if name not in found]:
            spare = [name for name in raw.frame.columns if name not in found.values()]
            advice = suggestion(missing[0], spare) if spare else ""
            if found and not advice.startswith("Did"):
                advice = f"Add {'it' if len(missing) == 1 else 'them'}, blank where not known."
            raise InputError(
                f"The model needs {counted(len(missing), 'column')} that {raw.name} lacks: "
                f"{listed(missing, 10)}. {advice}"
            )
        if not len(raw.frame):
            raise InputError(f"There are no rows in {raw.name}.")
        frame, warnings = unpack_lists(raw.frame, self.lists, found)
        values, notes, blanks = {}, {}, []
        for column in self.columns:
            series = frame[found.get(column.name, column.name)]
            converted = convert(self._for(raw, column), series, raw.spelling)
            if not column.blanks:
                count = int(pd.isna(converted.values).sum()) - sum(converted.unread.values())
                blanks += [f"{quoted(column.name)} ({counted(count, 'row')})"] * (count > 0)
            if column.name in self.originals:  # a plan reads the numbers in them
                words = {t: n for t, n in converted.unread.items() if not any(map(str.isdigit, t))}
                converted = replace(converted, unread=words)
            values[column.name] = converted.require_certain().require_readable().values
            notes[column.name] = converted.warnings()
        warnings += column_warnings(notes)
        if blanks:
            more = f" and {len(blanks) - 30:,} more" * (len(blanks) > 30)
            warnings.append(f"New blanks, where training had none: {', '.join(blanks[:30])}{more}.")
        taken = {*found.values(), *(name for name in raw.frame if name.endswith(SUFFIX))}
        if extra := [name for name in raw.frame.columns if name not in taken]:
            warnings.append(
                f"Ignored {counted(len(extra), 'column')} that training did not have: "
                f"{listed(extra, 10)}."
            )
        cells = {name: frame[found.get(name, name)] for name in self.originals}
        X = with_originals(as_frame(values, len(frame)), cells)
        joined = self.joined(replace(raw, warnings=warnings), tables)
        return with_related(X, brought_along(joined.frame, self.related) or {}), joined.warnings

    def joined(self, raw: RawTable, tables: Tables | None) -> RawTable:
        """The rows with their related features, and with any warnings about those."""
        links, notes = self.links or Links((), None), list(raw.warnings)
        links.check_given(tables or {}, ())
        if brought_along(raw.frame, self.related) is not None:
            return raw
        from .related.database import related_columns

        columns = related_columns(links, self.related, raw, tables or {}, notes)
        return replace(raw, frame=with_related(raw.frame, columns), warnings=notes)

    def labelled(self, table: RawTable | pd.DataFrame, tables: Tables | None = None) -> Labelled:
        """Weights, groups and times are None where the table lacks their column."""
        raw = self.read(table)
        found = self._find(raw)
        unusable: list[str] = []
        y, known = self.target_values(raw, unusable)
        X, warnings = self.conform(raw, tables)
        warnings += unusable
        roles = {}
        for role, column in self.roles.items():
            if column.name in found:
                roles[role] = self._for(raw, column), raw.frame[found[column.name]]
            elif role == "weight":
                warnings.append(f"There are no weights {quoted(column.name)}: rows count equally.")
        governed = govern(roles, known, raw.spelling, self.links is not None)
        if not len(rows := np.flatnonzero(governed.usable)):
            raise InputError(f"No row of {raw.name} has a usable {quoted(self.target)}.")
        weights, groups, times = governed.of(rows)
        X = X.iloc[rows].reset_index(drop=True)
        return Labelled(X, y[rows], rows, weights, groups, times, warnings + governed.warnings)

    def predictions_frame(
        self, predictions: np.ndarray, decided: np.ndarray, proba: bool = False
    ) -> pd.DataFrame:
        """A column named as the target or, with `proba`, one named as each class."""
        if self.kind == "regression":
            if proba:
                raise InputError(f"{quoted(self.target)} is a quantity: it has no probabilities.")
            return pd.DataFrame({self.target: predictions})
        if proba:
            return pd.DataFrame(predictions, columns=list(self.classes))
        return pd.DataFrame({self.target: np.array(self.classes, dtype=object)[decided]})

    def target_values(self, raw: RawTable, warnings: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Every row's class number or value, and whether it has one."""
        if (name := self._find(raw).get(self.target)) is None:
            advice = suggestion(self.target, list(raw.frame.columns))
            raise InputError(f"The target {quoted(self.target)} is not in {raw.name}. {advice}")
        return self._targets(raw, raw.frame[name], warnings)

    def _find(self, raw: RawTable) -> dict[str, str]:
        return match_names([*self.inputs, self.target, *self.left_out], list(raw.frame.columns))

    def _for(self, raw: RawTable, column: Column) -> Column:
        """A file with another separator may come from another locale."""
        if raw.spelling.separator in (None, self.separator):
            return column if column.mark or not self.mark else replace(column, mark=self.mark)
        return replace(column, mark=None, day_first=None)

    def _targets(
        self, raw: RawTable, series: pd.Series, warnings: list[str]
    ) -> tuple[np.ndarray, np.ndarray]:
        strange: dict[str, int] = {}
        if self.kind == "regression":
            column = self._for(raw, Column(self.target, "numeric"))
            y = convert(column, series, raw.spelling).require_certain().values
            known = ~np.isnan(y)
        else:
            cells = cells_of(series, str.strip)
            places = match_levels(cells.texts, self.classes)
            y = cells.spread(places, -1).astype(np.int64)
            known = y >= 0
            lost = np.flatnonzero(places < 0)
            strange = cells.tally([p for p in lost if not is_placeholder(cells.texts[p])])
        if strange:
            warnings.append(
                f"Left out {counted(sum(strange.values()), 'row')} whose {quoted(self.target)} is "
                f"a class that the model cannot predict: {listed(strange)}."
            )
        if blanks := int((~known).sum()) - sum(strange.values()):
            warnings.append(f"Left out {counted(blanks, 'row')} with no {quoted(self.target)}.")
        return y, known


def column_warnings(notes: Mapping[str, list[str]]) -> list[str]:
    """The warnings about each column, cut short for a wide table."""
    names = [name for name, texts in notes.items() if texts]
    warnings = [text for name in names[:_MOST_WARNINGS] for text in notes[name]]
    if rest := names[_MOST_WARNINGS:]:
        warnings.append(
            f"There are such cells in {counted(len(rest), 'more column')}: {listed(rest, 30)}."
        )
    return warnings
