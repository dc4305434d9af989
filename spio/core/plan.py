"""Plans, and paths through them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

Module = Literal["preprocessing", "feature_engineering", "model_selection", "tuning"]
MODULES: tuple[Module, ...] = ("preprocessing", "feature_engineering", "model_selection", "tuning")


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Plan:
    """One module's share of a pipeline, as a Python source file (see docs/plans.md)."""

    module: Module
    name: str  # a few lower-case words joined by underscores
    code: str
    rationale: str
    parent: str | None = None  # id of the previous module's plan that this one was written for
    round: int = 1
    baseline: bool = False
    source: Literal["builtin", "llm", "user"] = "builtin"

    @cached_property
    def id(self) -> str:
        return f"{self.name}-{digest(self.module, self.code, self.parent, self.source)[:6]}"


@dataclass(frozen=True)
class Path:
    """One plan from each module, and the model settings that its tuning plan led to."""

    plans: tuple[Plan, ...]
    params: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, module: Module) -> Plan:
        return self.plans[MODULES.index(module)]

    @cached_property
    def prefix_key(self) -> str:
        """Equal for paths whose models are given the same features."""
        return digest([(plan.code, plan.source == "llm") for plan in self.plans[:2]])

    @cached_property
    def key(self) -> str:
        """Equal for paths that compute the same thing."""
        model = self["model_selection"]
        return digest(self.prefix_key, model.code, model.source == "llm", dict(self.params))

    @property
    def ids(self) -> dict[str, str]:
        return {plan.module: plan.id for plan in self.plans}

    @property
    def label(self) -> str:
        return " > ".join(plan.name for plan in self.plans)

    @property
    def generated(self) -> bool:
        """Whether running it executes code from an LLM. Tuning plans are data, never executed."""
        return any(plan.source == "llm" for plan in self.plans[:3])

    def with_params(self, params: Mapping[str, Any]) -> "Path":
        return replace(self, params={**self.params, **params})
