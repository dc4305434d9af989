"""What a validator says."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

CriticalError = Literal["target_leakage", "refit_leakage", "private_access", "tampering"]
CRITICAL_ERRORS: tuple[CriticalError, ...] = get_args(CriticalError)

# Failing one of these fails an audit, or keeps a path out of the model.
BLOCKING = frozenset(
    {
        "execution",
        "namespace_check",
        "private_access",
        "leakage",
        "train_valid_refit_leakage",
        "target_leakage_model",
        "feature_pipeline",
        "reproducibility",
        "correctness",
        "model_choice",
    }
)


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool
    evidence: str
    critical: bool
    score: float | None  # 0 to 1; None if nothing was checked
    penalty: float = 0.0
    error: CriticalError | None = None  # sets the reward to 0

    @property
    def checked(self) -> bool:
        return self.score is not None

    @property
    def blocks(self) -> bool:
        return self.critical and not self.passed

    def to_json(self) -> dict[str, Any]:
        keys = ("name", "passed", "critical", "checked", "evidence", "score", "penalty")
        return {key: getattr(self, key) for key in keys}


def passed(name: str, evidence: str, score: float = 1.0) -> Finding:
    return Finding(name, True, evidence, name in BLOCKING, score)


def failed(
    name: str,
    evidence: str,
    penalty: float,
    score: float | None = None,
    error: CriticalError | None = None,
    critical: bool | None = None,
) -> Finding:
    if critical is None:
        critical = name in BLOCKING or error is not None
    if score is None:
        score = 0.0 if critical else 1 - penalty
    return Finding(name, False, evidence, critical, score, penalty, error)


def not_checked(name: str, why: str) -> Finding:
    """The probe could not finish. That is no pass."""
    return Finding(name, False, f"Not checked: {why}", name in BLOCKING, None)


def not_applicable(name: str, why: str) -> Finding:
    return Finding(name, True, f"Does not apply: {why}", name in BLOCKING, None)
