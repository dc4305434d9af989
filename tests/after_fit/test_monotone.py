"""`data.monotone`, on tables whose truth goes against it."""

import numpy as np
import pandas as pd
import pytest

from spio import load

SQUARES = """
from sklearn.preprocessing import FunctionTransformer

def squares(X):
    return X.join((X.select_dtypes("number") ** 2).add_suffix(" squared"))

def build(task):
    return FunctionTransformer(squares)
"""
PLANS = {
    "feature_engineering": {
        "squares": SQUARES,
        "naming": SQUARES.replace('X.select_dtypes("number")', 'X[["up"]]'),
    },
    "model_selection": {
        "forest": "from sklearn.ensemble import RandomForestRegressor\n"
        "def build(task):\n    return RandomForestRegressor(5)"
    },
}


def table(rng, rows):
    X = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["up", "down", "other"])
    X["shop"] = rng.choice([f"s{n}" for n in range(20)], rows)
    signal = X["up"] + 2 * np.sin(3 * X["up"]) - X["down"] + X["down"] ** 2 + X["other"] ** 2
    signal += X["up"] * X["other"] + X["shop"].str[1:].astype(int) % 3 * X["down"]
    return X.mask(rng.random(X.shape) < 0.03), signal + rng.normal(size=rows)


def sweeps(X, name):
    """Each row with each of 30 rising values of the column, some beyond any in training."""
    return X.loc[X.index.repeat(30)].assign(**{name: np.tile(np.linspace(-5, 5, 30), len(X))})


@pytest.mark.parametrize(
    ("seed", "metric", "more"),
    [
        (0, "rmse", ["modules.candidates=1", "modules.tuning.enabled=false"]),
        pytest.param(1, "mae", [], marks=pytest.mark.slow),
        pytest.param(2, "log_loss", [], marks=pytest.mark.slow),
        pytest.param(3, "rmsle", ["refit=true"], marks=pytest.mark.slow),
    ],
)
def test_no_row_goes_against_it_in_the_run_or_its_export(
    call, in_export, tmp_path, seed, metric, more
):
    rng = np.random.default_rng(seed)
    X, y = table(rng, 800)
    X.assign(y={"log_loss": y > 2, "rmsle": np.exp(y / 3)}.get(metric, y)).to_csv(
        "t.csv", index=False
    )
    for module, plans in PLANS.items():
        for name, code in plans.items():
            (tmp_path / f"{name}.py").write_text(code)
        more = [*more, f"modules.{module}.plans={','.join(f'{name}.py' for name in plans)}"]
    keys = "data.monotone.up=increasing", "data.monotone.down=decreasing", f"metric={metric}"
    more = [*more, "search.rounds=1", "budget.seconds=240"]  # which no slow machine cuts short
    status, _, err = call("fit", "data.path=t.csv", "data.target=y", "out=r", *keys, *more)
    assert status == 0, err
    for named in ("naming was left out: it reads 'up'", "forest was left out", "gaussian_process"):
        assert named in err
    new = table(rng, 60)[0]
    pd.concat([sweeps(new, "up"), sweeps(new, "down")]).to_csv("new.csv", index=False)
    proba = metric == "log_loss"
    call("predict", "run=r", "data.path=new.csv", "out=run.csv", f"proba={proba}")
    in_export("r", "pipeline.py", "predict", "../new.csv", "../export.csv", *["--proba"] * proba)
    in_export("r", "pipeline.py", "train", "../t.csv")
    in_export("r", "pipeline.py", "predict", "../new.csv", "../trained.csv", *["--proba"] * proba)
    for file in ("run.csv", "export.csv", "trained.csv"):
        up, down = np.diff(pd.read_csv(file).iloc[:, -1].to_numpy().reshape(2, -1, 30))
        assert min(up.min(), -down.max()) > -1e-12
        assert min(up.sum(axis=1).mean(), -down.sum(axis=1).mean()) > 0.1
    assert load("r").features(new)["up"].equals(new["up"])


@pytest.mark.parametrize(
    ("kind", "key", "message"),
    [
        ("binary", "region=increasing", "needs an order"),
        ("binary", "age=upwards", "increasing, decreasing"),
        ("binary", "agee=increasing", "Did you mean 'age'"),
        ("multiclass", "age=increasing", "two classes"),
    ],
)
def test_a_direction_that_means_nothing_is_refused(call, make_table, kind, key, message):
    make_table(kind).to_csv("t.csv", index=False)
    status, _, err = call("fit", "data.path=t.csv", "data.target=target", f"data.monotone.{key}")
    assert (status, message in err) == (2, True)
