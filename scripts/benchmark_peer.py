"""Trains one of SPIO's peers for benchmark.py. Runs in the peers' environment, without SPIO.

Reads train.csv and test.csv in the current folder, and writes predictions.csv there, and in
seconds.txt how long predicting took.
"""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

METRICS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}

# Each peer's own options. Within a minute, AutoGluon's stacking and its trial run of stacking
# would take most of the time, so its best preset runs with bagging alone.
PEERS: dict[str, dict[str, Any]] = {
    "autogluon": {},
    "autogluon-best": {
        "presets": "best_quality_v150",
        "num_stack_levels": 0,
        "dynamic_stacking": False,
    },
    "flaml": {},
}


@dataclass(frozen=True)
class Order:
    peer: str
    target: str
    task: str
    seconds: float
    seed: int


Predict = Callable[[pd.DataFrame], pd.DataFrame]


def with_autogluon(order: Order, train: pd.DataFrame) -> Predict:
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor(
        order.target, order.task, METRICS[order.task], path="model", verbosity=1
    ).fit(train, time_limit=order.seconds, **PEERS[order.peer])
    if order.task == "regression":
        return lambda test: predictor.predict(test).to_frame(order.target)
    return predictor.predict_proba


def with_flaml(order: Order, train: pd.DataFrame) -> Predict:
    from flaml import AutoML

    y = train.pop(order.target)
    # FLAML hands column names to learners that reject punctuation.
    train.columns = pd.Index([f"x{number}" for number in range(train.shape[1])])
    search = AutoML(
        task="regression" if order.task == "regression" else "classification",
        metric=METRICS[order.task],
        time_budget=order.seconds,
        seed=order.seed,
        verbose=1,
        **PEERS[order.peer],
    )
    search.fit(train, y)

    def predict(test: pd.DataFrame) -> pd.DataFrame:
        test = test.set_axis(train.columns, axis=1)
        if order.task == "regression":
            return pd.DataFrame({order.target: search.predict(test)})
        return pd.DataFrame(search.predict_proba(test), columns=search.classes_)

    return predict


if __name__ == "__main__":
    order = Order(**json.loads(sys.argv[1]))
    learn = with_flaml if order.peer == "flaml" else with_autogluon
    predict, test = learn(order, pd.read_csv("train.csv")), pd.read_csv("test.csv")
    start = time.perf_counter()
    predictions = predict(test)
    Path("seconds.txt").write_text(f"{time.perf_counter() - start:.3f}")
    predictions.to_csv("predictions.csv", index=False)
