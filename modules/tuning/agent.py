"""Plans the settings of the models that have done best."""

import textwrap
from typing import Any

from spio.core.evidence import Scored
from spio.core.plan import Plan
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.model_selection.families import baseline_seconds, space_of
from spio.modules.template import literal
from spio.modules.tuning.portfolio import starts_of

# The numbers here were set by hand on the tables of docs/benchmarks.md, and not measured singly.
_FAR = 0.2  # a share of the loss that tuning will not make up
_CANDIDATES = ("search", "patient", "portfolio")
_BASELINE = '''"""Leaves the model with the settings that its plan gives it."""

SETTINGS = {}
'''
DEFAULTS = Plan(
    "tuning",
    "defaults",
    _BASELINE,
    "The model's own starting settings, which suit the table's size.",
    baseline=True,
)


class TuningAgent(BuiltinAgent):
    @staticmethod
    def baseline(context: Context) -> Plan:
        return DEFAULTS

    def candidates(self, context: Context) -> list[Plan]:
        """One for each model. The baseline is kept hasty to judge features, so it gains most."""
        tuned = {p.parent for p in context.evidence.plans_of("tuning") if p.name in _CANDIDATES}
        options = []
        for rank, scored in enumerate(_worth_tuning(context)):
            model = scored.path["model_selection"]
            idea = _boosting if model.name == "lightgbm" else _from_portfolio
            hopeless = model.baseline and _baseline_is_outclassed(context)  # left to its study
            if model not in tuned and not hopeless and (plan := idea(context, scored)):
                options.append((-1 if model.baseline else rank, plan))
        return [plan for _, plan in sorted(options, key=lambda option: option[0])]

    def studies(self, context: Context) -> list[Plan]:
        plans = []
        for scored in _worth_tuning(context) if self._count else ():
            family = scored.path["model_selection"].name
            why = f"Optuna searches the {family} model's settings, beginning with the portfolio."
            if space := space_of(family, context.rows):
                settings = _patient(context) if family == "lightgbm" else {}
                starts = starts_of(family, context.rows)
                parts = {"SETTINGS": settings, "SPACE": space, "STARTS": starts}
                plans.append(_plan("study", why, scored, parts, context.round))
        return self._reviewed(plans)


def _worth_tuning(context: Context) -> list[Scored]:
    """The best path of each built-in family that may yet matter, the best first."""
    evidence, base = context.evidence, context.base
    best: dict[str, Scored] = {}
    finished = map(evidence.score_of, evidence.finished)
    for scored in filter(None, (*finished, *reversed(evidence.scored))):
        model = scored.path["model_selection"]
        if model.baseline:
            worth = model == base["model_selection"]
        else:
            worth = model.source == "builtin" and evidence.gains.get(model.id, -1.0) > -_FAR
        if worth and scored.path.key not in evidence.rejected:
            best.setdefault(model.name, scored)
    return list(best.values())


def _baseline_is_outclassed(context: Context) -> bool:
    gains = context.evidence.gains
    return any(
        gains.get(plan.id, 0) > _FAR for plan in context.evidence.plans_of("model_selection")
    )


def _from_portfolio(context: Context, scored: Scored) -> Plan | None:
    family = scored.path["model_selection"].name
    starts = starts_of(family, context.rows)
    if not starts or 1.5 * scored.seconds * context.time.speed >= context.time.for_variants:
        return None
    why = f"The {family} model is in the running, and these settings did well on other tables."
    return _plan("portfolio", why, scored, {"SETTINGS": starts[0]}, context.round)


def _patient(context: Context) -> dict[str, Any]:
    seconds = round(context.time.patient_fit, 2)
    return {"learning_rate": 0.025, "most_rounds": 2500, "max_bin": 255, "fit_seconds": seconds}


def _boosting(context: Context, scored: Scored) -> Plan:
    patient, starts = _patient(context), starts_of("lightgbm", context.rows)[:4]
    rounds_times_rate = scored.learnt.get("rounds_times_rate", 10.0)
    quick, slow = baseline_seconds(context, rounds_times_rate), patient["fit_seconds"]
    slow = min(slow, 4 * quick) if rounds_times_rate < 40 else slow
    trials = len(starts) * quick * (context.first_folds + 1.5) / context.folds
    if trials < min(context.time.boosting_search, context.time.left - slow):
        why = (
            "Four shapes of tree from the portfolio are tried at a quick learning rate; the "
            "winner is fitted at a slow rate."
        )
        hasty = {"learning_rate": 0.1, "fit_seconds": round(context.time.trial, 2), "max_bin": 127}
        space = space_of("lightgbm", context.rows)
        parts = {"SETTINGS": patient, "SPACE": space, "STARTS": starts, "TRIAL": hasty}
        return _plan("search", why, scored, parts | {"TRIALS": len(starts)}, context.round)
    if context.rows < 10_000:  # the baseline's trees are small to be quick
        patient |= starts[0]
    elif min(scored.losses) >= 0:  # a rounds_times_rate learnt on a subsample would fall short
        patient["rounds_times_rate"] = rounds_times_rate
    why = "Smaller steps and more of them nearly always help boosted trees."
    return _plan("patient", why, scored, {"SETTINGS": patient}, context.round)


def _plan(name: str, why: str, scored: Scored, parts: dict[str, Any], round: int) -> Plan:
    assignments = [literal(name, value) for name, value in parts.items() if value]
    code = "\n".join([textwrap.fill(f'"""{why}"""', 100), "", *assignments, ""])
    return Plan("tuning", name, code, why, scored.path["model_selection"], round)
