import numpy as np
import pytest
from sklearn import metrics as sk

from spio.harness.metrics import METRICS, get_metric
from spio.runtime.errors import InputError


def ranking(function):
    def score(y, proba, sample_weight):
        classes = [1] if proba.shape[1] == 2 else range(proba.shape[1])
        return np.mean(
            [function(y == k, proba[:, k], sample_weight=sample_weight) for k in classes]
        )

    return score


def on_labels(function, **options):
    return lambda y, proba, **weights: function(y, proba.argmax(axis=1), **options, **weights)


REFERENCE = {
    "roc_auc": ranking(sk.roc_auc_score),
    "average_precision": ranking(sk.average_precision_score),
    "log_loss": sk.log_loss,
    "accuracy": on_labels(sk.accuracy_score),
    "balanced_accuracy": on_labels(sk.balanced_accuracy_score),
    "f1": on_labels(sk.f1_score),
    "f1_macro": on_labels(sk.f1_score, average="macro"),
    "rmse": sk.root_mean_squared_error,
    "rmsle": sk.root_mean_squared_log_error,
    "mae": sk.mean_absolute_error,
    "r2": sk.r2_score,
}


@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for name, metric in METRICS.items() for kind in metric.kinds]
)
def test_each_metric_equals_scikit_learns(name, kind):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        if kind == "regression":
            y, predictions = rng.gamma(2, size=(2, 60))
        else:
            count = 2 if kind == "binary" else 4
            y, predictions = np.arange(60) % count, rng.integers(1, 5, (60, count)).astype(float)
            predictions /= predictions.sum(axis=1, keepdims=True)  # with many ties
        weights = rng.uniform(0.1, 3, 60) if seed % 2 else None
        expected = REFERENCE[name](y, predictions, sample_weight=weights)
        metric = get_metric(name, kind)
        assert metric.score(y, predictions, weights) == pytest.approx(expected)
        assert metric.from_loss(metric.loss(y, predictions, weights)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "kind", "higher"),
    [
        ("sklearn.metrics:median_absolute_error", "regression", False),
        ("sklearn.metrics:explained_variance_score", "regression", True),
        ("sklearn.metrics:cohen_kappa_score", "multiclass", True),
        ("sklearn.metrics:zero_one_loss", "binary", False),
    ],
)
def test_a_custom_metric_is_optimised_in_its_own_direction(name, kind, higher):
    assert get_metric(name, kind).higher_is_better is higher


@pytest.mark.parametrize(
    ("name", "message"),
    [("rmse", "does not suit"), ("roc_acu", "Did you mean 'roc_auc'"), ("no.such:f", "imported")],
)
def test_a_wrong_metric_is_refused(name, message):
    with pytest.raises(InputError, match=message):
        get_metric(name, "binary")


def linear_cost(y, predictions):
    return np.mean(5 * y * (1 - predictions) + (1 - y) * predictions)


def mistakes(y, predictions):
    return np.mean(y != predictions)


@pytest.mark.parametrize(
    ("name", "kind", "labels", "higher"),
    [
        ("sklearn.metrics:brier_score_loss", "binary", False, False),
        ("sklearn.metrics:log_loss", "binary", False, False),
        ("sklearn.metrics:log_loss", "multiclass", False, False),
        ("sklearn.metrics:roc_auc_score", "binary", False, True),
        ("sklearn.metrics:average_precision_score", "binary", False, True),
        ("sklearn.metrics:top_k_accuracy_score", "multiclass", False, True),
        ("sklearn.metrics:matthews_corrcoef", "binary", True, True),
        ("sklearn.metrics:accuracy_score", "multiclass", True, True),
        (f"{__name__}:linear_cost", "binary", True, False),
        (f"{__name__}:mistakes", "binary", True, False),
        (f"{__name__}:mistakes", "multiclass", True, False),
    ],
)
def test_a_custom_metric_gets_probabilities_only_if_it_needs_them(name, kind, labels, higher):
    metric = get_metric(name, kind)
    assert (metric.needs_labels, metric.higher_is_better) == (labels, higher)
