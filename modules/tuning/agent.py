"""Plans the settings of the models that have done best."""

import textwrap
from collections.abc import Iterator
from typing import Any

from spio.core.evidence import Scored
from spio.core.plan import Plan, PlanPath
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.model_selection.families import (
    VARIANTS,
    baseline_seconds,
    lightgbm_starts,
    space_of,
)
from spio.modules.template import literal

# The numbers here were set by hand on the tables of docs/benchmarks.md, and not measured singly.
_LEADERS = 3
_FAR = 0.2  # a share of the loss that tuning will not make up
_MOST_SEARCHES = 3  # of one model; more would fit the validation rows' noise
_BASELINE = '''"""Leaves the model with the settings that its plan gives it."""

SETTINGS = {}
'''


class TuningAgent(BuiltinAgent):
    @staticmethod
    def baseline(context: Context) -> Plan:
        why = "The model's own starting settings, which suit the table's size."
        return Plan("tuning", "defaults", _BASELINE, why, baseline=True)

    def candidates(self, context: Context) -> list[Plan]:
        options = []
        for rank, scored in _worth_tuning(context, context.base):
            parent = scored.path["model_selection"]
            own = parent == context.base["model_selection"]
            plans = context.evidence.plans_of("tuning")
            done = [plan.name for plan in plans if plan.parent == parent and not plan.baseline]
            for turn, (name, why, parts) in enumerate(_ideas(context, scored, done), len(done)):
                if own and not turn:  # it is kept hasty to judge features, so it has much to gain
                    wait = 1.75 if _baseline_is_outclassed(context) else -1.0
                else:  # a search seldom beats the usual settings, and takes long
                    wait = rank / 2 + turn + 3 * (name == "search")
                plan = Plan("tuning", name, _code(why, parts), why, parent, context.round)
                options.append((wait, plan))
        return [plan for _, plan in sorted(options, key=lambda option: option[0])]


def _worth_tuning(context: Context, base: PlanPath) -> Iterator[tuple[int, Scored]]:
    """The best path of each built-in model that may yet matter, and its rank."""
    evidence = context.evidence
    best: dict[str, PlanPath] = {}
    finished = evidence.finished
    for path in (*finished, base, *(scored.path for scored in evidence.scored)):
        if path["model_selection"].source == "builtin":
            best.setdefault(path["model_selection"].id, path)
    for rank, path in enumerate(best.values()):
        model = path["model_selection"]
        if model.baseline:
            worth = model == base["model_selection"]
        elif path in finished and rank < _LEADERS:
            worth = True
        else:  # a variant differs so much that it may win where its family lost
            near = evidence.gains.get(model.id, -1.0) > -_FAR
            worth = near and model.name in VARIANTS and path.prefix_key == base.prefix_key
        if worth and (scored := evidence.score_of(path)):
            yield min(rank, _LEADERS), scored


def _baseline_is_outclassed(context: Context) -> bool:
    gains = context.evidence.gains
    return any(
        gains.get(plan.id, 0) > _FAR for plan in context.evidence.plans_of("model_selection")
    )


def _ideas(context: Context, scored: Scored, done: list[str]) -> Iterator[tuple[str, str, dict]]:
    family, best = scored.path["model_selection"].name, dict(scored.path.params)
    searches, space = done.count("search"), space_of(family, context.rows)
    known = {name: best[name] for name in space if name in best}
    if family == "lightgbm":
        yield from _boosting(context, scored, done, known)
        return
    time, finished = context.time, context.evidence.finished
    variants = VARIANTS.get(family, [])
    if finished and finished[0]["model_selection"].name in (
        "gaussian_process",
        "mlp",
    ):
        variants = sorted(variants, key=lambda variant: not variant[1].get("smooth"))
    for name, settings, reason in variants:
        if name not in done and 1.5 * scored.seconds < time.for_variants:
            yield (
                name,
                f"The {family} model is in the running, and {reason}.",
                {"SETTINGS": settings},
            )
    cheap = 12 * scored.seconds < min(time.left, time.other_search)
    if space and cheap and searches < 1:
        why = f"The {family} model is among the best, and quick enough for Optuna to search."
        trial = {"learning_rate": 0.1} if family == "xgboost" else {}
        yield "search", why, {"SPACE": space, "TRIAL": trial, "TRIALS": 12}


def _boosting(context: Context, scored: Scored, done: list[str], known: dict) -> Iterator[tuple]:
    patient: dict[str, Any] = {"learning_rate": 0.025, "most_rounds": 2500, "max_bin": 255}
    patient["fit_seconds"] = round(context.time.patient_fit, 2)
    rounds_times_rate = scored.learnt.get("rounds_times_rate", 10.0)
    quick = baseline_seconds(context, rounds_times_rate)
    slow = min(
        patient["fit_seconds"], 4 * quick if rounds_times_rate < 40 else patient["fit_seconds"]
    )
    if slow > context.time.left and done:
        return
    if done and "other_cuts" not in done:
        random = not known.get("extra_trees", False)
        why = f"Trees that cut at {'random' if random else 'the best'} points err differently."
        shape = known or {"feature_fraction": 0.9, "min_data_in_leaf": 5}
        yield "other_cuts", why, {"SETTINGS": patient | shape | {"extra_trees": random}}
    searches = done.count("search")
    each = (
        quick * (context.first_folds + 1.5) / context.folds
    )  # a trial's share of a fold's seconds
    batches = int(context.time.boosting_search / each / 4)
    trials = 4 * (min(8 * searches, max(batches, 1)) if searches else int(bool(batches or done)))
    if trials and searches < _MOST_SEARCHES and trials * each + slow < context.time.left:
        why = (
            f"Optuna tries {trials} shapes of tree, beginning at the best so far,"
            if searches
            else "Four usual shapes of tree are tried"
        ) + " at a quick learning rate; the winner is fitted at a slow rate."
        hasty = {"learning_rate": 0.1, "fit_seconds": round(context.time.trial, 2), "max_bin": 127}
        starts = ([known] if known else []) if searches else lightgbm_starts(context.rows)
        space = space_of("lightgbm", context.rows)
        parts = {"SETTINGS": patient, "SPACE": space, "STARTS": starts, "TRIAL": hasty}
        yield "search", why, parts | {"TRIALS": trials}
    elif not done:
        why = "Smaller steps and more of them nearly always help boosted trees."
        if context.rows < 10_000:  # the baseline's trees are small to be quick
            patient |= lightgbm_starts(context.rows)[0]
        elif min(scored.losses) >= 0:  # a rounds_times_rate learnt on a subsample would fall short
            patient["rounds_times_rate"] = rounds_times_rate
        yield "patient", why, {"SETTINGS": patient}


def _code(why: str, parts: dict[str, Any]) -> str:
    assignments = [literal(name, value) for name, value in parts.items() if value]
    return "\n".join([textwrap.fill(f'"""{why}"""', 100), "", *assignments, ""])
