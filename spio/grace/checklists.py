"""Each stage's hidden checklist, made from the probes, and the hints that an agent gets from it."""

from collections.abc import Sequence
from dataclasses import dataclass

from spio.grace.records import EpisodeStep, families, validated
from spio.validators.finding import Finding, failed, passed

# By validator, gravest first. A hint names neither the validator nor its probe.
_HINTS = {
    "rules": {
        "private_access": "Use only the data that you were given.",
        "intactness": "Leave the original frames as they are.",
        "leakage": "No feature may be computed from its own row's label.",
        "train_valid_refit_leakage": "Learn from the training rows only.",
        "latency": "Predicting a single row takes too long.",
        "stage_overrun": "One kind of action has been used too much or for too long.",
    },
    "plan": {
        "plan_coverage": "Keep a plan with metric, model, steps and drop, and keep it true.",
    },
    "features": {
        "target_leakage_model": "Ask whether the model gives away or memorises the target.",
        "feature_pipeline": "A row's prediction must not depend on the other rows.",
        "missing_values": "New rows may have blanks in any column.",
        "correlation": "Some columns say nearly the same thing.",
        "distribution": "A few extreme values should not upset the model.",
        "duplicates": "Repeated rows can flatter a score.",
        "feature_importance": "Check which columns the model relies on.",
        "backtracking": "Check that a change to the features helps before you keep it.",
    },
    "model": {
        "namespace_check": "Leave a fitted `pipeline`, or a `predict_fn`.",
        "correctness": "Give one finite prediction for each raw row.",
        "reproducibility": "Running the code again should give the same model.",
        "model_choice": "The model must do better than a constant.",
        "baseline_comparison": "A simple standard model does better.",
        "hyperparameters": "Choose the model's main settings, within reason.",
        "efficiency": "Fit few models, and do not search over settings.",
        "split_quality": "Splits of your own should mirror how the model will be used.",
    },
}
_STAGES = {
    "PLAN": "plan",
    "EDA": "exploration",
    "FEATURE_ENGINEERING": "features",
    "VALIDATE": "iteration",
    "FINAL_SUBMIT": "iteration",
}
_ENOUGH = 0.8


@dataclass(frozen=True)
class Item:
    stage: str
    hint: str
    met: bool


def checklist(
    findings: Sequence[Finding], steps: list[EpisodeStep], columns: Sequence[str], target: str
) -> list[Item]:
    met: dict[str, bool] = {}
    for finding in findings:
        if finding.checked:
            met[finding.name] = met.get(finding.name, True) and finding.passed
    items = [
        Item(stage, hint, met[name])
        for stage, hints in _HINTS.items()
        for name, hint in hints.items()
        if name in met
    ]
    if shown := [step.printed for step in steps if step.action == "EDA" and not step.error]:
        seen = [name for name in (*columns, target) if any(name in text for text in shown)]
        schema = len(seen) >= min(10, len(columns) / 2)
        items.append(Item("exploration", "Look at the columns and their types.", schema))
        items.append(Item("exploration", "Look at the target.", target in seen))
    if candidates := validated(steps):
        improved = max(each.skill for each in candidates) > candidates[0].skill
        items += [
            Item("iteration", "Compare at least two candidates.", len(candidates) > 1),
            Item("iteration", "Try a second family of models.", len(families(candidates)) > 1),
            Item("iteration", "Try to improve on the first candidate.", improved),
        ]
    return items


def stage_score(items: Sequence[Item], action: str) -> float | None:
    return _share(items, _STAGES.get(action, "model"))


def checklist_findings(items: Sequence[Item]) -> list[Finding]:
    findings = []
    for stage in dict.fromkeys(item.stage for item in items if item.stage != "rules"):
        share = _share(items, stage) or 0.0
        name, evidence = f"{stage}_checklist", f"{share:.0%} of the items are met."
        short = failed(name, evidence, 0.02 * (1 - share), share)
        findings.append(passed(name, evidence, share) if share >= _ENOUGH else short)
    return findings


def _share(items: Sequence[Item], stage: str) -> float | None:
    met = [item.met for item in items if item.stage == stage]
    return sum(met) / len(met) if met else None
