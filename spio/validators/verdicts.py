"""The findings that the gate and a full examination share. A `problem` of None is a pass."""

from spio.validators.finding import Finding, failed, passed


def leakage(problem: str | None) -> Finding:
    if problem:
        return failed("leakage", problem, 0.50, error="target_leakage")
    return passed("leakage", "With random labels, no feature follows its own row's label.")


def feature_pipeline(problem: str | None) -> Finding:
    if problem:
        advice = "Learn every statistic, level and column list in fit, and only apply it later."
        return failed("feature_pipeline", f"{problem} {advice}", 0.12)
    return passed("feature_pipeline", "Rows get the same output alone, reordered and in a batch.")


def reproducibility(change: str | None) -> Finding:
    if change:
        advice = "Seed whatever is random, and do not rely on hash() or the order of a set."
        return failed("reproducibility", f"A second fit gives {change}. {advice}", 0.08)
    return passed("reproducibility", "Two fits in separate processes agree.")


def correctness(problem: str | None) -> Finding:
    if problem:
        return failed("correctness", problem, 0.20)
    return passed("correctness", "There is one finite, well-formed prediction for each row.")


def model_eval(skill: float) -> Finding:
    if skill < -0.08:
        evidence = f"The held-out error is {-skill:.0%} above that of a constant."
        return failed("model_eval", evidence, 0.04, score=max(0.0, 0.45 + skill))
    evidence = f"It removes {skill:.0%} of a constant's held-out error."
    return passed("model_eval", evidence, score=min(1.0, 0.5 + skill))
