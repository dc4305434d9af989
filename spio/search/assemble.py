"""Turns the optimizer's choice into the model, its score and the leaderboard."""

import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd

from spio.core.evidence import Failed
from spio.core.plan import PlanPath
from spio.harness.folds import first_of
from spio.runtime.model import Fit, Member, Model
from spio.search.decision import decision
from spio.search.lab import Lab
from spio.search.members import fitted_folds, predict_seconds
from spio.search.optimizer import Choice, out_of_fold
from spio.search.result import SearchResult


def assemble(lab: Lab, choice: Choice, interrupted: bool) -> SearchResult:
    spare = lab.folds.spare if choice.folds == lab.folds.core else ()
    shared = [k for k in spare if all((p.key, k) in lab.trainer.trained for p in choice.paths)]
    folds = (*choice.folds, *shared)
    judge, oof = lab.judge(folds), out_of_fold(lab, choice, folds)
    factors = decision(judge, oof)
    prefixes: dict[bytes, bytes] = {}

    def fit(path: PlanPath, fold: int) -> Fit:
        stored = lab.trainer.fit(path, fold)
        return Fit(prefixes.setdefault(stored.prefix, stored.prefix), stored.model)

    members, checks, chosen, fitted = [], [], [], fitted_folds(lab, choice)
    for path, weight in zip(choice.paths, choice.weights, strict=True):
        fits = {k: fit(path, k) for k in {choice.folds[0], *fitted[path.key]}}
        recipe = lab.recipe(path)
        member = Member(weight, path.ids, recipe, (fits[choice.folds[0]],), path.generated)
        checks.append(member)
        members.append(replace(member, fits=tuple(fits[k] for k in fitted[path.key])))
        chosen.append({"weight": weight, "plans": path.ids, "path": path.key})
        for plan in path.plans:
            if lab.evidence.status[plan.id] != "kept":
                lab.mark(plan, "kept")
    score = _finite(lab.metric.score(judge.y, oof, judge.weights, factors))
    lab.journal.append("chosen", members=chosen, score=score)
    return SearchResult(
        model=Model(tuple(members), factors),
        paths=choice.paths,
        score=score,
        spread=judge.spread(oof, factors),
        trivial_score=_finite(_trivial_score(lab, folds)),
        oof=oof,
        oof_positions=judge.positions,
        leaderboard=_leaderboard(lab, choice),
        evidence=lab.evidence,
        check_model=Model(tuple(checks), factors),
        check_positions=np.sort(lab.folds.splits[choice.folds[0]][1]),
        predict_seconds=predict_seconds(lab, choice),
        interrupted=interrupted,
    )


def _finite(score: float) -> float:
    return score if math.isfinite(score) else 0.0


def _trivial_score(lab: Lab, folds: tuple[int, ...]) -> float:
    judge, table = lab.judge(folds), lab.table
    if lab.task.kind == "regression":
        guess = np.full(len(judge.y), np.average(table.y, weights=table.weights))
    else:
        totals = np.bincount(table.y, table.weights, len(lab.task.classes))
        guess = np.tile(totals / totals.sum(), (len(judge.y), 1))
    return lab.metric.score(judge.y, guess, judge.weights, decision(judge, guess))


def _leaderboard(lab: Lab, choice: Choice) -> pd.DataFrame:
    """Paths with all the folds come first: a score on fewer is not comparable with theirs."""
    weights = {path.key: weight for path, weight in zip(choice.paths, choice.weights, strict=True)}
    rows = []
    for key, outcome in lab.evidence.outcomes.items():
        score = spread = loss = math.nan
        folds: tuple[int, ...] = ()
        if isinstance(outcome, Failed):
            status = "failed"
        else:
            whole = outcome.losses.keys() >= set(choice.folds)
            first = first_of(max(outcome.losses))
            measured = tuple(sorted(k for k in outcome.losses if first_of(k) == first))
            folds = choice.folds if whole else measured
            judge, predictions = lab.judge(folds), lab.oof(outcome.path, folds)
            factors = decision(judge, predictions) if whole else None
            loss = judge.loss(predictions, factors)
            score = lab.metric.from_loss(loss) if math.isfinite(loss) else math.nan
            spread = judge.spread(predictions, factors) if whole else math.nan
            status = "chosen" if key in weights else "complete" if whole else "dropped"
            status = "rejected" if key in lab.rejected else status
        trained = [lab.trainer.trained[key, k] for k in folds]
        rows.append(
            {
                "path": key,
                **outcome.path.ids,
                "params": json.dumps(_settings(lab, outcome.path)),
                "score": score,
                "spread": spread,
                "folds": len(folds),
                "seconds": round(sum(fit.seconds for fit in trained), 2),
                "weight": weights.get(key, 0.0),
                "status": status,
                "_tier": {"dropped": 1, "rejected": 2, "failed": 3}.get(status, 0),
                "_loss": loss,
            }
        )
    frame = pd.DataFrame(rows).sort_values(["_tier", "_loss"], kind="stable", ignore_index=True)
    frame.insert(0, "rank", frame.index + 1)
    return frame.drop(columns=["_tier", "_loss"])


def _settings(lab: Lab, path: PlanPath) -> dict[str, object]:
    """Less any that the model learnt for each column, which would fill the page."""
    params = lab.recipe(path).params
    return {k: v for k, v in params.items() if k in path.params or not isinstance(v, dict)}
