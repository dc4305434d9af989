"""What pandas 3 does by itself, and pandas 2 must be made to do."""

import numpy as np
import pandas as pd

from spio.modules.template import render
from spio.runtime.encoding import encode, learn_encoding
from spio.runtime.model import Member, Model, fit_once
from spio.runtime.pipeline import Labels, Recipe, fit_prefix

IN_PLACE = """
class InPlace:
    def fit(self, X, y):
        return self

    def fit_transform(self, X, y):
        return self.transform(X)

    def transform(self, X):
        X.loc[:, "a"] *= 2
        return X

    def predict(self, X):
        return self.transform(X)["a"]

def build(task):
    return InPlace()
"""


def recipe(**code):
    return Recipe("regression", 0, "rmse", {"a": "numeric"}, 0, code)


def test_plans_that_work_in_place_change_nobody_elses_frame():
    X = pd.DataFrame({"a": np.arange(20.0)})
    path = recipe(preprocessing=IN_PLACE, model_selection=IN_PLACE)
    member = Member(0.5, {}, path, (fit_once(path, X, Labels(np.arange(20.0))),))
    predictions = Model((member, member)).predict(X, threads=1)
    assert X["a"].tolist() == list(range(20))
    assert predictions.tolist() == list(range(0, 80, 4))


def test_a_blank_code_stays_blank_as_a_label():
    X = pd.DataFrame({"a": [1.0, np.nan, 2.0, 2.0] * 5})
    path = recipe(preprocessing=render("preprocessing/plans/codes.py", COLUMNS=["a"]))
    labels = fit_prefix(path, X, Labels(np.arange(20.0)))[1]["preprocessing"]["a as label"]
    assert labels.fillna("blank").tolist()[:3] == ["1.0", "blank", "2.0"]


def test_the_encoding_tells_a_blank_from_the_word_nan_and_takes_early_dates():
    words = pd.Series(["nan", None, "nan", np.nan], dtype=object)
    days = pd.Series(["1700-01-01", "2000-01-02", None, None], dtype="datetime64[ns]")
    X = pd.DataFrame({"word": words, "day": days})
    encoded = encode(X, learn_encoding(X))
    assert encoded["word"].tolist() == [2, 0, 2, 0]
    assert encoded["day"].tolist()[:2] == [-109_572, 1]
