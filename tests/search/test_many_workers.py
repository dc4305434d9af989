"""The real search on a simulated cluster: jobs compute nothing, and take made-up time."""

import heapq
import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

from spio.cli.config import fit_settings
from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.task import Table, Task
from spio.harness import trainer
from spio.harness.dispatch import Dispatcher
from spio.search.setup import set_up
from spio.workers.executor import Done, Executor

HOUR = 3600


class Cluster(Executor):
    """A model's predictions are the truth plus noise of its own, which falls as the hour passes."""

    def __init__(self, jobs, fit_seconds):
        self.jobs, self.now, self.busy = jobs, 0.0, 0.0
        self.rng, self.data, self.fit_seconds = np.random.default_rng(0), {}, fit_seconds
        self.seconds = 0.0  # of the job that is ending

    def draw_seconds(self):
        return self.fit_seconds * self.rng.lognormal(-0.125, 0.5)

    def put(self, key, value):
        self.data[key] = value[2].x.to_numpy()

    def run(self, job):
        value = {"fitted": pickle.dumps(None), "predict_seconds": 0.0}
        if job.function.endswith("prepare_features"):
            self.data[job.arguments["cache"].key] = self.data[job.arguments["fold"].key]
            value |= {"outputs": {step: {} for step in job.arguments["recipe"].transformers}}
        elif job.function.endswith("train_model"):
            truth = self.data[job.arguments["cache"].key]
            predictions = truth + self.rng.normal(0, 2 - self.now / HOUR, len(truth))
            value |= {"predictions": predictions, "learnt": {}, "importance": {}}
            value |= {"learning_seconds": 0.0}
        else:
            return Done(1e-3, 0.0)  # the timing of a core
        return Done(value, self.seconds)

    def kill(self):
        pass

    def close(self):
        pass


def simulated(cluster):
    class Simulated(Dispatcher):
        """The dispatcher's own order of work, with a queue of endings in place of its threads."""

        def __init__(self, threads, actions):
            super().__init__(0, actions)
            self.endings, self.count = [], itertools.count()

        def wait(self):
            self._supplied = self.supply()
            while len(self._running) < cluster.jobs and (action := self._next()):
                self._running.add(action[0])
                seconds = cluster.draw_seconds()
                ending = cluster.now + seconds, next(self.count), seconds, action
                heapq.heappush(self.endings, ending)
            # What ends within a second is seen together, as by a thread that was busy meanwhile.
            cluster.now += 1
            while self.endings and self.endings[0][0] <= cluster.now:
                _, _, cluster.seconds, (name, call) = heapq.heappop(self.endings)
                call()
                self._running.remove(name)
                cluster.busy += cluster.seconds

        def make_room(self):
            pass  # for the gate, which is off

    return Simulated


@pytest.mark.slow
@pytest.mark.parametrize(("jobs", "fit_seconds"), [(32, 20), (256, 60)])
def test_the_workers_are_busy_through_an_hour(jobs, fit_seconds, tmp_path, monkeypatch):
    cluster = Cluster(jobs, fit_seconds)
    monkeypatch.setattr(trainer, "Dispatcher", simulated(cluster))
    x = np.random.default_rng(0).normal(0, 5, 1200)
    task = Task("regression", "y", {"x": "numeric"}, ())
    table = Table(pd.DataFrame({"x": x}), x, np.arange(len(x)))
    budget, settings = Budget(HOUR, clock=lambda: cluster.now), fit_settings(["checks.gate=false"])
    given = {"budget": budget, "journal": Journal(), "folder": tmp_path, "executor": cluster}
    with set_up(task, table, settings, **given) as loop:
        loop.run()
    print(f"{cluster.busy / (jobs * HOUR):.1%} busy")
    assert cluster.now <= HOUR and cluster.busy >= 0.9 * jobs * HOUR
