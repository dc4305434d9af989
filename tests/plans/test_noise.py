"""On random labels, no built-in plan may score above chance, and each passes the gate."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.plan import Plan, PlanPath
from spio.core.settings.files import settings_from
from spio.core.task import Table, Task
from spio.modules.feature_engineering.ideas import IDEAS
from spio.modules.model_selection import families
from spio.modules.template import render
from spio.search.setup import set_up
from spio.workers.local import LocalExecutor

ROWS = 300
KINDS = {"shop": "categorical", "seat": "identifier", "note": "text", "day": "date"}
KINDS |= {"size": "categorical", "opens": "categorical", "tags": "categorical"}
KINDS |= {f"x{n}": "numeric" for n in range(50)}
CONSTANTS = {
    "preprocessing": {
        "univariate_filter": {"COUNT": 5},
        "narrow": {"COUNT": 5},
        "recode": {
            "IMPUTED": ["x2"],
            "PLACEHOLDERS": {"x2": 0.0},
            "POOLED": ["shop"],
            "COUNTED": ["size"],
            "CLIPPED": ["x3"],
            "SCALED": ["x4"],
        },
    },
    "feature_engineering": {
        "trend": {"TIME": "day"},
        "structure": {"DATES": ["day"], "KEYS": ["shop", "seat"], "COUNTED": ["shop", "seat"]},
        "text": {"TOPICS": {"note": 4}},
        "quantities": {"READINGS": {"size": {"size as number": {"units": {"gb": 1.0}}}}},
        "clocks": {"CLOCKS": ["opens", "day"]},
        "contrasts": {"RATIOS": [["x0", "x1"]], "DIFFERENCES": [["x2", "x3"]]},
        "history": {"TIME": "day", "ENTITIES": ["shop"]},
        "lists": {"SEPARATORS": {"tags": ","}},
        "places": {"PLACES": [["x0", "x1"], ["x2", "x3"]], "COVARIATES": ["x4", "size"]},
        "linear": {
            "LABELS": ["shop", "seat"],
            "QUANTITIES": ["x0", "day"],
            "TEXTS": ["note"],
            "SEPARATORS": {"tags": ","},
        },
        "crosses": {"COLUMNS": ["shop", "size", "tags", "x0", "x1"], "COVARIATES": ["x2", "size"]},
        "totals": {"AMOUNTS": ["x0", "x1"]},
        "arithmetic": {},
        "repeated_values": {"KEYS": ["x0"], "COUNTED": ["x0"]},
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
    X["size"] = [f"{n}GB" for n in rng.integers(1, 9, ROWS)]
    X["opens"] = [f"{h}:{m}" for h, m in rng.integers(10, 24, (ROWS, 2))]
    X["tags"] = [",".join(rng.choice(list("abcdefghijkl"), n)) for n in rng.integers(1, 4, ROWS)]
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


@contextmanager
def search_of_noise(seed, folder):
    task, settings = Task("binary", "y", KINDS, ("a", "b")), settings_from({"search.rounds": 1})
    given = {"budget": Budget(16, -600, lambda: 0.0), "journal": Journal(), "folder": folder}
    with (
        LocalExecutor(None) as jobs,
        set_up(task, noise(seed), settings, executor=jobs, **given) as loop,
    ):
        yield loop.race, {plan.name: loop.evidence.path_for(plan) for plan in plans(loop.context())}


def areas(seed, folder, folds):
    with search_of_noise(seed, folder) as (race, paths):
        outcomes = race.evaluator.measure(list(paths.values()), folds)
    # The first fold is left out: what is learnt on it can flatter only the others.
    return {
        name: 1 - np.mean([o.losses[k] for k in folds[1:]])
        for name, o in zip(paths, outcomes, strict=True)
    }


@pytest.mark.slow
def test_no_built_in_plan_finds_a_signal_in_noise(tmp_path):
    found = pd.DataFrame([areas(seed, tmp_path / str(seed), range(8)) for seed in range(5)])
    # test_embeddings.py and test_related_runs.py have the others.
    ideas = {idea.name for idea in IDEAS} - {"embeddings", "related", "more_related"}
    assert ideas | {"gaussian_process", "mlp", "additive"} <= set(found)
    assert found.pop("control").mean() > 0.6
    assert found.mean().max() < 0.55, found.mean()  # a mean's standard error is about 0.018


@pytest.mark.slow
def test_every_built_in_prefix_passes_the_gate(tmp_path):
    with search_of_noise(0, tmp_path) as (race, paths):
        # As a user's, they are turned away if a probe cannot finish, too.
        for name in (name for templates in CONSTANTS.values() for name in templates):
            first, *rest = (
                replace(plan, source="user") if plan.name == name else plan
                for plan in paths[name].plans
            )
            path = PlanPath(first.followed_by(*rest).lineage)
            assert race.gate.check([path], lambda _: 120) == {path.key: None}, name
