from types import SimpleNamespace

import numpy as np
import pytest

from spio.harness.folds import ALL_ROWS, Folds
from spio.search.optimizer import Choice, fitted_folds, wanted_folds

CORE, SPARE = (0, 1, 2), (3, 4, 5, 6, 7)


def search_with(weights, trained=()):
    paths = tuple(SimpleNamespace(key=key) for key in "abcdefg"[: len(weights)])
    trainer = SimpleNamespace(
        folds=Folds({}, CORE, CORE, SPARE),
        has=lambda path, fold: fold in CORE or (path.key, fold) in trained,
    )
    return trainer, Choice(paths, tuple(weights), paths, CORE)


@pytest.mark.parametrize("seed", range(20))
def test_every_member_has_a_fit_and_the_model_has_every_fold(seed):
    rng = np.random.default_rng(seed)
    weights = np.sort(rng.dirichlet(np.ones(seed % 7 + 1)))[::-1]
    wanted = list(wanted_folds(*search_with(weights)).values())
    counts = [len(folds) for folds in wanted]
    assert counts == sorted(counts, reverse=True) == [len(set(folds)) for folds in wanted]
    assert min(counts) >= 1 and sum(counts) <= 16
    assert {fold for folds in wanted for fold in folds} == {*CORE, *SPARE}


def test_a_fit_that_time_did_not_allow_is_replaced_and_an_unwanted_one_is_not_used():
    trainer, choice = search_with([0.5, 0.3, 0.2], trained={("a", 3), ("a", 7), ("b", 6), ("c", 4)})
    assert wanted_folds(trainer, choice) == {"a": [0, 1, 2, 3, 4], "b": [5, 6, 7], "c": [0, 1]}
    assert fitted_folds(trainer, choice) == {"a": [0, 1, 2, 3], "b": [6, 2, 1], "c": [0, 1]}


def test_a_fit_on_all_rows_stands_alone():
    assert fitted_folds(*search_with([1.0], {("a", ALL_ROWS)})) == {"a": [ALL_ROWS]}
