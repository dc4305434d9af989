"""The scheduler alone, with a clock that the test moves and made-up costs."""

from types import SimpleNamespace

import numpy as np
import pytest

from spio.core.budget import Budget
from spio.core.settings.files import settings_from
from spio.harness.folds import Folds
from spio.search.scheduler import Capacity, Scheduler, finishing_seconds

BUILTIN = {"tuning": SimpleNamespace(source="builtin")}


class FakePath(dict):
    def __init__(self, builtin):
        super().__init__(BUILTIN)
        self.builtin = builtin


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


def scheduled(seconds=100, jobs=2, core=4, refit=False, planned=None, rows=700, **keys):
    splits = dict.fromkeys(range(8), (np.arange(rows), np.arange(100)))
    folds = Folds(splits, (0, 1), tuple(range(core)), tuple(range(core, 8)))
    clock = Clock()
    budget = Budget(seconds, clock=clock)
    capacity = Capacity(planned or seconds)
    scheduler = Scheduler(budget, settings_from(keys), folds, jobs, capacity, 1.0, refit)
    return scheduler, clock, budget


def rounds(scheduler, clock, seconds=1.0, plans=lambda round: 1, loss=lambda round: 1 / round):
    evidence, taken = SimpleNamespace(plans=[], finished=[1]), []
    for round in scheduler.rounds(evidence, lambda: loss(taken[-1])):
        taken.append(round)
        clock.now += seconds
        evidence.plans += [None] * plans(round)
    return len(taken)


def test_time_is_released_stage_by_stage():
    scheduler, _, _ = scheduled()
    assert scheduler.left == pytest.approx(100 - 1 - 0.3 - 1.4)
    assert scheduler.free == pytest.approx(scheduler.left - 4 * 2)
    scheduler.foresee(predicting=5.0, wanted=[])
    scheduler.begin_choosing()
    scheduler.begin_final_fits()
    assert scheduler.left == pytest.approx(100 - 1 - 0.3 - 5)


def test_a_refit_is_paid_for_in_place_of_the_spare_folds():
    scheduler, _, _ = scheduled(refit=True)
    assert scheduler.free == scheduler.left == pytest.approx(100 - 1 - 0.3 - 1.4 - 14)
    scheduler.foresee(0.0, ["spare"])
    assert scheduler.last_resort() == []


def test_idle_workers_get_the_race_then_the_next_turn_then_the_models_fits():
    scheduler, _, _ = scheduled()
    scheduler.foresee(0.0, ["model"])
    scheduler.expect(["next"])
    assert scheduler.idle_work(["race"]) == ["race", "next"]
    assert scheduler.last_resort() == ["model"]


@pytest.mark.parametrize(
    ("keys", "how", "count"),
    [
        ({}, {"seconds": 10}, 9),  # 89.3 s are free
        ({"search.rounds": 3}, {}, 3),
        ({}, {"plans": lambda round: round < 5}, 5),
        ({}, {"loss": lambda round: 1 / min(round, 3)}, 7),
    ],
    ids=["time", "setting", "no new plan", "no progress"],
)
def test_what_ends_the_rounds(keys, how, count):
    scheduler, clock, _ = scheduled(**keys)
    assert rounds(scheduler, clock, **how) == count


def test_a_small_table_gets_a_whole_first_round_and_its_features_the_time_back():
    scheduler, clock, _ = scheduled()
    turns = scheduler.rounds(evidence := SimpleNamespace(plans=[], finished=[]), float)
    assert next(turns) == 1 and not scheduler.features_come_first()
    clock.now, evidence.plans = 40, ["one"]
    assert next(turns) == 2 and scheduler.features_come_first()


def test_features_come_first_and_close_early():
    scheduler, clock, _ = scheduled(rows=7000)
    assert scheduler.features_come_first()
    clock.now = 30
    assert scheduler.features_come_first(gaining=True) and not scheduler.features_come_first()
    clock.now = 60
    assert not scheduler.features_come_first()
    assert not scheduler.too_late_for("feature_engineering")  # the first round is always whole
    scheduler.round = 2
    assert scheduler.too_late_for("feature_engineering") and not scheduler.too_late_for("tuning")
    assert not scheduled(rows=7000, **{"search.rounds": 1})[0].features_come_first()


def test_sizes_follow_the_planned_budget_and_not_the_clock_or_the_cores():
    early = scheduled()[0].allowance(tuned=False)
    scheduler, clock, _ = scheduled(seconds=500, jobs=8, planned=100)
    clock.now = 400
    late = scheduler.allowance(tuned=True)
    assert (late.pace, late.baseline, late.model) == (early.pace, early.baseline, early.model)
    assert late.left == pytest.approx((500 - 400 - 2.7 - 40) * 8 / 4)
    assert early.for_models / early.left < late.for_models / late.left < 1


def test_sizes_grow_with_time_speed_and_cores_but_leave_more_for_trying():
    usual = Capacity(60).work(8)
    assert Capacity(60, speed=2).work(8) == Capacity(120).work(8) > usual
    assert Capacity(60, jobs=4).work(8) == 2 * usual
    assert Capacity(60, jobs=256).work(8) == 4 * usual
    assert usual < Capacity(600).work(8) < 10 * usual


def test_studies_stall_only_after_many_trials_and_much_time_without_gain():
    scheduler, clock, _ = scheduled(seconds=1000)
    clock.now = 100
    assert not scheduler.stalled(1.0, trials=10)
    clock.now = 200
    assert not scheduler.stalled(1.0, trials=500)
    clock.now = 400
    assert not scheduler.stalled(1.0, trials=20)
    assert scheduler.stalled(0.9999, trials=500) and not scheduler.stalled(0.99, trials=500)


def test_waiting_for_an_llm_costs_nothing():
    scheduler, clock, budget = scheduled()
    before = scheduler.left
    with budget.paused():
        clock.now += 1000
    assert scheduler.left == before


def test_only_the_vital_fit_starts_once_time_is_gone():
    scheduler, clock, _ = scheduled()
    clock.now = 500
    assert not scheduler.may_start(0.0)
    with scheduler.vital():
        assert scheduler.may_start(10.0) and scheduler.job_seconds(FakePath(True)) > 3600
        assert scheduler.training_seconds(FakePath(True), first=True) == 0.7
    assert not scheduler.may_start(0.0)


def test_no_plan_of_others_can_take_the_whole_budget():
    scheduler, _, _ = scheduled()
    assert scheduler.job_seconds(FakePath(False)) == 25
    assert scheduler.job_seconds(FakePath(True)) == scheduler.left


def test_built_in_paths_share_one_allowance_for_the_gate():
    scheduler, clock, _ = scheduled()
    ours, theirs = FakePath(True), FakePath(False)
    with scheduler.checking([ours]) as seconds:
        assert seconds(ours) == 8
        clock.now += 5
    with scheduler.checking([ours, theirs]) as seconds:
        assert (seconds(ours), seconds(theirs)) == (3, 25)
    clock.now = 98
    with scheduler.checking([theirs]) as seconds:
        assert seconds(theirs) == 1.5


def test_a_search_for_settings_stops_before_a_batch_that_would_overrun_its_quarter():
    scheduler, clock, _ = scheduled()
    for _ in scheduler.trial_batches(100):
        clock.now += 7
    assert clock.now == 21


@pytest.mark.parametrize("seed", range(25))
def test_jobs_of_any_cost_leave_the_time_to_finish(seed):
    rng = np.random.default_rng(seed)
    seconds = rng.choice([5, 60, 3600])
    scheduler, clock, _ = scheduled(seconds, core=rng.integers(2, 9), refit=rng.random() < 0.5)
    for stage in (lambda: None, scheduler.begin_choosing, scheduler.begin_final_fits):
        stage()
        while scheduler.may_start(expected := rng.exponential(seconds / 30)):
            path = FakePath(rng.random() < 0.5)
            assert scheduler.training_seconds(path, True) <= scheduler.job_seconds(path)
            clock.now += min(expected * rng.lognormal(0, 2), scheduler.job_seconds(path))
    assert clock.now <= seconds - 1.3 + 1e-9


def test_finishing_takes_longer_with_a_report_and_on_a_slow_machine():
    times = [finishing_seconds(60, 1000, 0, 5, loading) for loading in (None, 0.1, 0.6, 60)]
    assert times == sorted(set(times)) and times[-1] < 4
