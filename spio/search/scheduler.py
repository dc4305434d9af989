"""Where a budget goes. Every share of time is in this file, and nothing here runs anything.

    | first model | rounds: features, models, tuning | studies | gate | final fits | finishing |
                  | the studies fill idle workers    |

The shares were set by hand while racing the tables of docs/benchmarks.md at 15 s and 60 s on two
cores. None has a measurement of its own.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from spio.core.budget import Allowance, Budget
from spio.core.evidence import Evidence
from spio.core.plan import MODULES, Module, PlanPath
from spio.core.settings import Settings
from spio.core.task import SMALL
from spio.harness.folds import Folds
from spio.harness.trainer import Need

# Shares of the budget.
_FEATURES_FIRST = 0.26  # within which features are settled before any other model is paid for
_FEATURES_GAINING = 0.34  # the same, while they go on gaining
_FEATURES_CLOSE = 0.45  # with less than this left, new features come too late for the models
_SPARE_FOLD = 0.02  # for the chosen paths' fits on each spare fold
_GATE_KEPT, _GATE_BUILTIN, _GATE_OTHER = 0.05, 0.08, 0.25  # set aside; in all; for one check
_SMOKE_TEST, _FAILURES, _IDEAS = 0.08, 0.1, 0.1
# Kept from other agents while an LLM's plans for these modules are yet to arrive.
_AWAITED: Mapping[Module, float] = {"feature_engineering": 0.25, "model_selection": 0.1}
_ATTRIBUTION = 0.04  # for measuring the best models without an LLM's features
_EMBEDDINGS = 0.5  # of what is left
OWN_FEATURES = 0.15  # of a later target's time, that one more fit of the features may take
_LEADING = 0.8  # see `target_seconds`
# Seconds.
_GATE_SECONDS, _CHOOSING_SECONDS, _SAVING_SECONDS, _LEAST_JOB_SECONDS = 1.4, 0.3, 0.6, 3.0
_ATTRIBUTION_SECONDS = 1.2  # at least
_STACKED_STEP = 0.7  # of a Xeon core, for each feature plan beyond the first
_SECONDS_A_CELL = 1.5e-6  # of writing a CSV file
_VALIDATED_A_SECOND = 5000  # about the most rows that a second of budget puts in oof.csv
UNLIMITED = 86_400.0

_WORK_A_SECOND = 13_000  # see `make_folds`; it leaves room for about ten paths
_PAIRS_A_SECOND = 40_000  # of work; a pass over so many takes about a twentieth of it
_PATIENCE, _PROGRESS = 4, 0.0005  # rounds that may pass without this share off the blend's loss
_IDLE_TRIALS, _STUDY_PROGRESS = 60, 0.001  # the same, for the studies


@dataclass(frozen=True)
class Capacity:
    """What folds and plans are sized for. The defaults make the sizes the same on any machine."""

    seconds: float
    speed: float = 1.0  # of a core, beside a 2 GHz Xeon's
    jobs: int = 2

    def work(self, folds: int) -> float:
        """Xeon seconds that sizes are shares of. Workers beyond a path's folds run other paths.

        It grows more slowly than the budget, so that a long search also tries more.
        """
        seconds = self.seconds * self.speed
        return min(self.jobs, folds) * min(seconds, 60 * (seconds / 60) ** 0.75)

    @property
    def path_work(self) -> float:
        """What one path may cost over all its folds, in the units of `make_folds`."""
        return _WORK_A_SECOND * self.work(8)

    @property
    def fits(self) -> int:
        """About so many in the whole model; docs/search.md gives what that costs."""
        return round(min(32, 10 * max(1, self.seconds * self.jobs / 120) ** 0.5))


def usable_rows(seconds: float) -> int:
    """Beyond so many, reading the cells would take the time that is needed to learn from them."""
    return int(max(500_000, 15_000 * seconds))


def target_seconds(left: float, targets: int, leading: bool) -> float:
    """For the next of so many targets. The `leading` one finds and fits the features for all."""
    shares = 1 + _LEADING * (targets - 1) ** 0.5 if leading else 1
    return max(1.0, left * shares / (shares + targets - 1))


def trial_seconds(fit_seconds: float) -> float:
    """For the fits of `spio try`. Starting and the gate take about three seconds more."""
    return 0.17 * fit_seconds - 3.0


def report_seconds(seconds: float) -> float:
    """From half a minute, enough to measure importance on most tables."""
    return max(0.3, 0.015 * seconds) if seconds < 25 else min(3.0, 1.0 + 0.005 * seconds)


def describing_seconds(rows: int, columns: int) -> float:
    """For the summaries of the rows, the intervals and the worst segments."""
    return 5e-4 * columns + 3e-7 * min(min(rows, 20_000) * columns, 2_000_000)


def finishing_seconds(
    seconds: float, rows: int, other_rows: int, width: int, report_loading: float | None
) -> float:
    """What saving a run takes, with `width` cells for its validated rows and for `other_rows`.

    On a slow or busy machine, saving and the report are as much slower as loading the report's
    templates was. That is None if there will be no report.
    """
    validated = min(rows, _VALIDATED_A_SECOND * seconds)  # which Arrow writes five times as fast
    writing = _SECONDS_A_CELL * (validated / 5 + other_rows) * width
    if report_loading is None:
        return _SAVING_SECONDS + writing
    saving = max(_SAVING_SECONDS, min(3 * report_loading, 0.15 * seconds, 2.6))
    return saving + writing + report_seconds(seconds)


class Scheduler:
    def __init__(
        self,
        budget: Budget,
        settings: Settings,
        folds: Folds,
        jobs: int,
        capacity: Capacity,
        finishing: float,
        refit: bool,
    ) -> None:
        """`finishing` seconds follow the search."""
        self.round = 1
        self.refit = refit  # whether the chosen paths are fitted on all rows, or on spare folds
        self._budget, self._settings, self._folds, self.jobs = budget, settings, folds, jobs
        self.capacity, self._finishing = capacity, finishing + _CHOOSING_SECONDS
        self._job_limit = max(_LEAST_JOB_SECONDS, self._share(0.25 if folds.core[2:] else 0.6))
        self._vital = False
        # A small table has time for a whole first round, which shows what each module can give.
        # Its features get that time back.
        self._small, self._first_round = len(folds.splits[0][0]) < SMALL, 0.0
        self._gate_spent = 0.0  # on built-in paths
        self._expected: list[Need] = []
        self._wanted: list[Need] = []
        self._predicting = self._for_stack = self._for_saving = self._for_arrivals = 0.0
        self._progress = math.inf, 0, 0.0  # the blend's last loss to count, after what trials, when
        # Work in hand may run on into this, but nothing new is planned for it.
        self.spare = 0.0 if refit else self._share(_SPARE_FOLD) * len(folds.spare)
        self._for_gate = min(self._share(_GATE_KEPT), _GATE_SECONDS) * settings.checks.gate
        self._kept, self._for_attribution = self._for_gate, 0.0
        if refit:  # a fit for each chosen path, where the search made one for each fold
            self._kept += self._share(max(0.1, 0.7 / (len(folds.core) + 1)))

    @property
    def left(self) -> float:
        """Seconds until the work of this stage must have ended."""
        kept = self._kept + self._for_stack + self._for_saving + self._for_arrivals
        kept += self._for_attribution
        return self._budget.left - self._finishing - self._predicting - kept

    @property
    def free(self) -> float:
        """Seconds for which new work may be planned."""
        return self.left - self.spare

    # The stages

    @contextmanager
    def vital(self) -> Iterator[None]:
        """For the one fit without which there is no model: it hurries, but is never stopped."""
        self._vital = True
        try:
            yield
        finally:
            self._vital = False

    @contextmanager
    def awaiting(self, modules: Iterable[Module]) -> Iterator[None]:
        """Meanwhile, no work may use the time that these modules' coming plans will need."""
        self._for_arrivals = self._share(sum(_AWAITED.get(module, 0.0) for module in modules))
        try:
            yield
        finally:
            self._for_arrivals = 0.0

    @contextmanager
    def attributing(self) -> Iterator[None]:
        """Meanwhile, work has the time that was kept for it, and as much again if that is free."""
        seconds, self._for_attribution = self._for_attribution, 0.0
        self._for_arrivals = max(0.0, self.left - 2 * seconds)
        try:
            yield
        finally:
            self._for_arrivals = 0.0

    def rounds(self, evidence: Evidence, blend_loss: Callable[[], float]) -> Iterator[int]:
        """Until time runs out, a round brings no plan, or several bring no better blend."""
        lowest, idle = math.inf, 0
        while self.free > 0 and idle < _PATIENCE:
            known = len(evidence.plans)
            yield self.round
            if self._small and self.round == 1:
                self._first_round = min(0.7 * self._budget.spent, self._share(_FEATURES_FIRST))
            last = self.round == self._settings.search.rounds
            if last or self.free <= 0 or len(evidence.plans) == known:
                return
            if evidence.finished:
                loss = blend_loss()
                lowest, idle = min(loss, lowest), 0 if loss < lowest * (1 - _PROGRESS) else idle + 1
            self.round += 1

    def features_come_first(self, gaining: bool = False) -> bool:
        """Whether models should wait for more features, lest they be paid for twice.

        They wait longer for features that are `gaining`: one of this round's has won.
        """
        share = _FEATURES_GAINING if gaining else _FEATURES_FIRST
        early = self._budget.spent - self._first_round <= self._share(share)
        early &= self.round > 1 or not self._small
        return early and self.orders_turns

    @property
    def orders_turns(self) -> bool:
        """Whether it may put a turn off. If not, the user has set the rounds or their order."""
        search = self._settings.search
        return search.rounds is None and search.planner == "fixed"

    def too_late_for(self, module: Module) -> bool:
        late = self.left + self._first_round / 2 < self._share(_FEATURES_CLOSE)
        return module in MODULES[:2] and self.round > 1 and late

    def trials_at_once(self, models_known: bool) -> int:
        """Of the studies. Until other models have been tried, only workers that no race could use.

        With `search.rounds` there are none: their results depend on which job ends first.
        """
        if self._settings.search.rounds is not None or self.free <= 0:
            return 0
        return self.jobs + 1 if models_known or self.jobs > 2 * len(self._folds.core) else 0

    def stalled(self, loss: float, trials: int) -> bool:
        """Whether many trials, and twice the time that led to it, have not bettered the blend."""
        lowest, before, when = self._progress
        if loss < lowest * (1 - _STUDY_PROGRESS):
            self._progress = loss, trials, self._budget.spent
            return False
        return trials - before >= _IDLE_TRIALS + self.jobs and self._budget.spent > 3 * when

    def ends_early(self) -> bool:
        return self._settings.search.rounds is None and self.free > self._share(0.15)

    def begin_choosing(self) -> None:
        """Release all that was set aside, but a little for the gate."""
        self._kept, self._for_stack = min(_GATE_SECONDS, self._share(0.03)) + self._for_stack, 0.0

    def begin_final_fits(self) -> None:
        self._kept, self._job_limit = 0.0, max(self._job_limit, self._budget.seconds)

    # What is worth starting

    def allowance(self, tuned: bool) -> Allowance:
        """Until the baseline has been `tuned`, time is held for that: it is the surest gain."""
        folds, rows = len(self._folds.core), len(self._folds.splits[0][0])
        pace, speed = self.capacity.work(folds) / folds, self.capacity.speed
        left = self.free * speed * self.jobs / folds
        return Allowance(
            speed=speed,
            pace=pace,
            baseline=(0.03 if rows < 100_000 else 0.05) * pace,
            model=0.1 * pace,
            patient_fit=0.12 * pace,
            trial=0.03 * pace,
            boosting_search=0.14 * pace,
            pairs=_PAIRS_A_SECOND * self.capacity.work(folds),
            left=left,
            for_models=left * (0.9 if tuned else 0.55),
            for_variants=left - (0.0 if tuned else 0.28 * pace),
            for_gambles=0.07 * left,
            deadline=self._budget.spent + self.left,
            for_embeddings=_EMBEDDINGS * self.free,
            written_fit=max(0.3, 0.08 * pace / speed),
            ideas=max(_LEAST_JOB_SECONDS, self._share(_IDEAS)),
            smoke_test=max(_LEAST_JOB_SECONDS, self._share(_SMOKE_TEST)),
            failures=self._share(_FAILURES),
        )

    def affords(self, worker_seconds: float, final: bool = False) -> bool:
        """`final` fits are tried a little beyond the estimate, as no other work wants the time."""
        return worker_seconds <= (1.1 if final else 1.0) * self.left * self.jobs

    def affords_trial(self, first: float, later: float) -> bool:
        """Whether a path can be finished, if its first fold takes so long, and each other fold."""
        folds = len(self._folds.core)
        return first + later * math.ceil((folds - 1) / self.jobs) < self.free

    def trial_batches(self, count: int) -> Iterator[int]:
        """Up to `count` batches of one search for settings, while the next would end in time."""
        floor = self.left * (0.5 if self.round == self._settings.search.rounds else 0.75)
        seconds = 0.0
        for batch in range(count):
            if (before := self.left) - seconds < floor:
                return
            yield batch
            seconds = before - self.left

    def expect(self, needs: Iterable[Need]) -> None:
        """Name the fits that the next turn will ask for."""
        self._expected = list(needs)

    def foresee(self, predicting: float, wanted: Iterable[Need]) -> None:
        """Name what the model would take if chosen now: seconds of predicting, and further fits."""
        self._predicting, self._wanted = predicting, list(wanted)

    def keep_for(self, base: PlanPath, finished: Sequence[PlanPath]) -> None:
        """Each feature plan makes the gate and the saving take longer. So does an LLM's code."""
        seconds = _STACKED_STEP * max(0, len(base.stack) - 2) / self.capacity.speed
        self._for_stack = min(seconds, self._share(_GATE_BUILTIN - _GATE_KEPT))
        self._for_saving = self._for_stack
        self._for_stack += self._for_gate * any(path.generated for path in (base, *finished))
        self._for_attribution = max(_ATTRIBUTION_SECONDS, self._share(_ATTRIBUTION)) * base.advised

    def idle_work(self, needs: Iterable[Need] = ()) -> list[Need]:
        """What idle workers should do, the most urgent first."""
        return [*needs, *self._expected]

    def last_resort(self) -> list[Need]:
        """For workers that not even a trial needs."""
        return self._wanted if self.spare else []

    # How long one job may take: the trainer's `Deadlines`, and the gate's

    def may_start(self, expected: float) -> bool:
        return self._vital or self.left > expected + 0.1

    def job_limit(self, path: PlanPath) -> float:
        """Built-in plans size themselves to the budget. Others might run for ever."""
        builtin = path.builtin and path["tuning"].source == "builtin"
        return UNLIMITED if builtin else self._job_limit

    def job_seconds(self, path: PlanPath) -> float:
        return UNLIMITED if self._vital else min(self.left, self.job_limit(path))

    def training_seconds(self, path: PlanPath, first: bool) -> float:
        """When a model should stop itself, so that it can still predict before it is killed."""
        seconds = (0.8 if first else 0.92) * min(self.job_seconds(path), self.left) - 0.1
        return max(seconds, 0.7 if self._vital else 0.1)

    @contextmanager
    def checking(self, paths: Sequence[PlanPath]) -> Iterator[Callable[[PlanPath], float]]:
        """Gives the seconds that the gate has for each of these paths."""
        start, limit = self._budget.spent, self._budget.left - 0.5
        builtin = max(0.0, self._share(_GATE_BUILTIN) - self._gate_spent)
        yield lambda path: min(limit, builtin if path.builtin else self._share(_GATE_OTHER))
        if all(path.builtin for path in paths):
            self._gate_spent += self._budget.spent - start

    def _share(self, share: float) -> float:
        return share * self._budget.seconds
