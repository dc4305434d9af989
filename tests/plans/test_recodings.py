"""The preprocessing agent's alternatives."""

import numpy as np
import pandas as pd
import pytest

from spio.api.fit import fit
from spio.core.plan import MODULES
from spio.core.task import Table, Task
from spio.modules.preprocessing import recodings
from spio.modules.template import render
from spio.runtime.pipeline import Labels, Recipe, engineered, fit_prefix
from spio.runtime.text import TEXT


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    height = rng.normal(170, 10, 400)
    towns = [*(f"hamlet {n}" for n in range(8)), *rng.choice(["port", "hill"], 391), None]
    return pd.DataFrame(
        {
            "height": height,
            "weight": np.where(np.arange(400) % 5, height - 100, 0.0),
            "debt": np.r_[1e6, rng.lognormal(size=399)],
            "town": pd.array(towns, dtype=TEXT),
        }
    )


@pytest.fixture(scope="module")
def recoded(X, context_for):
    kinds = dict.fromkeys(X, "numeric") | {"town": "categorical"}
    context = context_for(Task("regression", "y", kinds, ()), Table(X, X.height.values, X.index))
    found = {}
    for name, values, _ in (
        *recodings.for_any_model(context),
        *recodings.for_smooth_models(context),
    ):
        code = {"preprocessing": render("preprocessing/plans/recode.py", **values)}
        prefix, _ = fit_prefix(
            Recipe("regression", 0, "rmse", kinds, 0, code), X, Labels(X.height.values)
        )
        found[name] = engineered(prefix, X)
    return found


def test_a_zero_far_from_the_rest_is_a_blank_and_is_guessed(recoded, X):
    found = recoded["imputed"]
    assert found["weight was blank"].tolist() == (X.weight == 0).tolist()
    assert (found.weight - (X.height - 100))[X.weight == 0].abs().median() < 2
    assert found.weight[X.weight > 0].equals(X.weight[X.weight > 0])


def test_rare_levels_are_pooled_or_counted_and_blanks_stay(recoded):
    assert set(recoded["pooled_levels"].town.fillna("")) == {"(rare)", "port", "hill", ""}
    assert np.expm1(recoded["level_counts"]["town frequency"])[[0, 399]].round().tolist() == [1, 0]


def test_an_outlier_is_drawn_in_and_the_order_kept(recoded, X):
    assert recoded["clipped"].debt.max() == X.debt.quantile(0.99)
    scores = recoded["normal_scores"].debt
    assert scores.rank().equals(X.debt.rank()) and abs(scores.skew()) < 0.1


@pytest.mark.slow
def test_all_four_agents_propose_in_a_small_tables_first_round(
    tmp_path, make_table, quick_settings
):
    table = make_table(rows=500).assign(seat=[f"{'ABC'[n % 3]}/{n % 40}" for n in range(500)])
    table.to_csv(tmp_path / "train.csv", index=False)
    keys = [f"data.path={tmp_path / 'train.csv'}", "data.target=target", f"out={tmp_path / 'run'}"]
    run = fit(
        quick_settings(*keys, "modules.candidates=2", "search.rounds=null", "budget.seconds=20")
    )
    first = [plan for plan in run.summary["plans"] if plan["round"] == 1 and not plan["baseline"]]
    assert {plan["module"] for plan in first} == set(MODULES)
