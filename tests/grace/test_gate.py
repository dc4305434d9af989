from contextlib import ExitStack

import pytest
from grace_helpers import shops

from spio.api.fit import fit
from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.core.settings import Settings
from spio.core.settings.checks import CheckSettings
from spio.core.settings.data import DataSettings
from spio.data.prepare import prepare
from spio.search.lab import Lab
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


@pytest.fixture
def make_lab(tmp_path):
    with ExitStack() as stack:

        def make(**checks):
            data = prepare(shops().drop(columns="key"), DataSettings(target="y"))
            workers = stack.enter_context(LocalExecutor(2))
            settings = Settings(checks=CheckSettings(**checks))
            lab = Lab(data.task, data.table, settings, Budget(600), Journal(), workers, tmp_path)
            stack.callback(lab.trainer.close)
            return lab

        yield make


def path_with(lab, module, code, source="llm"):
    return lab.path_for(Plan(module, "mine", code, "A reason.", source=source))


def verdict(lab, module, code):
    path = path_with(lab, module, code)
    return lab.gate.check([path])[path.key]


@pytest.mark.parametrize(
    ("module", "code", "words"),
    [
        ("feature_engineering", STEP.format(fit="", new=ENCODED), "own label"),
        ("preprocessing", STEP.format(fit="", new=ENCODED), "own label"),
        ("feature_engineering", STEP.format(fit="", new="X['a'] - X['a'].mean()"), "batch"),
        ("preprocessing", STEP.format(fit="", new="X['a'].cumsum()"), "batch"),
        ("feature_engineering", STEP.format(fit="", new="X['shop'].map(hash) % 7"), "second fit"),
        ("model_selection", MODEL.format(output="proba", seed=None), "second fit"),
        ("model_selection", MODEL.format(output="proba * np.nan", seed=0), "NaN"),
        (
            "model_selection",
            MODEL.format(output="np.sort(proba, 0)[:, [0]] * [1, -1] + [0, 1]", seed=0),
            "batch",
        ),
    ],
    ids=["leak", "leak upstream", "batch", "order", "hash", "unseeded", "invalid", "model batch"],
)
def test_a_fault_is_rejected_and_laid_at_its_module(make_lab, module, code, words):
    rejection = verdict(make_lab(), module, code)
    assert rejection.checked and rejection.module == module and words in rejection.reason


def test_honest_look_alikes_pass_and_get_a_reward(make_lab):
    lab = make_lab()
    paths = [
        lab.base,
        path_with(lab, "feature_engineering", STEP.format(fit=OUT_OF_FOLD, new=ENCODED)),
        path_with(lab, "model_selection", MODEL.format(output="proba.astype('float32')", seed=0)),
    ]
    lab.trial(paths)
    assert not any(lab.gate.check(paths).values())
    reports = [event for event in lab.journal.events if event["event"] == "checks"]
    assert len(reports) == 3 and all(0.5 < each["reward"]["total"] < 1 for each in reports)
    assert all(finding["checked"] for each in reports for finding in each["validators"])


def test_with_no_time_only_generated_code_is_kept_out(make_lab):
    lab = make_lab()
    generated = path_with(lab, "feature_engineering", STEP.format(fit="", new="X['a']"))
    verdicts = lab.gate.check([lab.base, generated], seconds=0)
    assert verdicts[lab.base.key] is None and not verdicts[generated.key].checked


@pytest.mark.parametrize(
    ("checks", "words"),
    [
        ({"libraries": ["sklearn"]}, "lightgbm"),
        ({"latency_ms": 0.001}, "the limit is 0.001 ms"),
        ({"validators": ["gate_rule:never"]}, "2 classes are too many"),
        ({"forbidden_columns": ["twin"]}, "'twin'"),
    ],
)
def test_an_organisations_rules_apply_even_without_the_probes(
    make_lab, tmp_path, monkeypatch, checks, words
):
    (tmp_path / "gate_rule.py").write_text(RULE)
    monkeypatch.syspath_prepend(tmp_path)
    lab = make_lab(gate=False, **checks)
    lab.trial([lab.base])
    assert words in lab.gate.check([lab.base])[lab.base.key].reason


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
