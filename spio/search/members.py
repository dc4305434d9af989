"""Which fits each member of the model is the average of, and what predicting with them costs."""

from itertools import cycle, islice

from spio.harness.folds import ALL_ROWS
from spio.search.lab import Lab
from spio.search.optimizer import Choice

_FITS = 10  # in the whole model


def wanted_folds(lab: Lab, choice: Choice) -> dict[str, list[int]]:
    """By path key. Members share the fits by weight, and take the folds in turn.

    What a fit's missing rows cost it, fits of any member on other folds make good. So one turn of
    the folds for the whole model is nearly as accurate as one for each member.
    """
    folds = (*choice.folds, *(lab.folds.spare if choice.folds == lab.folds.core else ()))
    turns = cycle(folds)
    return {
        path.key: list(islice(turns, min(max(1, round(_FITS * weight)), len(folds))))
        for path, weight in zip(choice.paths, choice.weights, strict=True)
    }


def fitted_folds(lab: Lab, choice: Choice) -> dict[str, list[int]]:
    """The wanted folds, with others of the member's in place of any that time did not allow."""
    fitted, wanted = {}, wanted_folds(lab, choice)
    for path in choice.paths:
        options = dict.fromkeys([*wanted[path.key], *reversed(choice.folds)])
        folds = [fold for fold in options if lab.has(path, fold)][: len(wanted[path.key])]
        fitted[path.key] = [ALL_ROWS] if lab.has(path, ALL_ROWS) else folds
    return fitted


def predict_seconds(lab: Lab, choice: Choice) -> float:
    """Worker time for a row, going by the time that the first fold's validation rows took."""
    fold, wanted = choice.folds[0], wanted_folds(lab, choice)
    seconds = sum(
        len(wanted[path.key])
        * (
            lab.trainer.features[path.prefix_key, fold].predict_seconds
            + lab.trainer.trained[path.key, fold].predict_seconds
        )
        for path in choice.paths
    )
    # Most of the time for a few rows is a fixed cost, which a batch does not multiply.
    return seconds / (len(lab.folds.splits[fold][1]) + 500)
