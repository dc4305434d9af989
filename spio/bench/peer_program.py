"""Trains one peer. It runs in the peers' own environment, and so imports nothing of SPIO.

Reads train.csv and test.csv in the current folder, and writes result.npz there.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from importlib import import_module
from typing import Any

# Within a minute, AutoGluon's stacking and its trial run of stacking would take most of the time,
# so its best preset runs with bagging alone.
_BEST = {"presets": "best_quality_v150", "num_stack_levels": 0, "dynamic_stacking": False}
NOT_INSTALLED = 3  # an exit status

Predict = Callable[[Any], Any]


def with_autogluon(library: Any, train: Any, asked: dict[str, Any]) -> Predict:
    weights = {"sample_weight": "weight", "weight_evaluation": True} if "weight" in train else {}
    predictor = library.TabularPredictor(
        "y", asked["task"], asked["metric"], path="model", verbosity=1, **weights
    )
    preset = _BEST if asked["system"] == "autogluon-best" else {"presets": "medium"}
    predictor.fit(train, time_limit=asked["seconds"], num_cpus=asked["threads"], **preset)
    return predictor.predict if asked["task"] == "regression" else predictor.predict_proba


def with_flaml(library: Any, train: Any, asked: dict[str, Any]) -> Predict:
    weights = {"sample_weight": train.pop("weight").to_numpy()} if "weight" in train else {}
    search = library.AutoML(
        task="regression" if asked["task"] == "regression" else "classification",
        metric=asked["metric"],
        time_budget=asked["seconds"],
        n_jobs=asked["threads"],
        seed=asked["seed"],
        verbose=1,
    )
    search.fit(train.drop(columns="y"), train["y"], **weights)
    return search.predict if asked["task"] == "regression" else search.predict_proba


def main(asked: dict[str, Any]) -> None:
    flaml = asked["system"] == "flaml"
    try:
        np, pd = import_module("numpy"), import_module("pandas")
        library = import_module("flaml.automl.automl" if flaml else "autogluon.tabular")
    except ImportError as error:
        print(error)
        sys.exit(NOT_INSTALLED)
    threading.Thread(target=_end_with_the_sweep, daemon=True).start()
    train, test = (pd.read_csv(f"{part}.csv", low_memory=False) for part in ("train", "test"))
    start = time.monotonic()
    predict = (with_flaml if flaml else with_autogluon)(library, train, asked)
    trained = time.monotonic()
    predictions = np.asarray(predict(test), dtype=float)
    seconds = [trained - start, time.monotonic() - trained]
    np.savez("result.npz", predictions=predictions, seconds=seconds)


def _end_with_the_sweep() -> None:
    os.read(0, 1)  # returns once the process that holds the pipe is gone
    os._exit(1)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
