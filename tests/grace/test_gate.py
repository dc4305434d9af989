from dataclasses import replace
from pickle import dumps

import numpy as np
import pytest
from grace_helpers import shops

from spio.api.fit import fit
from spio.core.journal import Journal
from spio.core.plan import Plan, PlanPath, module_of
from spio.core.settings.checks import CheckSettings
from spio.core.settings.data import DataSettings
from spio.data.prepare import prepare
from spio.harness.metrics import get_metric
from spio.runtime.model import Fit, Member, Model
from spio.runtime.pipeline import Labels, Recipe, fit_model, fit_prefix
from spio.validators.gate import Gate
from spio.workers.local import LocalExecutor

STEP = """
import numpy as np
import pandas as pd

class Step:
    def __init__(self, task):
        self.task = task

    def fit_transform(self, X, y):
        self.means = y.groupby(X["shop"]).mean()
        new = self.transform(X)
        {fit}
        return new

    def transform(self, X):
        return X.assign(new={new})

build = Step
"""
ENCODED = "X['shop'].map(self.means).astype(float)"
OUT_OF_FOLD = (
    "for fit, held in self.task.splits: new.loc[held, 'new'] = "
    "X['shop'][held].map(y[fit].groupby(X['shop']).mean()).astype(float)"
)
MODEL = """
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

class Model(ExtraTreesClassifier):
    def predict_proba(self, X):
        proba = super().predict_proba(X)
        return {output}

def build(task):
    return Model(5, random_state={seed})
"""
RULE = "def never(predict, X):\n    return f'{predict(X).shape[1]} classes are too many.'"
IDENTITY = """
from sklearn.preprocessing import FunctionTransformer

def build(task):
    return FunctionTransformer()
"""
HONEST = STEP.format(fit=OUT_OF_FOLD, new=ENCODED).replace("new=", "old=").replace("'new'", "'old'")
RENAMING = STEP.format(fit="", new="X['new'] * 2").replace(
    "X.assign(new=X['new'] * 2)", "X.assign(twice=X['new'] * 2).drop(columns='new')"
)
FOREST = MODEL.format(output="proba", seed=0)
FAULTS = {
    "leak": (STEP.format(fit="", new=ENCODED), "own label"),
    "batch": (STEP.format(fit="", new="X['a'] - X['a'].mean()"), "batch"),
    "order": (STEP.format(fit="", new="X['a'].cumsum()"), "batch"),
    "hash": (STEP.format(fit="", new="X['shop'].map(hash) % 7"), "second fit"),
    "error": (STEP.format(fit="1 / 0", new="X['a']"), "ZeroDivisionError"),
}


@pytest.fixture(scope="module")
def make_gate():
    data = prepare(shops().drop(columns="key"), DataSettings(target="y"))
    task, table = data.task, data.table
    good = np.eye(2)[(table.X["a"] > 0).astype(int)]  # as if every path predicted this

    def recipe(path):
        code = {step: plan.code for step, plan in path.steps.items()}
        return Recipe("binary", 2, "roc_auc", task.columns, 0, code)

    def one_fit(path):
        prefix, frames = fit_prefix(recipe(path), table.X, Labels(table.y))
        model = fit_model(recipe(path), prefix, frames["encoded"], Labels(table.y))
        return Model((Member(1.0, path.ids, recipe(path), (Fit(dumps(prefix), dumps(model)),)),))

    def make(journal=None, **checks):
        metric = get_metric("roc_auc", "binary")
        return Gate(
            *(task, table, CheckSettings(**checks), executor, journal or Journal(), metric, 0),
            *(recipe, one_fit, lambda path: metric.loss(table.y, good)),
        )

    with LocalExecutor(2) as executor:
        yield make


def path_with(stack=1, **generated):
    """A path of built-in plans that change nothing, but for the steps named."""
    features = [f"feature_engineering_{n + 1}" for n in range(stack)]
    code = dict.fromkeys(["preprocessing", *features], IDENTITY)
    code |= {"model_selection": FOREST, "tuning": "SETTINGS = {}"}
    plans = {s: Plan(module_of(s), "ours", c, "A reason.", baseline=True) for s, c in code.items()}
    plans[features[-1]] = replace(plans[features[-1]], selects=True)  # so it runs last
    for step, text in generated.items():
        plans[step] = Plan(module_of(step), "theirs", text, "A reason.", source="llm")
    return PlanPath(tuple(plans.values()))


def verdict(gate, path):
    return gate.check([path], lambda path: 120)[path.key]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_the_middle_of_a_stack_is_laid_at_its_step(make_gate, fault):
    code, words = FAULTS[fault]
    path = path_with(
        4, feature_engineering_1=HONEST, feature_engineering_2=code, feature_engineering_3=RENAMING
    )
    rejection = verdict(make_gate(), path)
    assert rejection.checked and rejection.step == "feature_engineering_2"
    assert words in rejection.reason


@pytest.mark.parametrize("fault", ["leak", "order", "hash"])
@pytest.mark.parametrize("step", ["preprocessing", "feature_engineering_2"])
def test_a_fault_at_either_end_of_the_prefix_is_laid_at_its_step(make_gate, step, fault):
    code, words = FAULTS[fault]
    rejection = verdict(make_gate(), path_with(2, feature_engineering_1=HONEST, **{step: code}))
    assert rejection.checked and rejection.step == step and words in rejection.reason


@pytest.mark.parametrize(
    ("output", "seed", "words"),
    [
        ("proba", None, "second fit"),
        ("proba * np.nan", 0, "NaN"),
        ("np.sort(proba, 0)[:, [0]] * [1, -1] + [0, 1]", 0, "batch"),
    ],
)
def test_a_faulty_model_is_rejected(make_gate, output, seed, words):
    path = path_with(model_selection=MODEL.format(output=output, seed=seed))
    rejection = verdict(make_gate(), path)
    assert rejection.checked and rejection.step == "model_selection" and words in rejection.reason


def test_honest_look_alikes_pass_and_get_a_reward(make_gate):
    journal = Journal()
    paths = [
        path_with(),
        path_with(2, feature_engineering_1=HONEST),
        path_with(model_selection=MODEL.format(output="proba.astype('float32')", seed=0)),
    ]
    assert not any(make_gate(journal).check(paths, lambda path: 120).values())
    reports = [event for event in journal.events if event["event"] == "checks"]
    assert len(reports) == 3 and all(0.5 < each["reward"]["total"] <= 1 for each in reports)
    findings = [finding for each in reports for finding in each["validators"]]
    assert all(finding["checked"] and finding["passed"] for finding in findings)


def test_honest_code_that_needs_more_rows_than_the_sample_passes(make_gate):
    path = path_with(feature_engineering_1=STEP.format(fit="assert len(X) > 320", new="X['a']"))
    assert verdict(make_gate(), path) is None


def test_with_no_time_only_generated_code_is_kept_out(make_gate):
    ours, generated = path_with(), path_with(feature_engineering_1=HONEST)
    verdicts = make_gate().check([ours, generated], lambda path: 0)
    assert verdicts[ours.key] is None and not verdicts[generated.key].checked


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        ({"libraries": ["lightgbm"]}, "sklearn"),
        ({"latency_ms": 0.001}, "the limit is 0.001 ms"),
        ({"validators": ["gate_rule:never"]}, "2 classes are too many"),
        ({"forbidden_columns": ["twin"]}, "'twin'"),
    ],
)
def test_an_organisations_rules_apply_even_without_the_probes(
    make_gate, tmp_path, monkeypatch, checks, words
):
    (tmp_path / "gate_rule.py").write_text(RULE)
    monkeypatch.syspath_prepend(tmp_path)
    assert words in verdict(make_gate(gate=False, **checks), path_with()).reason


def test_a_library_that_is_not_allowed_is_laid_at_its_step(make_gate):
    path = path_with(3, feature_engineering_1=f"import scipy{HONEST}", feature_engineering_2=HONEST)
    rejection = verdict(make_gate(gate=False, libraries=["sklearn"]), path)
    assert rejection.step == "feature_engineering_1" and "scipy" in rejection.reason


@pytest.mark.slow
def test_fit_keeps_out_a_forbidden_column_and_a_plan_that_wins_by_its_batch(
    tmp_path, quick_settings
):
    table = shops().drop(columns="key")
    table["y"] = (table.a * table.b * table.twin.abs() > 0).astype(int) ^ (
        table.a.abs() % 0.2 < 0.1
    )
    feature = "(X['a'] * X['b'] > 0) ^ (X['a'].abs() % 0.2 < 0.1)"
    (tmp_path / "centred.py").write_text(
        STEP.format(fit="", new=f"({feature}) - X['a'].mean() / 9")
    )
    settings = quick_settings(
        "data.target=y",
        f"out={tmp_path / 'run'}",
        f"modules.feature_engineering.plans=[{tmp_path / 'centred.py'}]",
        "checks.forbidden_columns=[twin,absent]",
    )
    run = fit(settings, source=table, report=False)
    assert "twin" not in run.schema.kinds
    assert [p["status"] for p in run.summary["plans"] if p["source"] == "user"] == ["rejected"]
    assert not any("centred" in str(member["plans"]) for member in run.summary["members"])
