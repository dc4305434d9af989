"""Compares a sweep's variants. Pairs are cells of one table and seed that both succeeded."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

_TIE = 1e-9  # relative


@dataclass(frozen=True)
class Estimate:
    """A mean, the half-width of its 95% t interval, and the two-sided p of its being 0."""

    mean: float
    margin: float
    p: float


def estimate(sample: ArrayLike) -> Estimate:
    """NaN for whatever the sample is too small to tell."""
    values = np.asarray(sample, dtype=float)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan, math.nan, math.nan)
    mean, freedom = float(values.mean()), len(values) - 1
    spread = float(values.std(ddof=1)) / math.sqrt(len(values))
    if spread <= _TIE * abs(mean):
        # One row more right on each of two seeds has no spread, and is still no certainty.
        return Estimate(mean, 0.0, 1.0 if mean == 0 else math.nan)
    margin = float(stdtrit(freedom, 0.975)) * spread
    return Estimate(mean, margin, 2 * float(stdtr(freedom, -abs(mean) / spread)))


def holm(p_values: ArrayLike) -> np.ndarray:
    """Adjusted p-values. A NaN is a test that was not made.

    >>> holm([0.01, 0.04, 0.03]).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    adjusted = np.array(p_values, dtype=float)
    order = np.argsort(adjusted)[: np.isfinite(adjusted).sum()]
    steps = adjusted[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(steps), 1)
    return adjusted


def by_table(results: pd.DataFrame) -> pd.DataFrame:
    """For each table and variant: its score over the seeds, and how it fares against the first."""
    reference = results.variant.iloc[0]
    rows = []
    for problem, cells in results.groupby("problem", sort=False):
        good = cells[cells.status == "ok"].astype({"score": float, "error": float})
        base = good[good.variant == reference]
        for variant, runs in cells.groupby("variant", sort=False):
            own = good[good.variant == variant]
            pairs = own.merge(base, on="seed", suffixes=("", "_base"))
            score, saved = estimate(own.score), estimate(pairs.error_base - pairs.error)
            errors = pairs.error.mean(), pairs.error_base.mean()
            scale = abs(pairs.score_base.mean())
            rows.append(
                {
                    "problem": problem,
                    "variant": variant,
                    "metric": next(iter(cells.metric.dropna()), ""),
                    "runs": len(runs),
                    "succeeded": len(own),
                    "score": score.mean,
                    "margin": score.margin,
                    "error": own.error.mean(),
                    "outcome": 0 if abs(saved.mean) <= _TIE * scale else np.sign(saved.mean),
                    "gain": saved.mean / scale if scale else math.nan,
                    "ratio": errors[0] / errors[1] if min(errors) > 0 else math.nan,
                    "p": math.nan if variant == reference else saved.p,
                }
            )
    frame = pd.DataFrame(rows)
    return frame.assign(p=holm(frame.p))


def overall(results: pd.DataFrame, tables: pd.DataFrame) -> pd.DataFrame:
    """For each variant, over the rows of `by_table`. The unit of the test is the table."""
    ranks, complete = _ranks(results), tables[tables.succeeded == tables.runs]
    least = complete.groupby("problem").error.transform("min")
    best = complete[complete.error - least <= _TIE * least.abs()]
    reference, rows = results.variant.iloc[0], []
    for variant, runs in results.groupby("variant", sort=False):
        own = tables[tables.variant == variant]
        ratio = estimate(np.log(own.ratio.dropna()))
        rows.append(
            {
                "variant": variant,
                "rank": ranks.get(variant, math.nan),
                "best_on": int((best.variant == variant).sum()),
                "wins": int((own.outcome > 0).sum()),
                "ties": int((own.outcome == 0).sum()),
                "losses": int((own.outcome < 0).sum()),
                "gain": own.gain.mean(),
                "ratio": math.exp(ratio.mean),
                "low": math.exp(ratio.mean - ratio.margin),
                "high": math.exp(ratio.mean + ratio.margin),
                "p": math.nan if variant == reference else ratio.p,
                "over_best": _over_the_best_other(complete, variant),
                "runs": len(runs),
                "succeeded": int((runs.status == "ok").sum()),
                "seconds": runs.seconds.astype(float).mean(),
                "predict_seconds": runs.predict_seconds.astype(float).mean(),
                "tokens": runs.tokens.astype(float).mean(),
                "usd": runs.usd[runs.tokens > 0].astype(float).mean(skipna=False),
                "llm_weight": runs.llm_weight.astype(float).mean(),
            }
        )
    frame = pd.DataFrame(rows)
    return frame.assign(p=holm(frame.p))


def _over_the_best_other(tables: pd.DataFrame, variant: str) -> float:
    """The geometric mean of its error over that of whichever other does best on each table."""
    own, others = (
        tables[rows].groupby("problem").error.min().where(lambda error: error > 0)
        for rows in (tables.variant == variant, tables.variant != variant)
    )
    return math.exp(np.log(own / others).mean())


def _ranks(results: pd.DataFrame) -> pd.Series:
    """Ranked on each table and seed, with failures last; then each table counts once."""
    errors = results.error.astype(float).where(results.status == "ok", np.inf)
    blocks = errors.groupby([results.problem, results.seed])
    ranked = results.assign(rank=blocks.rank())[blocks.transform("min") < np.inf]
    return ranked.groupby(["variant", "problem"])["rank"].mean().groupby("variant").mean()
