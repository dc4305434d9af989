import pytest

from spio.core.evidence import Evidence
from spio.core.profile import profile
from spio.modules.agent import Brief


@pytest.fixture(scope="session")
def brief_for():
    def make(task, table, metric="rmse", **changes):
        facts = {"evidence": Evidence(), "round": 1, "base": None, "finished": ()}
        facts |= {
            "rows": len(table),
            "pace": 2.0,
            "affordable": 100.0,
            "folds": 8,
            "catboost": True,
        }
        return Brief(task, profile(task, table), metric, **facts | changes)

    return make
