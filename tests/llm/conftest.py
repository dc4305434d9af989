from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from llm_support import Server, recording

from spio.core.budget import Budget
from spio.core.journal import Journal
from spio.core.task import Table, Task
from spio.harness.folds import make_folds
from spio.runtime.text import TEXT
from spio.workers import confine
from spio.workers.local import LocalExecutor

KEY = "sk-made-up-for-a-test"


@pytest.fixture
def server(monkeypatch):
    for name in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{name}_API_KEY", KEY)
        monkeypatch.delenv(f"{name}_BASE_URL", raising=False)
    monkeypatch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = Server()
    server.key = KEY
    yield server
    server.stop()


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    pytest.importorskip(request.param)
    return request.param


@pytest.fixture(scope="session")
def anywhere():
    """The tests' own plans may run where there is no confinement."""
    return [] if confine.available() else ["llm.unconfined=true"]


@pytest.fixture(scope="session")
def parcels():
    """A task whose answer no built-in feature finds: it is in the sum of a code's digits."""
    rng, rows = np.random.default_rng(0), 240
    codes = [f"{number:06}" for number in rng.integers(0, 10**6, rows)]
    X = pd.DataFrame(
        {
            "weight": np.where(
                rng.random(rows) < 0.2, np.nan, rng.normal(7000, 900, rows).round(3)
            ),
            "city": pd.Series(rng.choice(["Zagrovia", "Quilmouth", "Xanthe"], rows), dtype=TEXT),
            "code": pd.Series([f"Wexil{code}" for code in codes], dtype=TEXT),
        }
    )
    y = np.array([sum(map(int, code)) + rng.normal(0, 2) > 27 for code in codes]).astype(int)
    kinds = {"weight": "numeric", "city": "categorical", "code": "identifier"}
    task = Task("binary", "state", kinds, ("Punctilio", "Tardigrade"), "Which parcels come late?")
    return task, Table(X, y, np.arange(rows))


@pytest.fixture
def advised(tmp_path, parcels, quick_settings, anywhere, monkeypatch):
    """`advised(replies, *overrides)`: a search with a measured baseline and a scripted LLM.

    The clock stands still, and there are only three folds.
    """
    from spio.search import setup

    def three_folds(*arguments):
        return replace(make_folds(*arguments), race=(0, 1, 2), core=(0, 1, 2), spare=())

    monkeypatch.setattr(setup, "make_folds", three_folds)
    with ExitStack() as stack:

        def make(replies, *overrides, clock=lambda: 0.0):
            scripted = recording(tmp_path, replies) if replies else []
            settings = quick_settings(
                *scripted, *anywhere, "modules.candidates=2", "jobs=2", *overrides
            )
            given = {
                "budget": Budget(200, clock=clock),
                "journal": Journal(tmp_path / "journal.jsonl"),
                "executor": stack.enter_context(LocalExecutor(settings.jobs)),
            }
            search = stack.enter_context(setup.set_up(*parcels, settings, folder=tmp_path, **given))
            if settings.preset is None:
                search.race.baseline()
            return search

        yield make


@pytest.fixture
def fit_with(tmp_path, make_table, quick_settings, anywhere):
    """`fit_with(*overrides)`: a whole fit on the customers' table."""
    from spio.api.fit import fit

    def run(*overrides):
        make_table(rows=120).to_csv(tmp_path / "train.csv", index=False)
        keys = [f"data.path={tmp_path / 'train.csv'}", "data.target=target", "budget.seconds=60"]
        return fit(
            quick_settings(*keys, f"out={tmp_path / 'run'}", *anywhere, *overrides), report=False
        )

    return run
