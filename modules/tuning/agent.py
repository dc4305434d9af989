"""Plans the settings of the models that have done best."""

import textwrap
from collections.abc import Iterator
from typing import Any

from spio.core.evidence import Scored
from spio.core.plan import Path, Plan
from spio.modules.agent import Brief
from spio.modules.template import literal
from spio.modules.tuning.spaces import VARIANTS, lightgbm_starts, space_of

_LEADERS = 3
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
        leaders: dict[str, Path] = {}  # each model plan's best path
        for path in brief.finished:
            if path["model_selection"].source == "builtin":
                leaders.setdefault(path["model_selection"].id, path)
        options = []
        # The baseline is kept hasty to judge features, so it always has much to gain.
        leaders.setdefault(brief.base["model_selection"].id, brief.base)
        for rank, (parent, path) in enumerate(leaders.items()):
            own = parent == brief.base["model_selection"].id
            stale = path["model_selection"].baseline and not own
            if stale or (rank >= _LEADERS and not own) or not (scored := brief.scored(path)):
                continue
            done = [plan for plan in brief.evidence.plans_of("tuning") if plan.parent == parent]
            done = [plan for plan in done if not plan.baseline]
            fresh = [
                plan
                for name, why, parts in _ideas(brief, scored, [plan.name for plan in done])
                if (plan := Plan("tuning", name, _code(why, parts), why, parent, brief.round))
            ]
            for place, plan in enumerate(fresh):
                turn = len(done) + place
                options.append((-1 if own and not turn else rank / 2 + turn, plan))
        return [plan for _, plan in sorted(options, key=lambda option: option[0])]


def _ideas(brief: Brief, scored: Scored, done: list[str]) -> Iterator[tuple[str, str, dict]]:
    family, best = scored.path["model_selection"].name, dict(scored.path.params)
    searches, space = done.count("search"), space_of(family, brief.rows)
    known = {name: best[name] for name in space if name in best}
    if family == "lightgbm":
        yield from _boosting(brief, scored, done, known)
        return
    for name, settings, reason in VARIANTS.get(family, ()):
        if name not in done and scored.seconds < brief.affordable:
            yield (
                name,
                f"The {family} model is among the best, and {reason}.",
                {"SETTINGS": settings},
            )
    cheap = 12 * scored.seconds < min(brief.affordable, 0.5 * brief.pace)
    if space and cheap and searches < 1:
        why = f"The {family} model is among the best, and quick enough for Optuna to search."
        trial = {"learning_rate": 0.1} if family == "xgboost" else {}
        yield "search", why, {"SPACE": space, "TRIAL": trial, "TRIALS": 12}


def _boosting(brief: Brief, scored: Scored, done: list[str], known: dict) -> Iterator[tuple]:
    work = round(0.17 * brief.pace, 2)
    patient = {"learning_rate": 0.025, "work": work, "most_rounds": 2500, "max_bin": 255}
    if brief.affordable < 1.5 * work:
        patient["work"] = round(max(0.05, brief.affordable / 2.5), 2)
    searches = done.count("search")
    if searches < _MOST_SEARCHES and brief.affordable > 0.3 * brief.pace and brief.rows < 100_000:
        trials = (8 if brief.pace >= 6 else 4) * (searches + 1) * (2 if brief.rows < 2500 else 1)
        why = (
            f"Optuna tries {trials} shapes of tree at a quick learning rate, "
            f"{'beginning at the best so far' if searches else 'beginning at four usual ones'}; "
            "the winner is fitted at a slow rate."
        )
        quick = {"learning_rate": 0.1, "work": round(0.03 * brief.pace, 2), "max_bin": 127}
        starts = ([known] if known else []) if searches else lightgbm_starts(brief.rows)
        space = space_of("lightgbm", brief.rows)
        parts = {"SETTINGS": patient, "SPACE": space, "STARTS": starts, "TRIAL": quick}
        yield "search", why, parts | {"TRIALS": trials}
    elif not done:
        why = "Smaller steps and more of them nearly always help boosted trees."
        yield "patient", why, {"SETTINGS": patient | {"bagging_fraction": 0.8}}
    if done and "other_cuts" not in done:
        random = not known.get("extra_trees", False)
        why = f"Trees that cut at {'random' if random else 'the best'} points err differently."
        yield "other_cuts", why, {"SETTINGS": patient | known | {"extra_trees": random}}


def _code(why: str, parts: dict[str, Any]) -> str:
    assignments = [literal(name, value) for name, value in parts.items() if value]
    return "\n".join([textwrap.fill(f'"""{why}"""', 100), "", *assignments, ""])
