"""Which fits each member of the model is the average of, and what predicting with them costs."""

from itertools import cycle, islice

from spio.harness.folds import ALL_ROWS
from spio.harness.trainer import Trainer
from spio.search.optimizer import Choice

_FITS = 10  # in the whole model; docs/search.md gives what that costs in accuracy


def wanted_folds(trainer: Trainer, choice: Choice) -> dict[str, list[int]]:
    """By path key. Members share the fits by weight, and take the folds in turn.

    What a fit's missing rows cost it, fits of any member on other folds make good. So one turn of
    the folds for the whole model is nearly as accurate as one for each member.
    """
    folds = (*choice.folds, *(trainer.folds.spare if choice.folds == trainer.folds.core else ()))
    turns = cycle(folds)
    return {
        path.key: list(islice(turns, min(max(1, round(_FITS * weight)), len(folds))))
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
