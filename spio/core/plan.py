"""Plans, and paths through them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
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


def path_label(names: Sequence[str]) -> str:
    """A path in words, from its plans' names. A stack is told without its baseline.

    >>> path_label(["clean", "plain", "text", "totals", "lightgbm", "defaults"])
    'clean > text + totals > lightgbm > defaults'
    """
    return " > ".join([names[0], " + ".join(names[2:-2] or names[1:-2]), *names[-2:]])


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Plan:
    """One module's share of a pipeline, as a Python source file (see docs/plans.md)."""

    module: Module
    name: str  # a few lower-case words joined by underscores
    code: str
    rationale: str
    # What it follows: the previous module's plan, or the feature plan that it is stacked on.
    parent: "Plan | None" = field(default=None, repr=False)
    round: int = field(default=1, compare=False)
    baseline: bool = False
    source: Literal["builtin", "llm", "user"] = "builtin"
    selects: bool = False  # a feature plan that only leaves columns out
    # It helps other models more than the trees that judge it, so any gain at all keeps it.
    presumed: bool = field(default=False, compare=False)
    # It learns from all of a run's targets or from none, so that one fit of it serves them all.
    shared: bool = field(default=False, compare=False)
    # For preprocessing that trees would not notice: the path on whose model it is judged.
    judge: "PlanPath | None" = field(default=None, repr=False, compare=False)

    @cached_property
    def id(self) -> str:
        parent = self.parent.id if self.parent else None
        return f"{self.name}-{digest(self.module, self.code, parent, self.source)[:6]}"

    @property
    def lineage(self) -> tuple["Plan", ...]:
        """Its ancestors from preprocessing down, and then itself."""
        return (*self.parent.lineage, self) if self.parent else (self,)

    def followed_by(self, *plans: "Plan") -> "Plan":
        """The last of `plans`, once each has been made the child of the one before."""
        for plan in plans:
            self = replace(plan, parent=self)
        return self


@dataclass(frozen=True)
class PlanPath:
    """A whole pipeline, and the model settings that its tuning plan led to.

    It has one plan from each module, but for feature plans, of which it has a stack.
    """

    plans: tuple[Plan, ...]  # the tuning plan's lineage
    params: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, step: str) -> Plan:
        """A step's plan, or a module's newest."""
        return self.steps.get(step) or [plan for plan in self.plans if plan.module == step][-1]

    @property
    def stack(self) -> tuple[Plan, ...]:
        """The feature plans, oldest first."""
        return self.plans[1:-2]

    @cached_property
    def steps(self) -> dict[str, Plan]:
        """The plans in the order of running, by the names that a `Recipe` gives them.

        Built-in features come first, as they need the table's columns unchanged. Selection comes
        last, or it would take columns that other plans read.
        """
        stack = sorted(self.stack, key=lambda plan: (plan.selects, plan.source != "builtin"))
        numbers = [f"_{n}" for n in range(1, len(stack) + 1)] if len(stack) > 1 else [""]
        return {
            "preprocessing": self.plans[0],
            **{f"feature_engineering{n}": plan for n, plan in zip(numbers, stack, strict=True)},
            **{plan.module: plan for plan in self.plans[-2:]},
        }

    @property
    def prefix(self) -> tuple[Plan, ...]:
        """The plans that run before the model."""
        return tuple(self.steps.values())[:-2]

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
        """Of each module's newest plan. The rest of the stack are that one's ancestors."""
        return {plan.module: plan.id for plan in self.plans}

    @property
    def label(self) -> str:
        return path_label([plan.name for plan in self.plans])

    @property
    def builtin(self) -> bool:
        """Whether all the code that it runs is SPIO's own. Tuning plans are data, never run."""
        return all(plan.source == "builtin" for plan in self.plans[:-1])

    @property
    def generated(self) -> bool:
        """Whether it runs code from an LLM."""
        return any(plan.source == "llm" for plan in self.plans[:-1])

    @property
    def advised(self) -> bool:
        """Whether any of its plans is an LLM's."""
        return any(plan.source == "llm" for plan in self.plans)

    def with_params(self, params: Mapping[str, Any]) -> "PlanPath":
        return replace(self, params={**self.params, **params})
