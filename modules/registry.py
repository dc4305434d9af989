"""The four built-in agents."""

from spio.core.plan import Module, PlanPath
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.feature_engineering.agent import FeatureAgent
from spio.modules.model_selection.agent import ModelAgent
from spio.modules.preprocessing.agent import PreprocessingAgent
from spio.modules.tuning.agent import TuningAgent

BUILTIN_AGENTS: dict[Module, type[BuiltinAgent]] = {
    "preprocessing": PreprocessingAgent,
    "feature_engineering": FeatureAgent,
    "model_selection": ModelAgent,
    "tuning": TuningAgent,
}


def baseline_path(context: Context) -> PlanPath:
    first, *others = (agent.baseline(context) for agent in BUILTIN_AGENTS.values())
    return PlanPath(first.followed_by(*others).lineage)
