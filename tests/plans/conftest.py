import pytest

from spio.core.budget import Allowance
from spio.core.evidence import Evidence
from spio.core.profile import profile
from spio.modules.agent import Context


@pytest.fixture(scope="session")
def context_for():
    def make(task, table, metric="rmse", **changes):
        facts = {"evidence": Evidence(), "round": 1, "base": None, "finished": ()}
        facts |= {
            "rows": len(table),
            "time": Allowance(baseline=0.06, model=0.2),
            "pace": 2.0,
            "affordable": 100.0,
            "folds": 8,
            "catboost": True,
        }
        return Context(task, profile(task, table), metric, **facts | changes)

    return make
