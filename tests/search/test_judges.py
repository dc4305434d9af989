"""Preprocessing that is judged by a smooth model, and stacks that share their steps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.plan import Plan
from spio.core.settings.files import settings_from
from spio.core.task import Table, Task
from spio.modules.model_selection import families
from spio.modules.template import render
from spio.search.setup import set_up
from spio.workers.local import LocalExecutor


class Watched(LocalExecutor):
    def __init__(self):
        super().__init__(2)
        self.begun = 0

    def run(self, job):
        self.begun += "begun" in job.arguments
        return super().run(job)


@pytest.fixture
def search(tmp_path):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(400, 3))
    X = pd.DataFrame(np.sinh(4 * hidden), columns=list("abc")).assign(
        d=rng.integers(20, size=400) * 1.0
    )
    table = Table(X, hidden.sum(axis=1), np.arange(400))
    task = Task("regression", "y", dict.fromkeys(X, "numeric"), ())

    def begin(name, executor):
        given = {
            "budget": Budget(8, -600, lambda: 0.0),
            "journal": Journal(),
            "folder": tmp_path / name,
        }
        return set_up(task, table, settings_from({"search.rounds": 2}), executor=executor, **given)

    return begin


@pytest.mark.slow
def test_scaling_is_judged_by_a_smooth_model_and_leaves_the_trees_alone(search):
    with LocalExecutor(2) as executor, search("run", executor) as loop:
        loop.race.baseline()
        base, evidence = loop.evidence.base, loop.evidence
        family = next(f for f in families.others(loop.context()) if f.name == "mlp")
        loop.race.run([Plan("model_selection", "mlp", family.code, "", base.stack[0])])
        loop.scheduler.round = 2
        plans = loop.agents["preprocessing"][1].variants(loop.context())
        assert plans[0].name == "normal_scores" and plans[0].judge["model_selection"].name == "mlp"
        loop.race.run(plans)
    assert evidence.status[plans[0].id] == "kept" and evidence.gains[plans[0].id] > 0.1
    assert evidence.base == base
    assert evidence.finished[0].label == "normal_scores > plain > mlp > defaults"


def test_a_stack_that_goes_on_from_a_shorter_one_predicts_the_same(search):
    def measured(name, stepwise):
        with Watched() as executor, search(name, executor) as loop:
            last, evaluator = loop.evidence.base.stack[0], loop.race.evaluator
            for idea, values in {
                "arithmetic": {},
                "repeated_values": {"KEYS": ["d"], "COUNTED": ["d"]},
                "selection": {"COUNT": 6},
            }.items():
                if stepwise:
                    evaluator.measure([loop.evidence.path_for(last)], [0])
                code = render(f"feature_engineering/plans/{idea}.py", **values)
                last = replace(last, name=idea, code=code, parent=last, selects=idea == "selection")
            (scored,) = evaluator.measure([path := loop.evidence.path_for(last)], [0])
            return executor.begun, evaluator.oof(path, [0]).tolist(), scored.outputs

    (resumed, *first), (fresh, *second) = measured("one", True), measured("two", False)
    assert (resumed, fresh) == (2, 0) and first == second
