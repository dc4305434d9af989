"""Each silent mistake, and a look-alike that is sound."""

import pandas as pd
import pytest
from llm_support import LINEAR, step

from spio.core.plan import MODULES, Plan, PlanPath
from spio.runtime.pipeline import Labels, Recipe
from spio.validators.probes.mistakes import find_mistake
from spio.validators.smoke_test import SmokeTest
from spio.workers.local import LocalExecutor

HEAVY = 'X["heavy"] = X["weight"] ** 2'
PICKED = """\
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import make_pipeline

def build(task):
    return make_pipeline(Step(), ColumnTransformer([("numbers", "passthrough", {})]))
"""
STALE_MODEL = LINEAR.replace(
    'make_column_selector(dtype_include="number")',
    '[name for name, kind in task.columns.items() if kind == "numeric"]',
)


def recipe(task, features, model=LINEAR):
    code = dict(zip(MODULES, [step(), features, model, "SETTINGS = {}"], strict=True))
    return Recipe("binary", 2, "roc_auc", task.columns, 0, code)


def mistake(parcels, features, model=LINEAR):
    task, table = parcels
    X, labels, held = table.X.iloc[:200], Labels(table.y[:200]), table.X.iloc[200:]
    return find_mistake(recipe(task, features, model), X, labels, held, list(MODULES[:3]), [])


@pytest.mark.parametrize(
    ("kind", "code", "named"),
    [
        ("lost", step(f"{HEAVY}\nX = X[self.names_]", "self.names_ = list(X.columns)"), "heavy"),
        ("lost", step('X = X.assign(heavy=X["weight"] * 2)[["weight", "city"]]'), "heavy"),
        ("lost", step(HEAVY) + PICKED.format(["weight"]), "heavy"),
        ("columns", step('X = pd.get_dummies(X, columns=["city"])'), "city_"),
        ("batch", step('X["weight"] = X["weight"].fillna(X["weight"].median())'), "weight"),
        ("batch", step('X["n"] = X.groupby("city")["code"].transform("count")'), "'n'"),
        ("copy", step(f'{HEAVY}\nX["weight"].fillna(0, inplace=True)'), "inplace=True"),
        (
            "copy",
            "import warnings\nwarnings.filterwarnings('ignore')\n"
            + step('X["weight"][X["weight"].isna()] = 0'),
            "isna()] = 0",
        ),
        (
            "idle",
            step("for c in X:\n    if X[c].dtype == object:\n        X[c] = X[c].str.len()"),
            "",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:(?s).*chained assignment")
def test_a_silent_mistake_is_found(parcels, kind, code, named):
    module, found, detail = mistake(parcels, code)
    assert (module, found) == ("feature_engineering", kind)
    assert named in detail


@pytest.mark.parametrize(
    "code",
    [
        step(HEAVY),
        step(HEAVY) + PICKED.format(["weight", "heavy"]),
        step(f'{HEAVY}\nX["weight"] = X.pop("heavy") + 1'),
        step('X["spare"] = X["weight"] * 2\nX = X.drop(columns=["spare", "code"])'),
        step(f'{HEAVY}\nX["spare"] = X["weight"] * 2\nX = X[["weight", "heavy"]]'),
        step('X["weight"] = X["weight"].fillna(self.fill_)', 'self.fill_ = X["weight"].median()'),
        step('X.fillna({"weight": 0}, inplace=True)'),
        step(
            'X = pd.get_dummies(X, columns=["city"]).reindex(columns=self.names_, fill_value=0)',
            'self.names_ = pd.get_dummies(X, columns=["city"]).columns',
        ),
    ],
)
def test_a_look_alike_is_accepted(parcels, code):
    setitem = pd.DataFrame.__setitem__
    assert mistake(parcels, code) is None
    assert pd.DataFrame.__setitem__ is setitem


def test_a_model_that_never_gets_the_new_columns(parcels):
    assert mistake(parcels, step(HEAVY), STALE_MODEL) == ["model_selection", "unread", "['heavy']"]


def test_the_smoke_test_names_the_step_of_each_fault(parcels):
    task, table = parcels

    def path(second, tuning="SETTINGS = {}"):
        modules = ["preprocessing", *["feature_engineering"] * 3, "model_selection", "tuning"]
        codes = [step(), step(HEAVY), second, step(), LINEAR, tuning]
        return PlanPath(tuple(Plan(m, "a", c, "") for m, c in zip(modules, codes, strict=True)))

    def stacked(path):
        code = {name: plan.code for name, plan in path.steps.items()}
        return Recipe("binary", 2, "roc_auc", task.columns, 0, code)

    second, sound = "feature_engineering_2", step('X["heavier"] = X["heavy"] * 2')
    suspects = ["feature_engineering_1", second, "model_selection", "tuning"]
    cases = [
        (path(step('X["n"] = X["heavy"].rank()')), second, "other rows in its batch"),
        (path(step()), second, "no effect"),
        (path("def build(:"), second, "SyntaxError"),
        (path("x = 1"), second, "no build(task)"),
        (path(step('X["heavy"].fillna(0)')), second, "throws it away"),
        (path(sound, "SETTINGS = {}\nSPACE = dict(a=1)"), "tuning", "plain literals"),
    ]
    with LocalExecutor(2) as executor:
        smoke_test = SmokeTest(table, executor, 0, stacked)
        faults = smoke_test.run([(case[0], suspects) for case in cases], 60)
        for fault, (_, name, words) in zip(faults, cases, strict=True):
            assert (fault.step, fault.cause) == (name, "error") and words in str(fault)
        raises, crashes = path(step("1 / 0")), path(step("import os\nos._exit(3)"))
        *clean, crash = smoke_test.run([(p, [second]) for p in (path(sound), raises, crashes)], 60)
        [hang] = smoke_test.run([(path(step("while True:\n    pass")), [second])], 0.3)
    assert clean == [None, None]  # a sample breaks honest code too, so an error is left to a fold
    assert (crash.step, crash.cause, hang.step, hang.cause) == (second, "crash", second, "timeout")
