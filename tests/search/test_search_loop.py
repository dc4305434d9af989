import itertools
import pickle
import tempfile
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spio.cli.config import fit_settings
from spio.core.budget import Budget
from spio.core.evidence import Scored
from spio.core.journal import Journal
from spio.core.plan import MODULES, Plan
from spio.core.task import Table, Task
from spio.modules.agent import Agent
from spio.search.setup import search, set_up
from spio.workers.local import LocalExecutor

TASK = Task("regression", "y", {"mass": "numeric", "volume": "numeric", "shop": "categorical"}, ())
BASELINES = ("search.rounds=1", "modules.candidates=0")


def rows(count=200, seed=0, **governing):
    rng = np.random.default_rng(seed)
    mass, volume = rng.lognormal(0, 0.5, (2, count))
    X = pd.DataFrame({"mass": mass, "volume": volume, "shop": rng.choice(list("abc"), count)})
    y = mass / volume * rng.lognormal(0, 0.05, count)
    return Table(X, y, np.arange(count), **governing)


@contextmanager
def searching(folder, executor, *overrides):
    budget, settings = Budget(10, -600, clock=lambda: 0.0), fit_settings(list(overrides))
    given = {"budget": budget, "journal": Journal(), "folder": folder}
    with (
        executor or LocalExecutor(None) as executor,
        set_up(TASK, rows(), settings, executor=executor, **given) as loop,
    ):
        yield loop


@pytest.fixture
def run(tmp_path_factory):
    """Plans are sized for `seconds`, but there is time to spare, however slow the machine."""

    def go(*overrides, table=None, seconds=10, spare=600, clock=lambda: 0.0, listener=None):
        journal = Journal()
        journal.listeners += [listener] if listener else []
        budget, folder = Budget(seconds, -spare, clock), tmp_path_factory.mktemp("run")
        settings, table = fit_settings(list(overrides)), table or rows()
        return search(TASK, table, settings, budget=budget, journal=journal, folder=folder), journal

    return go


@pytest.mark.slow
def test_one_round_is_the_same_on_one_worker_and_on_two(run):
    one, _ = run("search.rounds=1", "jobs=1", seconds=20)
    two, journal = run("search.rounds=1", "jobs=2", seconds=20)
    new = rows(seed=1)
    assert np.array_equal(one.model.predict(new.X), two.model.predict(new.X))

    for module in MODULES:
        plans = two.evidence.plans_of(module)
        assert 1 <= sum(not plan.baseline for plan in plans) <= 2
        assert all(plan.rationale for plan in plans)
    assert not any(event["event"] == "failure" for event in journal.events)
    error = np.sqrt(np.mean((two.model.predict(new.X) - new.y) ** 2))
    assert error < 0.25 * two.trivial_score and two.score < 0.25 * two.trivial_score


@pytest.mark.slow
def test_a_failed_plan_is_a_result_and_an_irreproducible_one_is_never_chosen(run, tmp_path):
    (tmp_path / "broken.py").write_text("def build(task):\n    return 1 / 0\n")
    (tmp_path / "restless.py").write_text(
        "from sklearn.ensemble import ExtraTreesRegressor\n"
        "def build(task):\n    return ExtraTreesRegressor(15)\n"
    )
    files = f"[{tmp_path / 'broken.py'},{tmp_path / 'restless.py'}]"
    result, journal = run(*BASELINES, f"modules.model_selection.plans={files}", seconds=20)
    status = {plan.name: result.evidence.status[id] for id, plan in result.evidence.plans.items()}
    assert (status["broken"], status["restless"]) == ("failed", "rejected")
    assert [path["model_selection"].name for path in result.paths] == ["lightgbm"]
    assert any("restless" in warning for warning in journal.warnings)


@pytest.mark.slow
def test_a_search_on_noise_ends_early_and_says_why(run):
    table = replace(rows(), y=np.random.default_rng(3).normal(size=200))
    _, journal = run(table=table)  # its clock stands still
    (ending,) = (event for event in journal.events if event["event"] == "converged")
    assert "constant" in ending["reason"]


def test_a_trial_answers_for_its_own_plan_when_its_study_has_a_newer_one(tmp_path):
    space, versions = "SPACE = {'num_leaves': {'choices': [3, 4]}}", itertools.count()
    with searching(tmp_path, None) as loop:
        loop.race.baseline()
        model = loop.evidence.base["model_selection"]
        loop.studies.open(lambda: [Plan("tuning", "s", f"{space} # {next(versions)}", "", model)])
        loop.studies.run()
    verdicts = [loop.evidence.status[p.id] for p in loop.evidence.plans_of("tuning")]
    assert len(verdicts) > 1 and set(verdicts) <= {"kept", "dropped"}


def test_there_is_a_model_even_when_the_time_is_gone(run):
    ticks = iter(range(0, 10**9, 100))
    result, _ = run(spare=0, clock=lambda: next(ticks))
    assert result.score < result.trivial_score


def test_a_job_that_the_deadline_stops_is_not_the_plans_failure(tmp_path):
    endings = []

    class Watched(LocalExecutor):
        def run(self, job):
            endings.append(super().run(replace(job, seconds=job.seconds if endings else 0.0)))
            return endings[-1]

    with searching(tmp_path, Watched(1)) as loop:
        (outcome,) = loop.race.evaluator.measure([loop.evidence.base], [0])
    assert endings[0].cause == "timeout"
    assert isinstance(outcome, Scored)


def test_ctrl_c_keeps_the_best_so_far(run):
    def press(event):
        if event["event"] == "stage" and event["module"] == "feature_engineering":
            raise KeyboardInterrupt

    result, _ = run("modules.candidates=0", listener=press)
    assert result.interrupted and result.score < result.trivial_score


@pytest.mark.slow
def test_groups_keep_the_score_honest(run):
    groups = np.repeat(np.arange(40), 8)
    twins = rows(40).take(groups)
    y = np.random.default_rng(5).normal(size=40)[groups]
    mixed, _ = run(*BASELINES, table=Table(twins.X, y, np.arange(320)))
    apart, _ = run(*BASELINES, table=Table(twins.X, y, np.arange(320), groups=groups))
    assert mixed.score < 0.6 * mixed.trivial_score
    assert apart.score > 0.9 * apart.trivial_score


def test_with_time_only_later_rows_are_scored_and_the_model_sees_all(run):
    extras = {"weights": np.linspace(1, 2, 200), "groups": np.arange(200) // 2}
    result, _ = run(*BASELINES, table=rows(times=np.arange(200.0), **extras))
    assert result.oof_positions.min() >= 80
    assert [len(member.fits) for member in result.model.members] == [1]


@pytest.mark.parametrize(
    ("optimizer", "weights"), [("optimizer=s", [1.0]), ("optimizer.k=2", [0.5, 0.5])]
)
@pytest.mark.slow
def test_s_takes_the_best_path_and_e_the_best_k(run, optimizer, weights):
    off = [f"modules.{module}.enabled=false" for module in MODULES if module != "model_selection"]
    result, _ = run("search.rounds=1", "modules.candidates=1", optimizer, *off)
    assert [member.weight for member in result.model.members] == weights
    assert list(result.leaderboard["weight"][: len(weights)]) == weights


def test_the_gate_does_not_spend_its_time_waiting_for_a_worker(tmp_path):
    started, busy = threading.Event(), []

    class Slow(LocalExecutor):
        def run(self, job):
            if job.function.endswith("train_model") and not busy:
                busy.append(True)
                started.set()
                time.sleep(0.5)
                ending = super().run(job)
                busy[0] = False
                return ending
            return super().run(job)

    with searching(tmp_path, Slow(1)) as loop:
        trainer, base, seen = loop.race.evaluator.trainer, loop.evidence.base, []
        trainer.queue((base, fold) for fold in trainer.folds.core)
        started.wait()
        loop.race.gate.check = lambda paths, _: seen.append(busy[0]) or {base.key: None}
        assert loop.race.check([base]) == []
    assert seen == [False]
    assert not trainer.has(base, 1)


@pytest.mark.slow
def test_no_job_names_a_file_of_this_machine(tmp_path):
    sent = []

    class Recording(LocalExecutor):
        def run(self, job):
            sent.append(job)
            return super().run(job)

    with searching(tmp_path, Recording(2), *BASELINES) as loop:
        loop.run()
    assert {"prepare_features", "train_model"} < {job.function.split(":")[1] for job in sent}
    for job in sent:
        assert not any(isinstance(value, Path) for value in job.arguments.values())
        assert tempfile.gettempdir().encode() + b"/" not in pickle.dumps(job)


def test_the_loop_takes_any_agent(tmp_path):
    code = "from sklearn.dummy import DummyRegressor\ndef build(task):\n    return {}\n"

    class Stubborn(Agent):
        def propose(self, context):
            parent = context.base["feature_engineering"]
            return [
                Plan("model_selection", "first", code.format("1 / 0"), "", parent, source="user")
            ]

        def revise(self, context, outcomes):
            (outcome,) = outcomes
            plan = replace(outcome.path["model_selection"], code=code.format("DummyRegressor()"))
            return [] if isinstance(outcome, Scored) else [replace(plan, name="second")]

    with searching(tmp_path, None, *BASELINES, "checks.gate=false") as loop:
        evidence = (
            replace(loop, agents={m: [] for m in MODULES} | {"model_selection": [Stubborn()]})
            .run()
            .evidence
        )
    status = {plan.name: evidence.status[id] for id, plan in evidence.plans.items()}
    assert status["first"] == "failed" and status["second"] in ("kept", "dropped")


@pytest.mark.parametrize(("limit", "members", "fits"), [(1e6, 2, 10), (6000, 2, 4), (2000, 1, 1)])
@pytest.mark.slow
def test_the_latency_limit_holds_for_the_whole_blend(tmp_path, limit, members, fits):
    off = [f"modules.{module}.enabled=false" for module in MODULES if module != "model_selection"]
    keys = ["search.rounds=1", "modules.candidates=1", "optimizer.k=2", "checks.gate=false"]
    with searching(tmp_path, None, *keys, *off, f"checks.latency_ms={limit}") as loop:
        timed = loop.race.gate.latency_ms  # for real, but as if each fit took a second more
        loop.race.gate.latency_ms = lambda m: timed(m) + 1000 * sum(len(e.fits) for e in m.members)
        model = loop.run().model
    assert len(model.members) == members == 2 - any("latency" in w for w in loop.journal.warnings)
    assert sum(len(member.fits) for member in model.members) == fits
    assert sum(member.weight for member in model.members) == pytest.approx(1)
