"""What is chosen when time ends before the best features have all their folds."""

import numpy as np
import pandas as pd
import pytest

from spio.cli.config import fit_settings
from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.core.task import Table, Task
from spio.search.setup import set_up
from spio.workers.local import LocalExecutor

PLAN = """
from sklearn.preprocessing import FunctionTransformer

def added(X):
    return X.assign(part=X["x"] % {})

def build(task):
    return FunctionTransformer(added)
"""


@pytest.fixture
def cut_short(tmp_path):
    """`cut_short(modulus, folds)`: the result, if the baseline has so many and the new base two."""

    def search(modulus, folds):
        x, now = np.random.default_rng(0).uniform(0, 1000, 1200), [0.0]
        task = Task("regression", "y", {"x": "numeric"}, ())
        table = Table(pd.DataFrame({"x": x}), x % 1 + x / 5000, np.arange(len(x)))
        settings = fit_settings(["search.rounds=1", "checks.gate=false"])
        budget, journal = Budget(10, -600, lambda: now[0]), Journal()
        given = {"budget": budget, "journal": journal, "folder": tmp_path}
        with (
            LocalExecutor(1) as jobs,
            set_up(task, table, settings, executor=jobs, **given) as loop,
        ):
            evaluator, evidence, core = (
                loop.race.evaluator,
                loop.evidence,
                loop.race.evaluator.folds.core,
            )
            evaluator.measure([evidence.base], core[:folds])
            code, parent = PLAN.format(modulus), evidence.base["preprocessing"]
            path = evidence.path_for(Plan("feature_engineering", "part", code, "", parent))
            evaluator.measure([path], core[:2])
            evidence.lead(path)
            now[0] = 1e4
            return loop.finalizer.choose(None, loop.mend), journal.warnings

    return search


@pytest.mark.parametrize("folds", [3, None])
def test_features_that_are_far_ahead_are_chosen_over_a_path_with_more_folds(cut_short, folds):
    result, warnings = cut_short(1, folds)
    assert result.paths[0]["feature_engineering"].name == "part"
    assert result.score < 0.3 * result.trivial_score
    assert any("Time ran out" in text for text in warnings)


def test_features_that_are_not_ahead_do_not_cost_the_others_their_folds(cut_short):
    result, warnings = cut_short(2000, None)
    assert [path["feature_engineering"].name for path in result.paths] == ["plain"]
    assert not any("Time ran out" in text for text in warnings)
