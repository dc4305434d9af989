"""SPIO-S and SPIO-E: which paths make the model, and with what weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spio.core.plan import PlanPath
from spio.ensembles.greedy import greedy
from spio.ensembles.top_k import top_k
from spio.ensembles.vote import combine
from spio.harness.folds import first_of
from spio.harness.scorer import Scorer
from spio.search.lab import Lab

_MOST_CANDIDATES = 24
_CROSS_FITS = 4


@dataclass(frozen=True)
class Choice:
    paths: tuple[PlanPath, ...]  # heaviest first
    weights: tuple[float, ...]
    candidates: tuple[PlanPath, ...]
    folds: tuple[int, ...]  # that all the candidates have


def ranked(lab: Lab) -> tuple[list[PlanPath], tuple[int, ...]]:
    """The paths that can be compared, best first by the metric, and the folds that they share.

    If time ran out before any had all the core folds, those that got furthest.
    """
    paths, folds = lab.finished(), lab.folds.core
    if not paths:
        scored = [s for s in lab.evidence.scored if s.path.key not in lab.rejected]
        covers = [
            tuple(sorted(k for k in s.losses if first_of(k) == first_of(max(s.losses))))
            for s in scored
        ]
        folds = max(covers, key=lambda cover: (cover[0] >= 0, len(cover)), default=())
        paths = [s.path for s in scored if s.losses.keys() >= set(folds)]
    return sorted(paths, key=lambda path: lab.loss(path, folds)), folds


def within_noise(lab: Lab, paths: Sequence[PlanPath], folds: Sequence[int]) -> list[PlanPath]:
    """The best of ranked `paths`, and those that it does not beat by a standard error."""
    judge, best = lab.judge(folds), lab.oof(paths[0], folds)
    gains = [judge.gain(lab.oof(path, folds), best) for path in paths]
    return [path for path, gain in zip(paths, gains, strict=True) if gain.mean >= -gain.noise]


def choose(
    lab: Lab, paths: Sequence[PlanPath], folds: tuple[int, ...], as_ranked: bool = False
) -> Choice:
    """Choose among `paths`, which come best first. `as_ranked` passes over no near-duplicate."""
    settings, judge = lab.settings.optimizer, lab.judge(folds)
    if settings.name == "s":
        path = paths[min(settings.rank, len(paths)) - 1]
        return Choice((path,), (1.0,), (path,), folds)
    if as_ranked and settings.k != "auto":
        paths = paths[: int(settings.k)]
    paths = _varied(paths) if settings.k == "auto" else paths
    essences = np.array([judge.essence(lab.oof(path, folds)) for path in paths])
    if settings.k == "auto":
        weights = greedy(essences, judge.smooth, _row_weights(judge), lab.settings.seed)
    else:
        weights = top_k(essences, int(settings.k))
    order = [i for i in np.argsort(-weights, kind="stable") if weights[i] > 0]
    members = tuple(paths[i] for i in order)
    return Choice(members, tuple(weights[order].tolist()), tuple(paths), folds)


def out_of_fold(lab: Lab, choice: Choice, folds: tuple[int, ...]) -> np.ndarray:
    """The choice's predictions on `folds`, none of them made with weights fitted to its own row.

    Weights that are scored on the rows that chose them look better than they are. So each quarter
    of those rows is predicted by the selection that the other three lead to.
    """
    predictions = combine([lab.oof(path, folds) for path in choice.paths], choice.weights)
    if lab.settings.optimizer.k != "auto" or len(choice.candidates) == 1:
        return predictions
    judge = lab.judge(choice.folds)
    options = [lab.oof(path, choice.folds) for path in choice.candidates]
    essences = np.array([judge.essence(option) for option in options])
    places = np.searchsorted(lab.judge(folds).positions, judge.positions)
    parts = (np.random.default_rng(0).permutation(len(places)) % _CROSS_FITS)[judge.clusters]
    for part in range(_CROSS_FITS):
        held = parts == part
        weights = greedy(essences, judge.smooth, _row_weights(judge) * ~held, lab.settings.seed)
        predictions[places[held]] = combine([option[held] for option in options], weights)
    return predictions


def _varied(paths: Sequence[PlanPath]) -> list[PlanPath]:
    """At most three settings of one model on one prefix: more only give noise more chances."""
    counts: dict[tuple[str, str], int] = {}
    kept = []
    for path in paths:
        family = path.prefix_key, path["model_selection"].code
        counts[family] = counts.get(family, 0) + 1
        if counts[family] <= 3:
            kept.append(path)
    return kept[:_MOST_CANDIDATES]


def _row_weights(judge: Scorer) -> np.ndarray:
    return np.ones(len(judge.y)) if judge.weights is None else judge.weights
