"""The four agents."""

from spio.core.plan import Module
from spio.modules.agent import Agent
from spio.modules.feature_engineering.agent import FeatureAgent
from spio.modules.model_selection.agent import ModelAgent
from spio.modules.preprocessing.agent import PreprocessingAgent
from spio.modules.tuning.agent import TuningAgent


def make_agents() -> dict[Module, Agent]:
    return {
        "preprocessing": PreprocessingAgent(),
        "feature_engineering": FeatureAgent(),
        "model_selection": ModelAgent(),
        "tuning": TuningAgent(),
    }
