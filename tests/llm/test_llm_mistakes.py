"""Each silent mistake, and a look-alike that is sound."""

import pandas as pd
import pytest
from llm_support import LINEAR, step

from spio.core.plan import MODULES, Plan
from spio.llm_agent.joining import joined
from spio.runtime.pipeline import Labels, Recipe, apply_prefix, fit_prefix
from spio.validators.probes.mistakes import find_mistake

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
    return find_mistake(recipe(task, features, model), X, labels, held, list(MODULES[:3]), False)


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
@pytest.mark.filterwarnings("ignore::pandas.errors.ChainedAssignmentError")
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


def test_joined_features_keep_both_halves_though_their_names_clash(parcels):
    task, table = parcels
    ours = Plan("feature_engineering", "ours", step('X["length"] = X["code"].str.len()'), "")
    recoding = step(f'{HEAVY}\nX["city"] = X["city"].str.len()')
    both = joined(ours, Plan("feature_engineering", "theirs", recoding, "", source="llm"))
    prefix, frames = fit_prefix(recipe(task, both.code), table.X, Labels(table.y))
    assert list(frames["feature_engineering"]) == [*table.X, "length", "city (llm)", "heavy"]
    assert apply_prefix(prefix, table.X).equals(frames["encoded"])
    assert both.source == "llm"
