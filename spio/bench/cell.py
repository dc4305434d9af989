"""One cell of a sweep: what is asked for, what a runner is told, and how it ends."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from spio.core.settings import Settings
from spio.data.sources.card import Card

if TYPE_CHECKING:
    from spio.runtime.splits import Split

SYSTEMS = ("spio", "xgboost", "zero_shot", "chain_of_thought")
LLM_SYSTEMS = ("zero_shot", "chain_of_thought")
# Scores under different values of these keys cannot be compared, so they are no part of a variant.
PROBLEM_KEYS = ("data.target", "data.task", "metric")


@dataclass(frozen=True)
class Cell:
    table: str
    variant: str
    settings: Settings
    card: Card | None = None  # without one, the settings name the table
    system: str = "spio"
    swept: Mapping[str, str] = field(default_factory=dict)  # values as they were typed
    tested: bool = True  # False fits all rows, and takes the run's validation score

    @property
    def problem(self) -> str:
        """Equal for cells whose scores can be compared."""
        asked = [self.swept[key] for key in PROBLEM_KEYS if key in self.swept]
        return f"{self.table} ({', '.join(asked)})" if asked else self.table


@dataclass(frozen=True)
class Order:
    """A cell whose table is a file on the runner's machine."""

    system: str
    settings: Settings
    folder: Path
    tested: bool = True
    official: "Split | None" = None  # the source's own training and test rows


@dataclass(frozen=True)
class Scored:
    metric: str
    higher_is_better: bool
    score: float
    error: float  # the score as a loss: 1 - ROC AUC, say, or RMSE itself
    seconds: float
    validation_score: float | None = None
    llm_weight: float | None = None  # share of the model whose code an LLM wrote
    tokens: int = 0
    usd: float | None = None


@dataclass(frozen=True)
class Failed:
    reason: str
    refused: bool = False  # the input or settings were at fault, so nothing was measured
    seconds: float | None = None
    tokens: int = 0
    usd: float | None = None


Outcome = Scored | Failed
