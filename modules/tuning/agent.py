"""Plans the settings of the models that have done best."""

import textwrap
from collections.abc import Iterator
from typing import Any

from spio.core.evidence import Scored
from spio.core.plan import Path, Plan
from spio.modules.agent import Brief
from spio.modules.model_selection.families import baseline_seconds
from spio.modules.template import literal
from spio.modules.tuning.spaces import VARIANTS, lightgbm_starts, space_of

_LEADERS = 3
_FAR = 0.2  # a share of the loss that tuning will not make up
_MOST_SEARCHES = 3  # of one model; more would fit the validation rows' noise
_BASELINE = '''"""Leaves the model with the settings that its plan gives it."""

SETTINGS = {}
'''


class TuningAgent:
    def baseline(self, brief: Brief, parent: str | None) -> Plan:
        why = "The model's own starting settings, which suit the table's size."
        return Plan("tuning", "defaults", _BASELINE, why, parent, baseline=True)

    def candidates(self, brief: Brief) -> list[Plan]:
        if brief.base is None:
            return []
        options = []
        for rank, scored in _worth_tuning(brief, brief.base):
            parent = scored.path["model_selection"].id
            own = parent == brief.base["model_selection"].id
            plans = brief.evidence.plans_of("tuning")
            done = [plan.name for plan in plans if plan.parent == parent and not plan.baseline]
            for turn, (name, why, parts) in enumerate(_ideas(brief, scored, done), len(done)):
                if own and not turn:  # it is kept hasty to judge features, so it has much to gain
                    wait = 1.75 if _baseline_is_outclassed(brief) else -1.0
                else:  # a search seldom beats the usual settings, and takes long
                    wait = rank / 2 + turn + 3 * (name == "search")
                plan = Plan("tuning", name, _code(why, parts), why, parent, brief.round)
                options.append((wait, plan))
        return [plan for _, plan in sorted(options, key=lambda option: option[0])]


def _worth_tuning(brief: Brief, base: Path) -> Iterator[tuple[int, Scored]]:
    """The best path of each built-in model that may yet matter, and its rank."""
    evidence = brief.evidence
    best: dict[str, Path] = {}
    for path in (*brief.finished, base, *(scored.path for scored in evidence.scored)):
        if path["model_selection"].source == "builtin":
            best.setdefault(path["model_selection"].id, path)
    for rank, path in enumerate(best.values()):
        model = path["model_selection"]
        if model.baseline:
            worth = model == base["model_selection"]
        elif path in brief.finished and rank < _LEADERS:
            worth = True
        else:  # a variant differs so much that it may win where its family lost
            near = evidence.gains.get(model.id, -1.0) > -_FAR
            worth = near and model.name in VARIANTS and path.prefix_key == base.prefix_key
        if worth and (scored := brief.scored(path)):
            yield min(rank, _LEADERS), scored


def _baseline_is_outclassed(brief: Brief) -> bool:
    gains = brief.evidence.gains
    return any(gains.get(plan.id, 0) > _FAR for plan in brief.evidence.plans_of("model_selection"))


def _ideas(brief: Brief, scored: Scored, done: list[str]) -> Iterator[tuple[str, str, dict]]:
    family, best = scored.path["model_selection"].name, dict(scored.path.params)
    searches, space = done.count("search"), space_of(family, brief.rows)
    known = {name: best[name] for name in space if name in best}
    if family == "lightgbm":
        yield from _boosting(brief, scored, done, known)
        return
    tuned = any(not plan.baseline for plan in brief.evidence.plans_of("tuning"))
    spoken_for = 0 if tuned else 0.28 * brief.pace  # by the baseline's tuning
    variants = VARIANTS.get(family, [])
    if brief.finished and brief.finished[0]["model_selection"].name in ("kernel", "network"):
        variants = sorted(variants, key=lambda variant: not variant[1].get("smooth"))
    for name, settings, reason in variants:
        if name not in done and 1.5 * scored.seconds < brief.affordable - spoken_for:
            yield (
                name,
                f"The {family} model is in the running, and {reason}.",
                {"SETTINGS": settings},
            )
    cheap = 12 * scored.seconds < min(brief.affordable, 0.5 * brief.pace)
    if space and cheap and searches < 1:
        why = f"The {family} model is among the best, and quick enough for Optuna to search."
        trial = {"learning_rate": 0.1} if family == "xgboost" else {}
        yield "search", why, {"SPACE": space, "TRIAL": trial, "TRIALS": 12}


def _boosting(brief: Brief, scored: Scored, done: list[str], known: dict) -> Iterator[tuple]:
    patient: dict[str, Any] = {"learning_rate": 0.025, "most_rounds": 2500, "max_bin": 255}
    patient["work"] = round(0.12 * brief.pace, 2)
    distance = scored.learnt.get("distance", 10.0)
    quick = baseline_seconds(brief, distance)
    slow = min(patient["work"], 4 * quick if distance < 40 else patient["work"])
    if slow > brief.affordable and done:
        return
    if done and "other_cuts" not in done:
        random = not known.get("extra_trees", False)
        why = f"Trees that cut at {'random' if random else 'the best'} points err differently."
        shape = known or {"feature_fraction": 0.9, "min_data_in_leaf": 5}
        yield "other_cuts", why, {"SETTINGS": patient | shape | {"extra_trees": random}}
    searches = done.count("search")
    each = quick * (brief.first_folds + 1.5) / brief.folds  # a trial's share of a fold's seconds
    batches = int(0.14 * brief.pace / each / 4)
    trials = 4 * (min(8 * searches, max(batches, 1)) if searches else int(bool(batches or done)))
    if trials and searches < _MOST_SEARCHES and trials * each + slow < brief.affordable:
        why = (
            f"Optuna tries {trials} shapes of tree, beginning at the best so far,"
            if searches
            else "Four usual shapes of tree are tried"
        ) + " at a quick learning rate; the winner is fitted at a slow rate."
        hasty = {"learning_rate": 0.1, "work": round(0.03 * brief.pace, 2), "max_bin": 127}
        starts = ([known] if known else []) if searches else lightgbm_starts(brief.rows)
        space = space_of("lightgbm", brief.rows)
        parts = {"SETTINGS": patient, "SPACE": space, "STARTS": starts, "TRIAL": hasty}
        yield "search", why, parts | {"TRIALS": trials}
    elif not done:
        why = "Smaller steps and more of them nearly always help boosted trees."
        if brief.rows < 10_000:  # the baseline's trees are small to be quick
            patient |= lightgbm_starts(brief.rows)[0]
        elif min(scored.losses) >= 0:  # a distance learnt on a subsample would fall short
            patient["distance"] = distance
        yield "patient", why, {"SETTINGS": patient}


def _code(why: str, parts: dict[str, Any]) -> str:
    assignments = [literal(name, value) for name, value in parts.items() if value]
    return "\n".join([textwrap.fill(f'"""{why}"""', 100), "", *assignments, ""])
