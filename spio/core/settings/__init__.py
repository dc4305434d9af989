"""Every setting of a fit. The fields mirror the command line's keys."""

from dataclasses import dataclass, field
from typing import Literal

from spio.core.settings.checks import CheckSettings
from spio.core.settings.data import DataSettings
from spio.core.settings.keys import Amount, Count, PositiveAmount, PositiveCount, Seed
from spio.core.settings.llm import LLMSettings


@dataclass
class OptimizerSettings:
    name: str = "e"  # "s" selects one path; "e" combines several
    k: Literal["auto"] | PositiveCount = "auto"
    rank: PositiveCount = 1  # with "s": take the path of this rank


@dataclass
class ModuleSettings:
    enabled: bool = True
    plans: list[str] = field(default_factory=list)  # the user's own plan files


@dataclass
class ModulesSettings:
    candidates: Count = 2
    preprocessing: ModuleSettings = field(default_factory=ModuleSettings)
    feature_engineering: ModuleSettings = field(default_factory=ModuleSettings)
    model_selection: ModuleSettings = field(default_factory=ModuleSettings)
    tuning: ModuleSettings = field(default_factory=ModuleSettings)


@dataclass
class SearchSettings:
    rounds: PositiveCount | None = None  # None: as time allows
    planner: str = "fixed"  # which module acts next: "fixed", "guided" or "random"
    catboost: bool = True  # whether to try CatBoost, where it is installed
    foundation: bool = True  # the same for TabICL
    text_model: str | None = "Xenova/all-MiniLM-L6-v2"  # for sentence embeddings, if installed


@dataclass
class BudgetSettings:
    seconds: PositiveAmount = 60.0
    tokens: Count = 200_000
    usd: Amount | None = None
    memory_gb: PositiveAmount | None = None


@dataclass
class LauncherSettings:
    name: str = "local"  # or "dask"
    address: str | None = None  # of a Dask scheduler; None starts a cluster on this machine


@dataclass
class Settings:
    data: DataSettings = field(default_factory=DataSettings)
    metric: str | None = None
    optimizer: OptimizerSettings = field(default_factory=OptimizerSettings)
    modules: ModulesSettings = field(default_factory=ModulesSettings)
    search: SearchSettings = field(default_factory=SearchSettings)
    budget: BudgetSettings = field(default_factory=BudgetSettings)
    llm: LLMSettings = field(default_factory=LLMSettings)
    checks: CheckSettings = field(default_factory=CheckSettings)
    preset: str | None = None
    review: bool = False
    jobs: PositiveCount | None = None  # None: all cores
    seed: Seed = 0
    out: str | None = None
    refit: bool = False
    resume: bool = False
    start: str | None = None  # the folder of a run to begin from
    launcher: LauncherSettings = field(default_factory=LauncherSettings)
    tracker: str | None = None  # "mlflow"
