"""One cell of a sweep: what is asked for, what tells it from other cells, and how it ends."""

import hashlib
import os
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from spio.core import __version__
from spio.core.plan import MODULES, digest
from spio.core.settings import Settings
from spio.core.settings.keys import flattened
from spio.data.sources.card import Card

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
PEERS = ("autogluon", "autogluon-best", "flaml")
LLM_SYSTEMS = ("zero_shot", "chain_of_thought")
SYSTEMS = ("spio", "xgboost", *PEERS, *LLM_SYSTEMS)
# Scores under different values of these keys cannot be compared, so they are no part of a variant.
PROBLEM_KEYS = ("data.target", "data.task", "data.positive", "metric")
# How a provider is reached says nothing about what it answers.
_INCIDENTAL = ("out", "resume", "llm.timeout", "llm.retries", "llm.concurrency")


@dataclass(frozen=True)
class Cell:
    table: str
    variant: str
    settings: Settings
    card: Card | None = None  # without one, the settings name the table
    system: str = "spio"
    swept: Mapping[str, str] = field(default_factory=dict)  # values as they were typed
    tested: bool = True  # False fits all rows, and takes the run's validation score
    peers: str | None = None

    @property
    def problem(self) -> str:
        """Equal for cells whose scores can be compared."""
        asked = [self.swept[key] for key in PROBLEM_KEYS if key in self.swept]
        return f"{self.table} ({', '.join(asked)})" if asked else self.table


@dataclass(frozen=True)
class CellTrial:
    """A cell whose table is a file on the runner's machine."""

    system: str
    settings: Settings
    folder: Path
    tested: bool = True
    official: tuple[np.ndarray, np.ndarray] | None = None  # the source's training and test rows
    peers: str | None = None  # the Python environment that holds the peers


@dataclass(frozen=True)
class Predicted:
    """A system's predictions of the test rows, and its times once its libraries are imported."""

    values: np.ndarray
    train_seconds: float
    predict_seconds: float


class BaselineFailed(Exception):
    """A baseline gets one try: there is no repair, and nothing to fall back on."""


@dataclass(frozen=True)
class CellScore:
    metric: str
    higher_is_better: bool
    score: float
    error: float  # the score as a loss: 1 - ROC AUC, say, or RMSE itself
    seconds: float
    predict_seconds: float | None = None
    validation_score: float | None = None
    llm_weight: float | None = None  # share of the model whose code an LLM wrote
    tokens: int = 0
    usd: float | None = None


@dataclass(frozen=True)
class CellFailure:
    reason: str
    refused: bool = False  # the input or settings were at fault, so nothing was measured
    seconds: float | None = None
    tokens: int = 0
    usd: float | None = None


CellOutcome = CellScore | CellFailure


def with_files(settings: Settings, rename: Callable[[Path], str], root: Path = Path()) -> Settings:
    """A copy, in which each value that names a file is replaced by what `rename` makes of it."""

    def one(value: str) -> str:
        file = os.path.join(root, os.path.expanduser(value))
        return rename(Path(file)) if os.path.isfile(file) else value

    settings = deepcopy(settings)
    data, llm = settings.data, settings.llm
    data.path = data.path and one(data.path)
    data.test = data.test and one(data.test)
    data.description = one(data.description)
    for table in data.tables.values():
        table.path = table.path and one(table.path)
    for module in MODULES:
        own = getattr(settings.modules, module)
        own.plans = [one(plan) for plan in own.plans]
    if llm.run is not None:
        journal = Path(llm.run, "journal.jsonl").expanduser()
        llm.run = one(str(journal) if journal.is_file() else llm.run)
    return settings


def identity(trial: CellTrial) -> str:
    """Equal for trials that ask for the same measurement, wherever their files lie."""
    defaults = flattened(asdict(Settings()))
    chosen = {
        key: value
        for key, value in flattened(asdict(with_files(trial.settings, _content))).items()
        if key not in _INCIDENTAL and (key not in defaults or value != defaults[key])
    }
    fold = [
        hashlib.sha256(rows.astype("<i8").tobytes()).hexdigest() for rows in trial.official or ()
    ]
    return digest(__version__, trial.system, trial.tested, chosen, fold)


def _content(file: Path) -> str:
    status = file.stat()
    return _hashed(file.absolute(), status.st_size, status.st_mtime_ns)


@cache
def _hashed(file: Path, *_: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
