"""How fast the workers' cores are, beside the 2 GHz Xeon for which plans state their costs."""

import time

import numpy as np

from spio.workers.executor import Done, Executor, Job

_REFERENCE = 1.17e-3  # seconds for a round below, by the LightGBM plan's own formula


def measure_speed(executor: Executor) -> float:
    """In steps of a factor of 1.41, so that one machine nearly always gives one figure."""
    ending = executor.run(Job(f"{__name__}:_round_seconds"))
    if not isinstance(ending, Done):  # the baseline will fail too, and say why
        return 1.0
    steps = np.clip(round(2 * np.log2(_REFERENCE / ending.value)), -2, 4)
    return round(float(2 ** (steps / 2)), 2)


def _round_seconds() -> float:
    import lightgbm

    X = np.random.default_rng(0).normal(size=(5000, 20))
    settings = {"num_leaves": 15, "max_bin": 127, "feature_fraction": 0.6, "verbose": -1}
    settings |= {"bagging_fraction": 0.8, "bagging_freq": 1, "num_threads": 1}
    booster = lightgbm.Booster(settings, lightgbm.Dataset(X, X.sum(axis=1), params=settings))
    ends = []
    for _ in range(25):
        booster.update()
        ends.append(time.perf_counter())
    return float(np.median(np.diff(ends)))
