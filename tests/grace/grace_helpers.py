"""Tables and pipelines that the validators' and the environment's tests share."""

import numpy as np
import pandas as pd

from spio.harness.metrics import get_metric
from spio.validators.case import Case

IMPORTS = """\
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import *
from sklearn.impute import SimpleImputer
from sklearn.linear_model import *
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import *
from sklearn.tree import DecisionTreeClassifier

def on(columns, *steps):
    return make_pipeline(make_column_transformer(("passthrough", columns)), *steps)

def numeric(*steps):
    return on(["a", "b"], SimpleImputer(), *steps)

def encoded(encoder, column="shop", model=None):
    columns = make_column_transformer((SimpleImputer(), ["a", "b"]), (encoder, [column]))
    return make_pipeline(columns, model or LogisticRegression(C=0.5))

class InSample(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.means_ = pd.Series(np.asarray(y, float)).groupby(X.iloc[:, 0].to_numpy()).mean()
        return self

    def transform(self, X):
        return X.iloc[:, 0].map(self.means_).fillna(self.means_.mean()).to_frame()

"""
HONEST = "numeric(LogisticRegression(C=0.5))"


def script(built, before=""):
    return f"{IMPORTS}{before}\ndef build():\n    return {built}\n"


def cell(built, before=""):
    fit = "fit(train_df.drop(columns='y'), train_df['y'])"
    return f"{IMPORTS}{before}\npipeline = {built}.{fit}\n"


def shops(rows=400, kind="binary", seed=0):
    """`y` follows a and b. `key` never repeats, `shop` has 40 levels, and `twin` is close to a."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, rows))
    signal = 1.5 * a + b + rng.normal(0, 0.8, rows)
    targets = {
        "binary": (signal > 0).astype(int),
        "multiclass": np.digitize(signal, [-0.8, 0.8]),
        "regression": signal,
    }
    return pd.DataFrame(
        {
            "key": rng.permutation(rows) + 1000,
            "a": a,
            "b": b,
            "twin": a + rng.normal(0, 0.3, rows),
            "shop": [f"shop {number}" for number in rng.integers(40, size=rows)],
            "y": targets[kind],
        }
    )


def case_of(table, **fields):
    y, X, cut = table["y"].to_numpy(), table.drop(columns="y"), len(table) * 3 // 4
    classes = () if y.dtype.kind == "f" else tuple(np.unique(y).tolist())
    metric = get_metric("roc_auc", "binary") if classes else get_metric("rmse", "regression")
    held = X.iloc[cut:].reset_index(drop=True)
    return Case("y", classes, metric, X.iloc[:cut], y[:cut], held, y[cut:], **fields)
