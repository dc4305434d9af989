"""A task card: where a table comes from, and what is to be learnt from it."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from spio.core.settings import Settings
from spio.core.settings.data import TableSettings
from spio.data.sources.cache import Fetched
from spio.data.sources.from_kaggle import fetch_competition
from spio.data.sources.from_openml import fetch_data_set, fetch_task
from spio.data.sources.from_packages import fetch_rdataset, fetch_sklearn
from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean

# A card sets one of these entries, whose value the function takes.
ORIGINS: dict[str, Callable[[Any], Fetched]] = {
    "file": lambda file: Fetched(Path(file)),
    "kaggle": fetch_competition,
    "openml_data": fetch_data_set,
    "openml_task": fetch_task,
    "rdatasets": fetch_rdataset,
    "sklearn": fetch_sklearn,
}
_SHARED_KEYS = ("target", "task", "group", "time", "gap", "weight", "description")
_LINK_KEYS = ("time", "parent", "drop")


@dataclass(frozen=True)
class Card:
    name: str
    file: str | None = None
    kaggle: str | None = None  # a competition's slug
    openml_data: int | None = None
    openml_task: int | None = None
    rdatasets: str | None = None  # "package/item"
    sklearn: str | None = None  # one of the tables that come with scikit-learn
    target: str | None = None  # OpenML and Kaggle can supply it
    task: str | None = None
    metric: str | None = None
    test: str | None = None  # a file of unlabelled rows, for a submission
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict)
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    description: str = ""
    paper_status: str | None = None  # "confirmed" or "unconfirmed" as one of the paper's tables
    source: str | None = None
    licence: str | None = None
    notes: str = ""
    extra: dict[str, Any] = field(default_factory=dict)  # the entries that are none of these
    gap: str | None = None
    tables: dict[str, TableSettings] = field(default_factory=dict)  # related ones

    def load(self) -> "Dataset":
        """The table as local files, downloaded first if the cache does not hold it."""
        origin = next(key for key in ORIGINS if getattr(self, key) is not None)
        found = ORIGINS[origin](getattr(self, origin))
        if not found.path.is_file():
            raise InputError(f"The card '{self.name}' names {found.path}, which is not a file.")
        about = found.about if self.target in (None, found.about.get("target")) else {}
        card = replace(self, **{key: getattr(self, key) or value for key, value in about.items()})
        return Dataset(card, found.path, Path(self.test) if self.test else found.test, found.folds)


@dataclass(frozen=True)
class Dataset:
    """A card whose table is on this machine."""

    card: Card  # completed by what the source knows, such as the target
    path: Path
    test: Path | None = None  # unlabelled rows, with any sample submission beside them
    folds: tuple[tuple[Any, Any], ...] = ()  # official training and test rows

    def apply(self, settings: Settings) -> Settings:
        """These settings, with the card's values wherever they have none."""
        card, data = self.card, settings.data
        unset = {key: getattr(card, key) for key in _SHARED_KEYS if not getattr(data, key)}
        keep = [name for name in card.keep if name not in data.drop]
        drop = [name for name in card.drop if name not in (*data.keep, data.target)]
        if data.target not in (None, card.target):  # the card speaks of another question
            unset |= {key: getattr(data, key) for key in ("task", "description")}
            card = replace(card, metric=None)
        target = data.target or card.target
        types = {name: kind for name, kind in card.types.items() if name != target}
        tables = {name: replace(table) for name, table in card.tables.items()}
        for name, table in data.tables.items():
            given = {key: value for key, value in asdict(table).items() if value not in (None, [])}
            tables[name] = replace(tables.get(name, table), **given)
        data = replace(
            data,
            **unset,
            path=data.path or str(self.path),
            test=data.test or (str(self.test) if self.test else None),
            drop=list(dict.fromkeys([*drop, *data.drop])),
            keep=list(dict.fromkeys([*keep, *data.keep])),
            types=types | data.types,
            tables=tables,
        )
        return replace(settings, data=data, metric=settings.metric or card.metric)


def card_from(entries: Mapping[str, Any], folder: Path, where: str) -> Card:
    """The card that a YAML or JSON mapping describes. Its paths start from `folder`."""
    known = [item.name for item in fields(Card) if item.name != "extra"]
    values: dict[str, Any] = {}
    extra = {}
    for key, value in entries.items():
        if key == "tables":
            values[key] = _related(value or [], folder, where)
        elif key in known:
            if value is not None:
                values[key] = _typed(key, value, where)
        elif close := did_you_mean(str(key), known, cutoff=0.8):
            raise InputError(f"{where}: a card has no entry '{key}'.{close}")
        else:
            extra[key] = value
    if sum(origin in values for origin in ORIGINS) != 1:
        raise InputError(f"{where}: a card needs exactly one of {', '.join(ORIGINS)}.")
    for key in ("file", "test"):
        if key in values:
            values[key] = _path(folder, values[key])
    if "name" not in values:
        origin = next(origin for origin in ORIGINS if origin in values)
        by_id = f"{origin.replace('_', '-')}-{values[origin]}"
        values["name"] = by_id if origin.startswith("openml") else Path(values[origin]).stem
    return Card(**values, extra=extra)


def _path(folder: Path, file: str) -> str:
    return str((folder / Path(file).expanduser()).absolute())


def _related(links: Any, folder: Path, where: str) -> dict[str, TableSettings]:
    tables: dict[str, TableSettings] = {}
    for link in links if isinstance(links, list) else [None]:
        link = link if isinstance(link, dict) else {}
        on = link.get("on", link.get(True))  # YAML reads a bare `on` as true
        if not (link.keys() >= {"name", "file"} and isinstance(on, dict)):
            raise InputError(
                f"{where}: 'tables' lists related tables, each with a name, a file and "
                "`on: {PARENT_COLUMN: OWN_COLUMN}`."
            )
        if (name := str(link["name"])) in tables:
            raise InputError(f"{where}: 'tables' lists '{name}' twice. Give each its own name.")
        for key in link.keys() - {*_LINK_KEYS, "name", "file", "on", True}:
            if close := did_you_mean(str(key), _LINK_KEYS, cutoff=0.7):
                raise InputError(f"{where}: a related table has no entry '{key}'.{close}")
        tables[name] = TableSettings(
            _path(folder, str(link["file"])),
            key=list(map(str, on.values())),
            to=list(map(str, on)),
            **{key: _typed(key, link[key], where) for key in _LINK_KEYS if link.get(key)},
        )
    return tables


def _typed(key: str, value: Any, where: str) -> Any:
    if key in ("drop", "keep"):
        return [str(name) for name in (value if isinstance(value, list) else [value])]
    if key == "types":
        if not isinstance(value, dict):
            raise InputError(f"{where}: 'types' must map column names to kinds.")
        return {str(name): str(kind) for name, kind in value.items()}
    if isinstance(value, list | dict):
        raise InputError(f"{where}: '{key}' takes one value, not {value!r}.")
    if key in ("openml_data", "openml_task"):
        if not str(value).isdecimal():
            raise InputError(f"{where}: an OpenML id is a whole number, not '{value}'.")
        return int(value)
    return str(value)
