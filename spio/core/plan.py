"""Plans, and paths through them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

Module = Literal["preprocessing", "feature_engineering", "model_selection", "tuning"]
MODULES: tuple[Module, ...] = ("preprocessing", "feature_engineering", "model_selection", "tuning")


def module_of(step: str) -> Module:
    """The module that a step of a path belongs to.

    >>> module_of("feature_engineering_2")
    'feature_engineering'
    """
    return next(module for module in MODULES if step.startswith(module))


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
class PlanPath:
    """One plan from each module, and the model settings that its tuning plan led to."""

    plans: tuple[Plan, ...]
    params: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, step: str) -> Plan:
        """A step's plan, or a module's newest."""
        return self.steps.get(step) or [plan for plan in self.plans if plan.module == step][-1]

    @cached_property
    def steps(self) -> dict[str, Plan]:
        """The plans in the order of running, by the names that a `Recipe` gives them."""
        first, *stack, model, tuning = self.plans
        numbers = [f"_{n}" for n in range(1, len(stack) + 1)] if len(stack) > 1 else [""]
        features = {f"feature_engineering{n}": plan for n, plan in zip(numbers, stack, strict=True)}
        return {"preprocessing": first, **features, "model_selection": model, "tuning": tuning}

    @property
    def prefix(self) -> tuple[Plan, ...]:
        """The plans that run before the model."""
        return tuple(self.steps.values())[:-2]

    @property
    def builtin(self) -> bool:
        """Whether all the code that it runs is SPIO's own."""
        return all(plan.source == "builtin" for plan in self.plans[:-1])

    @cached_property
    def prefix_key(self) -> str:
        """Equal for paths whose models are given the same features."""
        return digest([(plan.code, plan.source == "llm") for plan in self.prefix])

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
        return any(plan.source == "llm" for plan in self.plans[:-1])

    def with_params(self, params: Mapping[str, Any]) -> "PlanPath":
        return replace(self, params={**self.params, **params})
