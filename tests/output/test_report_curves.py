"""The report's own arithmetic, held to scikit-learn's."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from spio.output import curves
from spio.output.report.verdict import comparison, trust


@pytest.mark.parametrize("seed", range(10))
def test_roc_area_equals_scikit_learns_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(20, 3000))
    positive = rng.random(rows) < 0.4
    scores = (rng.random(rows) + 0.3 * positive).round(int(rng.integers(1, 5)))
    weights = rng.random(rows)
    points, area = curves.roc(positive, scores, weights)
    assert area == pytest.approx(roc_auc_score(positive, scores, sample_weight=weights))
    assert points[0, :2].tolist() == [0, 0]
    assert points[-1, :2].tolist() == [1, 1]
    assert len(points) <= 200


def test_calibration_tells_honest_probabilities_from_inflated_ones():
    rng = np.random.default_rng(0)
    stated = rng.random(20_000)
    honest = curves.calibration(rng.random(20_000) < stated, stated, np.ones(20_000))
    inflated = curves.calibration(rng.random(20_000) < stated / 2, stated, np.ones(20_000))
    assert honest[:, 1] == pytest.approx(honest[:, 0], abs=0.04)
    assert inflated[:, 1] == pytest.approx(inflated[:, 0] / 2, abs=0.04)
    assert honest[:, 2].sum() == 20_000


def test_confusion_equals_scikit_learns():
    actual, decided = np.random.default_rng(0).integers(0, 4, (2, 100))
    assert (curves.confusion(actual, decided, 4) == confusion_matrix(actual, decided)).all()


def summary(**changes):
    scores = {"score": 0.9, "trivial_score": 0.5, "spread": 0.01, "holdout_score": None}
    task = {"task": "binary", "metric": "roc_auc", "higher_is_better": True, "rows": 1000}
    return scores | task | changes


@pytest.mark.parametrize(
    ("changes", "tone", "words"),
    [
        ({}, "good", "closes 80%"),
        ({"score": 0.49}, "bad", "no better"),
        ({"score": 0.51}, "weak", "chance"),
        ({"score": None}, "weak", "cannot be compared"),
        ({"metric": "rmse", "higher_is_better": False, "score": 0.125}, "good", "closes 75%"),
        ({"metric": "rmse", "higher_is_better": False}, "bad", "no better"),
        ({"metric": "mine:profit"}, "good", "by 0.400"),
    ],
)
def test_the_headline_follows_the_scores(changes, tone, words):
    verdict = comparison(summary(**changes))
    assert verdict.tone == tone
    assert words in verdict.headline


def test_trust_names_the_split_the_range_and_the_bias():
    plain = " ".join(trust(summary(), {}, 1000))
    assert "at random" in plain and "between 0.8800 and 0.9200" in plain
    assert "data.holdout" in plain
    careful = " ".join(trust(summary(holdout_score=0.88), {"group": "shop"}, 600))
    assert "600 of the 1,000 rows" in careful and "“shop”" in careful and "sealed" in careful
    assert "at random" not in careful
