"""From the `data.tables.*` keys to checked links, and their tables loaded."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain

import pandas as pd

from spio.core.settings.data import DataSettings, TableSettings, read_options
from spio.data.identifiers import named_as_identifier
from spio.data.kinds import learn_column
from spio.data.related import RelatedTables
from spio.data.split_columns import time_column
from spio.runtime.columns import Column
from spio.runtime.errors import InputError
from spio.runtime.io.names import match_names, suggestion
from spio.runtime.io.options import Hints
from spio.runtime.io.reading import RawTable, Source
from spio.runtime.phrases import did_you_mean, listed, quoted
from spio.runtime.related.database import Database
from spio.runtime.related.links import Key, Link, Links, key_texts
from spio.runtime.related.sources import BATCH_CELLS, RelatedSource

_SAMPLE_ROWS = 20_000  # that show what a column holds
_MOST_LEVELS = 1000  # that the model stores of a column
_FEW_MATCHES = 0.05
_SIDE_LINKS = 5
_LOOKUP = 0.9  # keys to a row, from which repeated ones are taken for slips
_UTC = ("Z", "UTC", "+00:00")


def link_tables(
    main: RawTable,
    time: Column | None,
    target: str,
    data: DataSettings,
    frames: Mapping[str, Source],
    warnings: list[str],
    memory: float | None,
) -> RelatedTables:
    """`frames` are those of the tables that are not given by path."""
    order = _parents_first(data.tables, frames)
    firsts: dict[str | None, RawTable] = {None: main}
    links, batches = [], list[Iterator[RawTable]]()
    for name in order:
        given = data.tables[name]
        below = [key for t in data.tables.values() if t.parent == name for key in t.to or t.key]
        hints = Hints((*given.key, *filter(None, [given.time])), (*given.key, *below))
        source = RelatedSource(frames.get(name, given.path or ""), read_options(given))
        rest = source.batches(name, hints if memory is None else replace(hints, memory=memory))
        firsts[name] = next(rest)
        batches.append(chain([firsts[name]], rest))
        parent = None if given.parent is None else order.index(given.parent)
        links.append(_link(name, given, parent, firsts[name], firsts[given.parent], warnings))
        if parent is None and target in (key.parents.name for key in links[-1].keys):
            raise InputError(f"{quoted(target)} is the target, so it cannot link {quoted(name)}.")
    unknown = {target, *match_names(data.drop, list(main.frame)).values()}
    for link in _side_links(links, data.tables, firsts, unknown) if time else ():
        links.append(link)
        batches.append(iter([firsts[link.of]]))
    linked = Links(tuple(links), time)
    database = Database(linked, memory=memory)
    anchors = linked.typed(None, sorted(linked.fields(None)), main, [])
    for number, link in enumerate(links):
        warnings += [] if link.of else _check_time(linked, number)
        database.load(number, linked.fields(number), batches[number])
        if not link.of and (matched := database.matched(number, anchors)) < _FEW_MATCHES:
            sides = firsts[data.tables[link.name].parent], firsts[link.name]
            warnings.append(_few_matches(link, matched, *sides))
    warnings += database.warnings
    return RelatedTables(database, anchors)


def _parents_first(tables: Mapping[str, TableSettings], frames: Mapping[str, Source]) -> list[str]:
    for name in (*frames, *tables):
        key = f"data.tables.{name}"
        if name not in tables or not tables[name].key:
            raise InputError(f"Which columns link the table {quoted(name)}? Set {key}.key.")
        given = tables[name]
        if given.path is None and name not in frames:
            raise InputError(f"Where is the table {quoted(name)}? Set {key}.path, or pass tables=.")
        if given.to and len(given.to) != len(given.key):
            raise InputError(f"{key}.key and {key}.to must name as many columns as each other.")
        if given.parent is not None and given.parent not in tables:
            raise InputError(
                f"{key}.parent names {quoted(given.parent)}, which is no related table."
                + (did_you_mean(given.parent, tables) or " Leave it unset for the main one.")
            )
    graph = {name: filter(None, [tables[name].parent]) for name in sorted(tables)}
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        raise InputError(f"The parents of {listed(error.args[1][1:])} form a circle.") from None


def _link(
    name: str,
    given: TableSettings,
    parent: int | None,
    raw: RawTable,
    above: RawTable,
    notes: list[str],
) -> Link:
    def find(setting: str, column: str, table: RawTable = raw) -> str:
        if found := match_names([column], present := list(table.frame.columns)):
            return found[column]
        raise InputError(
            f"data.tables.{name}.{setting} names the column {quoted(column)}, which is not in "
            f"{table.name}. {suggestion(column, present)}"
        )

    if not len(raw.frame):
        raise InputError(f"There are no rows in {raw.name}.")
    own = [find("key", column) for column in given.key]
    theirs = [find("to" if given.to else "key", column, above) for column in given.to or given.key]
    keys = tuple(_key(name, (raw, a), (above, b), notes) for a, b in zip(own, theirs, strict=True))
    sample, time = _sample(raw), None
    if given.time:
        time = time_column(sample, find("time", given.time), f"data.tables.{name}.time")
    unused = {*own, time and time.name, *(find("drop", column) for column in given.drop)}
    columns = []
    for column in (column for column in sample.frame.columns if column not in unused):
        learnt = learn_column(column, sample.frame[column], raw.spelling)[0]
        if learnt.doubt:
            notes.append(
                f"In column {quoted(column)} of {raw.name}, {_own_keys(learnt.doubt, name)}"
            )
        few = len(learnt.column.levels or ()) <= _MOST_LEVELS
        columns.append(learnt.column if few else replace(learnt.column, levels=None))
    keyed = raw.frame[own].dropna()
    lookup = not time and len(keyed.drop_duplicates()) >= _LOOKUP * len(keyed)
    return Link(name, parent, keys, time, tuple(columns), lookup)


def _side_links(
    links: list[Link],
    tables: Mapping[str, TableSettings],
    raws: Mapping[str | None, RawTable],
    unknown: set[str],
) -> list[Link]:
    """A history's labels that the main table has too are further keys: alone, and with its own."""
    main, found = raws[None], []
    taken = {(tables[t.name].path or t.name, frozenset(k.own.name for k in t.keys)) for t in links}
    for link in (link for link in links if link.time and link.parent is None):
        raw, given = raws[link.name], tables[link.name]
        for column in link.columns if raw.frame.size < BATCH_CELLS / 2 else ():  # so, all of it
            label = column.kind in ("categorical", "identifier") or named_as_identifier(column.name)
            if not label or column.name not in main.frame or column.name in unknown:
                continue
            ours, theirs = (key_texts(_sample(t).frame[column.name], False) for t in (main, raw))
            if ours.nunique() < 2 or ours.isin(theirs.dropna()).mean() < 0.5:
                continue
            key = Key(named := Column(column.name, "identifier"), named)
            for keys in ((key,), (*link.keys, key)):
                names = [k.own.name for k in keys]
                name = f"{link.name} of the same {' and '.join(names)}"
                if (mark := (given.path or link.name, frozenset(names))) not in taken:
                    taken.add(mark)
                    others = tuple(
                        c for c in link.columns if c.kind in ("numeric", "boolean") and c != column
                    )
                    side = replace(link, name=name, keys=keys, columns=others, of=link.name)
                    found.append(((len(keys), ours.nunique()), side))
    return [side for _, side in sorted(found, key=lambda pair: pair[0])[:_SIDE_LINKS]]


def _own_keys(text: str, name: str) -> str:
    return text.replace("data.", f"data.tables.{name}.")


def _sample(raw: RawTable) -> RawTable:
    return replace(raw, frame=raw.frame.iloc[:: len(raw.frame) // _SAMPLE_ROWS + 1])


def _key(
    table: str, own: tuple[RawTable, str], parents: tuple[RawTable, str], notes: list[str]
) -> Key:
    """Dates match as moments. 007 matches 7, unless a table has them both."""
    sides = own, parents
    learnt = [learn_column(n, raw.frame[n].iloc[:500], raw.spelling)[0].column for raw, n in sides]
    if all(column.kind == "date" for column in learnt):
        learnt = [
            learn_column(n, _sample(raw).frame[n], raw.spelling)[0].column for raw, n in sides
        ]
        notes += _check_zones(table, *learnt)
        return Key(learnt[0], learnt[1])
    written = [key_texts(raw.frame[n].drop_duplicates(), True).dropna() for raw, n in sides]
    bare = [key_texts(texts, False) for texts in written]
    padded = any(
        len(texts := set(w.str.removesuffix(".0"))) > b.nunique() and len(texts) > 1
        for w, b in zip(written, bare, strict=True)
    )
    if not padded and written[0].isin(written[1]).sum() < bare[0].isin(bare[1]).sum():
        notes.append(f"The keys of {quoted(table)} were matched as numbers, so that 007 is 7.")
    return Key(Column(own[1], "identifier"), Column(parents[1], "identifier"), padded)


def _check_time(links: Links, number: int) -> list[str]:
    link = links.tables[number]
    key, dates = f"data.tables.{link.name}.time", [c.name for c in link.columns if c.kind == "date"]
    if link.time is None:
        if link.lookup or not dates or any(links.tables[at].time for at in links.chain(number)):
            return []
        return [
            f"{quoted(link.name)} has dates ({listed(dates, 3)}) but no {key}, so each main row "
            "sees all of its rows, later ones too. If that is a leak, set the key."
        ]
    if links.time is None:
        raise InputError(f"{key} needs data.time: the moment for which each main row is predicted.")
    if (link.time.kind == "date") != links.dated:
        raise InputError(f"{key} and data.time must both be dates, or both be numbers.")
    return _check_zones(link.name, link.time, links.time)


def _check_zones(table: str, *columns: Column) -> list[str]:
    bare, zoned = sorted(columns, key=lambda column: column.zone != "")
    if bare.zone != "" or not zoned.zone:
        return []
    facts = (
        f"In the link of {quoted(table)}, the times in {quoted(zoned.name)} have a zone "
        f"({zoned.zone}), and those in {quoted(bare.name)} have none"
    )
    if zoned.zone not in _UTC:
        raise InputError(
            f"{facts}, so their order is not known. Write both with a zone, or both by one clock."
        )
    return [f"{facts}. They were taken to be in UTC too."]


def _few_matches(link: Link, matched: float, above: RawTable, raw: RawTable) -> str:
    def examples(table: RawTable, names: list[str]) -> str:
        rows: pd.DataFrame = table.frame[names].dropna().drop_duplicates().head(3)
        return listed(", ".join(map(str, row)) for row in rows.itertuples(index=False))

    facts = (
        f"{above.name} has keys like {examples(above, [k.parents.name for k in link.keys])}, and "
        f"{raw.name} like {examples(raw, [key.own.name for key in link.keys])}. Check "
        f"data.tables.{link.name}.key and .to."
    )
    if not matched:
        raise InputError(f"No key matches a row of {quoted(link.name)}: {facts}")
    return f"Only {matched:.1%} of the keys match a row of {quoted(link.name)}: {facts}"
