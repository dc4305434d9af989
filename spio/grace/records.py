"""What happens in an episode, as records."""

from dataclasses import dataclass

from spio.validators.finding import Finding
from spio.validators.reward import Reward


@dataclass(frozen=True)
class Candidate:
    """Code that has been validated."""

    cells: tuple[str, ...]
    score: float | None  # in the metric's own units; None if it gave no usable predictions
    skill: float
    findings: tuple[Finding, ...]
    models: frozenset[str]  # the classes that make its predictions
    classes: frozenset[str]  # all those that it fits
    unused: frozenset[str]  # columns that were permuted to no effect

    @property
    def families(self) -> frozenset[str]:
        names = (name.removesuffix("Classifier").removesuffix("Regressor") for name in self.models)
        return frozenset(names) - {"Dummy"}


@dataclass(frozen=True)
class EpisodeStep:
    action: str
    error: str | None = None
    printed: str = ""
    candidate: Candidate | None = None  # of a VALIDATE
    seconds: float = 0.0
    timed_out: bool = False
    fault: str = "execution"  # the validator that `error` concerns


@dataclass(frozen=True)
class Feedback:
    """All that the agent learns from a step. `text` says it in words."""

    text: str
    reward: float
    done: bool
    error: str | None
    printed: str
    score: float | None  # the active candidate's validation score
    best: float | None


@dataclass(frozen=True)
class EpisodeResult:
    """How an episode ended. It is for the evaluator, not the agent."""

    test_score: float | None  # in the metric's own units; None without a working candidate
    quality: float  # the share of a constant's test error that is removed, from 0 to 1
    validation_score: float | None
    reward: Reward
    findings: tuple[Finding, ...]


def validated(steps: list[EpisodeStep]) -> list[Candidate]:
    """The different candidates that got a score, in order."""
    scored = (step.candidate for step in steps if step.candidate and not step.error)
    return list({candidate.cells: candidate for candidate in scored}.values())


def families(candidates: list[Candidate]) -> set[str]:
    return {family for candidate in candidates for family in candidate.families}
