"""Which paths and which of their fits make the model, and with what weights."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

import numpy as np

from spio.core.plan import PlanPath
from spio.core.settings import Settings
from spio.ensembles import spio_e, spio_s, stacking
from spio.ensembles.greedy import greedy
from spio.harness.evaluator import Evaluator
from spio.harness.folds import ALL_ROWS, same_kind
from spio.harness.trainer import Trainer
from spio.runtime.stacking import Stacker

MOST_CANDIDATES = 24  # bounds the time to choose; not tuned
_CROSS_FITS = 4


@dataclass(frozen=True)
class Choice:
    paths: tuple[PlanPath, ...]  # heaviest first
    weights: tuple[float, ...]
    candidates: tuple[PlanPath, ...]  # among which the weights were fitted, if they were
    folds: tuple[int, ...]  # on which they were compared
    fits: int = 10  # about so many in the whole model
    stacker: Stacker | None = None


def ranked(evaluator: Evaluator) -> tuple[list[PlanPath], tuple[int, ...]]:
    """The paths that can be compared, best first by the metric, and the folds that they share.

    If time ran out before any had all the core folds, those that got furthest.
    """
    evidence = evaluator.evidence
    folds = evaluator.folds.core
    paths = [path for path in evidence.finished if evaluator.trainer.has(path, folds[0])]
    if not paths:
        scored = [s for s in evidence.scored if s.path.key not in evidence.rejected]
        scored = [s for s in scored if evaluator.trainer.has(s.path, min(s.losses))]
        covers = [same_kind(s.losses) for s in scored]
        folds = max(covers, key=lambda cover: (cover[0] >= 0, len(cover)), default=())
        paths = [s.path for s in scored if s.losses.keys() >= set(folds)]
    losses = {path.key: evaluator.loss(path, folds) for path in paths}
    paths = [path for path in paths if np.isfinite(losses[path.key])] or paths
    return sorted(paths, key=lambda path: losses[path.key]), folds


def finalists(evaluator: Evaluator) -> tuple[list[PlanPath], tuple[int, ...]]:
    """As `ranked`, but on the base's folds if time cut it short and it is clearly ahead there."""
    evidence, (paths, folds) = evaluator.evidence, ranked(evaluator)
    base, scored = evidence.base, evidence.score_of(evidence.base)
    present = any(path.prefix_key == base.prefix_key for path in paths)
    if present or not (paths and scored) or base.key in evidence.rejected:
        return paths, folds
    if shared := tuple(k for k in folds if k in scored.losses and evaluator.trainer.has(base, k)):
        gain = evaluator.gain(base, paths[0], shared)
        if gain.mean > 2 * gain.noise and np.isfinite(evaluator.loss(base, shared)):
            return sorted([base, *paths], key=lambda path: evaluator.loss(path, shared)), shared
    return paths, folds


def within_noise(
    evaluator: Evaluator, paths: Sequence[PlanPath], folds: Sequence[int]
) -> list[PlanPath]:
    """The best of ranked `paths`, and those that it does not beat by a standard error."""
    gains = [evaluator.gain(path, paths[0], folds) for path in paths]
    return [path for path, gain in zip(paths, gains, strict=True) if gain.mean >= -gain.noise]


def choose(
    evaluator: Evaluator, settings: Settings, paths: Sequence[PlanPath], folds: tuple[int, ...]
) -> Choice:
    """Choose among `paths`, which come best first."""
    optimizer, candidates = settings.optimizer, tuple[PlanPath, ...]()
    if optimizer.name == "s":
        weights = spio_s.select(len(paths), optimizer.rank)
    elif optimizer.k == "auto":
        paths = candidates = tuple(varied(paths)[:MOST_CANDIDATES])
        weights = _greedy(evaluator, paths, folds, settings.seed)
    else:
        weights = spio_e.top_k(_terms(evaluator, paths, folds), int(optimizer.k))
    order = [i for i in np.argsort(-weights, kind="stable") if weights[i] > 0]
    members = tuple(paths[i] for i in order)
    return Choice(members, tuple(weights[order].tolist()), candidates, folds)


def best_blend(
    evaluator: Evaluator, paths: Sequence[PlanPath], folds: Sequence[int]
) -> list[tuple[PlanPath, float]]:
    weights = _greedy(evaluator, paths, folds).tolist() if paths else []
    return [(path, weight) for path, weight in zip(paths, weights, strict=True) if weight]


def stacked(evaluator: Evaluator, choice: Choice, seed: int) -> tuple[Choice, float]:
    """The choice with a stacker, if that gains beyond noise on rows that did not fit it.

    Also gives the share of the loss that it removed on those rows.
    """
    scorer = evaluator.scorer(choice.folds)
    members = [evaluator.oof(path, choice.folds) for path in choice.paths]
    weights, stacker = stacking.stack(
        members, np.array(choice.weights), scorer.y, scorer.row_weights
    )
    order = np.argsort(-weights, kind="stable")
    paths = tuple(choice.paths[i] for i in order)
    rival = replace(choice, paths=paths, weights=tuple(weights[order].tolist()), stacker=stacker)
    gain = scorer.gain(*(out_of_fold(evaluator, c, choice.folds, seed) for c in (rival, choice)))
    return rival if gain.mean > gain.noise else choice, gain.mean


def out_of_fold(
    evaluator: Evaluator, choice: Choice, folds: Sequence[int], seed: int
) -> np.ndarray:
    """The choice's predictions on `folds`, none of them made with weights fitted to its own row.

    Weights that are scored on the rows that chose them look better than they are. So each quarter
    of those rows is predicted by the selection, and any stacker, that the other three lead to.
    """
    members = [evaluator.oof(path, folds) for path in choice.paths]
    predictions = stacking.predict(members, choice.weights, choice.stacker)
    if len(choice.candidates) < 2:
        return predictions
    scorer = evaluator.scorer(choice.folds)
    options = [evaluator.oof(path, choice.folds) for path in choice.candidates]
    places = np.searchsorted(evaluator.scorer(folds).positions, scorer.positions)
    parts = (np.random.default_rng(0).permutation(len(places)) % _CROSS_FITS)[scorer.clusters]
    for part in np.unique(parts):
        held, stacker = parts == part, None
        weights = _greedy(evaluator, choice.candidates, choice.folds, seed, ~held)
        if choice.stacker and (rest := scorer.row_weights * ~held).any():
            weights, stacker = stacking.stack(options, weights, scorer.y, rest)
        predictions[places[held]] = stacking.predict([o[held] for o in options], weights, stacker)
    return predictions


def _terms(evaluator: Evaluator, paths: Sequence[PlanPath], folds: Sequence[int]) -> np.ndarray:
    scorer = evaluator.scorer(folds)
    return np.array([scorer.linear_terms(evaluator.oof(path, folds)) for path in paths])


def _greedy(
    evaluator: Evaluator,
    paths: Sequence[PlanPath],
    folds: Sequence[int],
    seed: int = 0,
    rows: np.ndarray | bool = True,
) -> np.ndarray:
    scorer, terms = evaluator.scorer(folds), _terms(evaluator, paths, folds)
    return greedy(terms, scorer.row_losses, scorer.row_weights * rows, seed)


def varied(paths: Sequence[PlanPath], most: int = 3) -> list[PlanPath]:
    """Only the first few settings of one model on one prefix: more only give noise more chances."""
    counts: dict[tuple[str, str], int] = {}
    kept = []
    for path in paths:
        family = path.prefix_key, path["model_selection"].code
        counts[family] = counts.get(family, 0) + 1
        if counts[family] <= most:
            kept.append(path)
    return kept


def wanted_folds(trainer: Trainer, choice: Choice) -> dict[str, list[int]]:
    """By path key. Members share the fits by weight, and take the folds in turn.

    What a fit's missing rows cost it, fits of any member on other folds make good. So one turn of
    the folds for the whole model is nearly as accurate as one for each member.
    """
    folds = (*choice.folds, *(trainer.folds.spare if choice.folds == trainer.folds.core else ()))
    turns = cycle(folds)
    return {
        path.key: list(islice(turns, min(max(1, round(choice.fits * weight)), len(folds))))
        for path, weight in zip(choice.paths, choice.weights, strict=True)
    }


def fitted_folds(trainer: Trainer, choice: Choice) -> dict[str, list[int]]:
    """The wanted folds, with others of the member's in place of any that time did not allow."""
    fitted, wanted = {}, wanted_folds(trainer, choice)
    for path in choice.paths:
        options = dict.fromkeys([*wanted[path.key], *reversed(choice.folds)])
        folds = [fold for fold in options if trainer.has(path, fold)][: len(wanted[path.key])]
        fitted[path.key] = [ALL_ROWS] if trainer.has(path, ALL_ROWS) else folds
    return fitted


def predict_seconds(trainer: Trainer, choice: Choice) -> float:
    """Worker time for a row, going by the time that the first fold's validation rows took."""
    fold, wanted = choice.folds[0], wanted_folds(trainer, choice)
    seconds = sum(
        len(wanted[path.key])
        * (
            trainer.features[path.prefix_key, fold].predict_seconds
            + trainer.trained[path.key, fold].predict_seconds
        )
        for path in choice.paths
    )
    # Most of the time for a few rows is a fixed cost, which a batch does not multiply.
    return seconds / (len(trainer.folds.splits[fold][1]) + 500)
