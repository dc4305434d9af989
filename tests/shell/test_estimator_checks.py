"""scikit-learn's own checks. They make some 200 real fits, so each is as short as it can be."""

import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from spio import SPIOClassifier, SPIORegressor

# With no time at all, a fit is the one fold of the baseline that is always finished.
SHORTEST = {
    "seconds": 0.001,
    "n_jobs": 1,
    "settings": {"search.rounds": 1, "modules.candidates": 0, "checks.gate": False},
}
# These compare two fits, or ask for a good one, so no clock may cut them short.
UNHURRIED = {
    "check_classifier_data_not_an_array",
    "check_fit_idempotent",
    "check_regressor_data_not_an_array",
    "check_regressors_int",
    "check_regressors_train",
    "check_supervised_y_2d",
}
# docs/python.md lists these too.
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": (
        "repeating a row is not the same as weighing it: the folds are drawn by row"
    ),
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [SPIOClassifier(**SHORTEST), SPIORegressor(**SHORTEST)],
    expected_failed_checks=lambda estimator: EXCEPTIONS,
)
def test_scikit_learns_checks(estimator, check):
    if check.func.__name__ in UNHURRIED:
        estimator = clone(estimator).set_params(seconds=60, n_jobs=None)
    check(estimator)
