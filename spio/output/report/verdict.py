"""The report's opening: how good the model is, and how far to trust that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from spio.harness.metrics import METRICS
from spio.output.report.history import Tried
from spio.output.report.wording import figure, known
from spio.runtime.phrases import counted

_FEW_ROWS = 500
_WORTH_SAYING = 0.01


@dataclass(frozen=True)
class Verdict:
    tone: str  # "good", "weak" or "bad"
    headline: str
    trivial: str  # what the trivial baseline is


def comparison(summary: Mapping[str, Any]) -> Verdict:
    trivial = "the mean" if summary["task"] == "regression" else "the class shares"
    metric = METRICS.get(summary["metric"])
    if metric is not None and metric.needs_labels:
        trivial = "one class"
    return Verdict(*_headline(summary), f"always predicting {trivial}")


def trust(summary: Mapping[str, Any], data: Mapping[str, Any], scored_rows: int) -> list[str]:
    """`data` holds the run's `data.*` settings."""
    return [_method(summary, data, scored_rows), *_noise(summary, scored_rows), _bias(summary)]


def left_undone(
    summary: Mapping[str, Any], plans: Iterable[Tried], measured: set[str]
) -> list[str]:
    """What time ran out for. `measured` has the titles of plans that got all their folds."""
    if summary.get("converged"):
        return [f"The search ended early, since {summary['converged']}."]
    plans, sentences = list(plans), []
    for plan in plans:
        if (
            plan.status == "kept"
            and (plan.gain or 0) >= _WORTH_SAYING
            and plan.title not in measured
        ):
            sentences.append(
                f"The plan “{plan.title}” gained {plan.gain:.0%} on the first folds, but time ran "
                "out before it could be measured on all, so it is not in the model."
            )
    if skipped := sum(plan.status == "skipped" for plan in plans):
        sentences.append(f"Time ran out before {counted(skipped, 'plan')} could be measured.")
    return [*sentences, "A larger budget.seconds may give a better model."] if sentences else []


def _headline(summary: Mapping[str, Any]) -> tuple[str, str]:
    score, trivial = summary["score"], summary["trivial_score"]
    if not (known(score) and known(trivial)):
        return "weak", "The score cannot be compared with a trivial baseline on these rows."
    lead = score - trivial if summary["higher_is_better"] else trivial - score
    if lead <= 0:
        return "bad", "The model is no better than a constant."
    if known(summary["spread"]) and lead < 2 * summary["spread"]:
        return "weak", "The model may be no better than a constant: its lead could be chance."
    if summary["metric"] not in METRICS:  # nobody has said what a perfect score is
        return "good", f"The model beats a trivial baseline by {figure(lead, 3)}."
    share = lead / (1 - trivial if summary["higher_is_better"] else trivial)
    amount = "over 99%" if 0.99 < share < 1 else f"{share:.0%}"
    return (
        "good",
        f"The model closes {amount} of the gap between a trivial baseline and perfection.",
    )


def _method(summary: Mapping[str, Any], data: Mapping[str, Any], scored_rows: int) -> str:
    rows = counted(scored_rows, "row")
    if scored_rows < summary["rows"]:
        rows = f"{scored_rows:,} of the {summary['rows']:,} rows"
    text = f"The score is from {rows}, each predicted by models that had not trained on it."
    if data.get("time"):
        text += f" Later rows were predicted from earlier ones, by “{data['time']}”."
    if data.get("group"):
        text += f" No value of “{data['group']}” was on both sides of a split."
    if not (data.get("time") or data.get("group")):
        text += " Rows were split at random, so it holds for new rows that resemble these."
    if data.get("weight"):
        text += f" Rows count by “{data['weight']}”."
    return text


def _noise(summary: Mapping[str, Any], scored_rows: int) -> list[str]:
    score, spread = summary["score"], summary["spread"]
    if not (known(score) and known(spread) and spread > 0):
        return []
    low, high = score - 2 * spread, score + 2 * spread
    if summary["metric"] in METRICS:
        low = low if summary["metric"] == "r2" else max(low, 0.0)
        high = min(high, 1.0) if summary["higher_is_better"] else high
    text = (
        f"Allowing two standard errors for chance, it is between {figure(low)} and {figure(high)}."
    )
    return [text + (" With so few rows, that range is rough." if scored_rows < _FEW_ROWS else "")]


def _bias(summary: Mapping[str, Any]) -> str:
    text = "The same rows chose the model, so the score leans optimistic. "
    if known(summary.get("holdout_score")):
        return text + "The holdout score does not: its rows were sealed until the search had ended."
    return text + "For a figure free of that, fit with data.holdout=0.2, or run spio evaluate."
