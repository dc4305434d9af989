"""Every path that was measured, best first."""

import json
import math

import pandas as pd

from spio.core.evidence import Scored
from spio.harness.evaluator import Evaluator
from spio.harness.folds import same_kind
from spio.search.optimizer import Choice

_WITH_SPREAD = 30  # paths; a spread takes twenty scores


def leaderboard(evaluator: Evaluator, choice: Choice) -> pd.DataFrame:
    """Paths with all the folds come first: a score on fewer is not comparable with theirs."""
    trainer, evidence = evaluator.trainer, evaluator.evidence
    weights = {path.key: weight for path, weight in zip(choice.paths, choice.weights, strict=True)}
    rows, leaders = [], {path.key for path in (*choice.paths, *evidence.finished[:_WITH_SPREAD])}
    for key, outcome in evidence.outcomes.items():
        path, status, folds = outcome.path, "failed", tuple[int, ...]()
        score = spread = loss = math.nan
        if isinstance(outcome, Scored):
            whole = outcome.losses.keys() >= set(choice.folds)
            folds = choice.folds if whole else same_kind(outcome.losses)
            scorer, predictions = evaluator.scorer(folds), evaluator.oof(path, folds)
            loss = evaluator.loss(path, folds) if whole else scorer.loss(predictions)
            score = trainer.metric.from_loss(loss) if math.isfinite(loss) else math.nan
            if whole and (key in leaders or choice.folds != trainer.folds.core):
                spread = scorer.spread(predictions, scorer.class_factors(predictions))
            status = "chosen" if key in weights else "complete" if whole else "dropped"
            status = "rejected" if key in evidence.rejected else status
        rows.append(
            {
                "path": key,
                **path.ids,
                "params": json.dumps(trainer.recipe(path).params),
                "score": score,
                "spread": spread,
                "folds": len(folds),
                "seconds": round(trainer.costs.paid(path, folds), 2),
                "weight": weights.get(key, 0.0),
                "status": status,
                "_tier": {"dropped": 1, "rejected": 2, "failed": 3}.get(status, 0),
                "_loss": loss,
            }
        )
    frame = pd.DataFrame(rows).sort_values(["_tier", "_loss"], kind="stable", ignore_index=True)
    frame.insert(0, "rank", frame.index + 1)
    return frame.drop(columns=["_tier", "_loss"])
