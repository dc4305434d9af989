"""scikit-learn's own checks. Each makes real fits, so the search is as short as it can be."""

import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from spio import SPIOClassifier, SPIORegressor

SHORTEST = {"search.rounds": 1, "modules.candidates": 0, "checks.gate": False}

# docs/python.md lists these too.
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "repeating a row is not the same as weighing it: the folds are drawn by row"
    ),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [kind(settings=SHORTEST) for kind in (SPIOClassifier, SPIORegressor)],
    expected_failed_checks=lambda estimator: EXCEPTIONS,
    xfail_strict=True,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
