"""On random labels, no built-in plan may score above chance on the harness's own folds."""

import numpy as np
import pandas as pd
import pytest

from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.core.settings.files import settings_from
from spio.core.task import Table, Task
from spio.modules.feature_engineering.ideas import IDEAS
from spio.modules.model_selection import families
from spio.modules.template import render
from spio.search.setup import set_up
from spio.workers.local import LocalExecutor

ROWS = 300
KINDS = {"shop": "categorical", "seat": "identifier", "note": "text", "day": "date"}
KINDS |= {f"x{n}": "numeric" for n in range(50)}
CONSTANTS = {
    "preprocessing": {"univariate_filter": {"COUNT": 5}, "narrow": {"COUNT": 5}},
    "feature_engineering": {
        "trend": {"TIME": "day"},
        "structure": {"DATES": ["day"], "KEYS": ["shop", "seat"]},
        "text": {"TOPICS": {"note": 4}},
        "totals": {"AMOUNTS": ["x0", "x1"]},
        "arithmetic": {},
        "repeated_values": {"KEYS": ["x0"]},
        "pairs": {"PAIRS": [["shop", "x0"]]},
        "group_means": {"GROUPS": ["shop"], "AVERAGED": ["x1"]},
        "selection": {"COUNT": 5},
    },
}
# What must not happen: settings that fit the first fold's labels, used on the other folds.
CONTROL = """
import numpy as np
from sklearn.base import BaseEstimator

LEARNS = ("slopes",)

class Model(BaseEstimator):
    def __init__(self, slopes=None):
        self.slopes = slopes

    def fit(self, X, y):
        self.learnt_ = {"slopes": self.slopes or ((y - y.mean()) @ X.filter(like="x")).tolist()}

    def predict(self, X):
        return X.filter(like="x") @ np.array(self.learnt_["slopes"]) > 0

def build(task):
    return Model()
"""


def noise(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(ROWS, 50)).round(1)).add_prefix("x")
    X["shop"] = [f"s{n}" for n in rng.integers(60, size=ROWS)]
    X["seat"] = [f"r{n}" for n in rng.permutation(ROWS)]
    X["note"] = [" ".join(f"w{n}" for n in words) for words in rng.integers(400, size=(ROWS, 6))]
    X["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=ROWS), "D")
    return Table(X[list(KINDS)], rng.integers(2, size=ROWS), np.arange(ROWS))


def plans(context):
    parents = {"preprocessing": None, "feature_engineering": context.base.stack[0]}
    for module, templates in CONSTANTS.items():
        for name, constants in templates.items():
            code = render(f"{module}/plans/{name}.py", **constants)
            yield Plan(module, name, code, "", parents[module])
    yield Plan("model_selection", "control", CONTROL, "", context.base.stack[0])
    for family in (families.baseline(context), *families.others(context)):
        yield Plan("model_selection", family.name, family.code, "", context.base.stack[0])


def areas(seed, folder, folds):
    task, settings = Task("binary", "y", KINDS, ("a", "b")), settings_from({"search.rounds": 1})
    given = {"budget": Budget(16, -600, lambda: 0.0), "journal": Journal(), "folder": folder}
    with (
        LocalExecutor(None) as jobs,
        set_up(task, noise(seed), settings, executor=jobs, **given) as loop,
    ):
        paths = {plan.name: loop.evidence.path_for(plan) for plan in plans(loop.context())}
        outcomes = loop.race.evaluator.measure(list(paths.values()), folds)
    # The first fold is left out: what is learnt on it can flatter only the others.
    return {
        name: 1 - np.mean([o.losses[k] for k in folds[1:]])
        for name, o in zip(paths, outcomes, strict=True)
    }


@pytest.mark.slow
def test_no_built_in_plan_finds_a_signal_in_noise(tmp_path):
    found = pd.DataFrame([areas(seed, tmp_path / str(seed), range(8)) for seed in range(5)])
    assert {idea.name for idea in IDEAS} | {"gaussian_process", "mlp", "additive"} <= set(found)
    assert found.pop("control").mean() > 0.6
    assert found.mean().max() < 0.55, found.mean()  # a mean's standard error is about 0.018
