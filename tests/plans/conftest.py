from dataclasses import fields

import pytest

from spio.core.budget import Allowance
from spio.core.evidence import Evidence
from spio.core.journal import Journal
from spio.core.profile import profile
from spio.modules.agent import Context
from spio.modules.registry import baseline_path


@pytest.fixture(scope="session")
def context_for():
    """Small plans, and all the time in the world."""

    def make(task, table, metric="rmse", **changes):
        sizes = {"pace": 2.0, "baseline": 0.06, "model": 0.2}
        time = Allowance(**{field.name: 100.0 for field in fields(Allowance)} | sizes)
        facts = {"rows": len(table), "folds": 8, "round": 1, "time": time, "catboost": True}
        evidence = Evidence(Journal())
        context = Context(task, profile(task, table), metric, evidence=evidence, **facts | changes)
        evidence.lead(baseline_path(context))
        return context

    return make
