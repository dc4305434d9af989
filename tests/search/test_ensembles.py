import numpy as np
import pytest

from spio.ensembles.greedy import MOST_MEMBERS, greedy
from spio.ensembles.spio_e import combine, top_k
from spio.harness.metrics import get_metric
from spio.harness.scorer import best_factors


@pytest.mark.parametrize("seed", range(5))
def test_greedy_blends_independent_errors_and_leaves_out_a_bad_path(seed):
    errors = np.random.default_rng(seed).normal(size=(12, 3000))
    errors[0] += 8
    weights = greedy(errors, np.square, np.ones(3000))
    assert weights.sum() == pytest.approx(1)
    assert weights[0] == 0 and 2 <= np.count_nonzero(weights) <= MOST_MEMBERS
    assert np.mean((weights @ errors) ** 2) < 0.4


def test_greedy_follows_the_row_weights():
    errors = np.array([[0.0, 1.0] * 50, [1.0, 0.0] * 50])
    assert greedy(errors, np.square, np.array([1.0, 0.0] * 50)).tolist() == [1, 0]


def test_top_k_passes_over_a_near_duplicate():
    first, other = np.random.default_rng(0).normal(size=(2, 200))
    assert top_k(np.array([first, first * 1.0001, other]), 2).tolist() == [0.5, 0, 0.5]


def test_a_soft_vote_averages_probabilities():
    votes = [np.array([[0.9, 0.1]]), np.array([[0.3, 0.7]])]
    assert combine(votes, [0.25, 0.75])[0] == pytest.approx([0.45, 0.55])


def test_a_rare_class_gets_a_lower_threshold_under_f1():
    rng = np.random.default_rng(0)
    chance = rng.beta(1, 8, 4000)
    y, proba = (rng.random(4000) < chance).astype(int), np.column_stack([1 - chance, chance])
    f1 = get_metric("f1", "binary")
    factors = best_factors(proba, lambda factors: f1.loss(y, proba, None, factors))
    assert factors[0] < 0.3
    assert f1.score(y, proba, None, factors) > f1.score(y, proba) + 0.2
