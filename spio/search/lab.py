"""The state of one search: the harness, the evidence, and the best paths so far."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from spio.core.budget import Allowance, Budget
from spio.core.evidence import Evidence, Failed, Outcome, Scored, Status
from spio.core.journal import Journal
from spio.core.plan import MODULES, Plan, PlanPath
from spio.core.profile import profile
from spio.core.settings import Settings
from spio.core.task import Table, Task
from spio.core.tuning_plan import fixed_settings
from spio.harness.folds import ALL_ROWS, first_of, make_folds
from spio.harness.metrics import get_metric
from spio.harness.scorer import Scorer
from spio.harness.trainer import Limits, Need, Trainer
from spio.modules.agent import Context
from spio.modules.registry import make_agents
from spio.runtime.pipeline import Recipe
from spio.search.decision import decision
from spio.search.gate import Gate
from spio.workers.local import LocalExecutor


class Lab:
    """Decisions read only the folds that were asked for with `measure`.

    Idle workers run ahead on others, but what they finish stays unseen until it is asked for, so
    the outcome does not depend on the number of workers or on their timing.
    """

    def __init__(
        self,
        task: Task,
        table: Table,
        settings: Settings,
        budget: Budget,
        journal: Journal,
        workers: LocalExecutor,
        folder: Path,
    ) -> None:
        self.task, self.table, self.settings = task, table, settings
        self.budget, self.journal, self.workers = budget, journal, workers
        self.metric = get_metric(settings.metric, task.kind)
        self.metric.check_target(table.y)
        self.profile = profile(task, table)
        self.evidence = Evidence()
        self.agents = make_agents()
        self.round = 1
        self.kept_back = 0.0  # seconds for what follows the search
        self.slack = 0.0  # more, for further fits of the chosen paths; work in hand may use it
        self.rejected: set[str] = set()  # path keys
        # Folds and plans are sized for the budget, which a resumed run may have changed.
        layouts = [event for event in journal.earlier if event["event"] == "layout"]
        self.planned_seconds: float = layouts[0]["seconds"] if layouts else budget.seconds
        self.folds = make_folds(task, table, self.planned_seconds, settings.seed)
        journal.append(
            "layout", seconds=self.planned_seconds, race=self.folds.race, core=self.folds.core
        )
        share = 0.25 if len(self.folds.core) > 2 else 0.6
        self.limits = Limits(lambda: self.left, max(3.0, share * budget.seconds))
        self.trainer = Trainer(
            task,
            table,
            self.folds,
            self.metric,
            settings.seed,
            workers,
            self.limits,
            journal,
            folder / "work",
        )
        self.ahead: list[Need] = []  # work that will be asked for, to fill idle workers
        self.wanted: list[Need] = []  # and after it, what the model would need if chosen now
        self.gate = Gate(self)
        self._judges: dict[tuple[int, ...], Scorer] = {}
        self._oof: dict[tuple[str, tuple[int, ...]], np.ndarray] = {}
        self._losses: dict[str, float] = {}
        self._announced: tuple[str, bool] | None = None
        self._base: PlanPath | None = None

    @property
    def left(self) -> float:
        return self.budget.left - self.kept_back

    @property
    def free(self) -> float:
        """Seconds for which new work may be planned."""
        return self.left - self.slack

    def affords(self, worker_seconds: float, share: float = 1.0) -> bool:
        return worker_seconds <= share * self.left * self.workers.jobs

    @property
    def base(self) -> PlanPath:
        """The best preprocessing and features so far, with the baseline model."""
        if self._base is None:
            self._base = self.path_for(self.agents["preprocessing"].baseline(self.context(), None))
        return self._base

    @base.setter
    def base(self, path: PlanPath) -> None:
        self._base = path

    @property
    def leader(self) -> PlanPath:
        """The best path on the best features."""
        alike = (path for path in self.finished() if path.prefix_key == self.base.prefix_key)
        return next(alike, self.base)

    def finished(self) -> list[PlanPath]:
        """The paths that have all the core folds, best first."""
        core = self.folds.core
        paths = [
            scored.path
            for scored in self.evidence.scored
            if scored.losses.keys() >= set(core) and scored.path.key not in self.rejected
        ]
        for path in paths:
            if path.key not in self._losses:
                self._losses[path.key] = self.judge(core).smooth_loss(self.oof(path, core))
        return sorted(paths, key=lambda path: self._losses[path.key])

    def context(self) -> Context:
        folds = len(self.folds.core)
        return Context(
            task=self.task,
            profile=self.profile,
            metric=self.metric.name,
            evidence=self.evidence,
            round=self.round,
            base=self._base,
            finished=tuple(self.finished()),
            rows=len(self.folds.splits[0][0]),
            time=Allowance(
                (0.03 if len(self.folds.splits[0][0]) < 100_000 else 0.05)
                * 2
                * self.planned_seconds
                / folds,
                0.2 * self.planned_seconds / folds,
            ),
            pace=2 * self.planned_seconds / folds,
            affordable=self.free * self.workers.jobs / folds,
            folds=folds,
            catboost=self.settings.search.catboost,
        )

    def add(self, plan: Plan) -> None:
        if plan.id not in self.evidence.plans:
            self.evidence.plans[plan.id] = plan
            self.evidence.status[plan.id] = "proposed"
            names = ("id", "module", "name", "round", "parent", "baseline", "source", "rationale")
            self.journal.append("plan", **{key: getattr(plan, key) for key in (*names, "code")})

    def mark(self, plan: Plan, status: Status, gain: float | None = None) -> None:
        self.add(plan)
        self.evidence.status[plan.id] = status
        if gain is not None and math.isfinite(gain):
            self.evidence.gains[plan.id] = gain
        gain = self.evidence.gains.get(plan.id)
        self.journal.append("verdict", plan=plan.id, status=status, gain=gain)

    def ban(self, plan: Plan) -> None:
        """Rule out every path that runs this plan's code."""
        self.mark(plan, "rejected")
        paths = (outcome.path for outcome in self.evidence.outcomes.values())
        self.rejected |= {path.key for path in paths if path[plan.module].code == plan.code}

    def queue(self, needs: Iterable[Need] = ()) -> None:
        """Give idle workers these, then whatever else will probably be wanted."""
        self.trainer.queue([*needs, *self.ahead, *self.wanted])

    def has(self, path: PlanPath, fold: int) -> bool:
        return (path.key, fold) in self.trainer.trained

    def path_for(self, plan: Plan) -> PlanPath:
        """The plan, its ancestors, and below it each later module's baseline."""
        self.add(plan)
        plans = [plan]
        while plans[0].module != MODULES[0]:
            parent = self.evidence.plans.get(plans[0].parent or "")
            plans.insert(0, parent or self.base.plans[MODULES.index(plans[0].module) - 1])
        for module in MODULES[len(plans) :]:
            baseline = self.agents[module].baseline(self.context(), plans[-1].id)
            self.add(baseline)
            plans.append(self.evidence.plans[baseline.id])
        return PlanPath(tuple(plans), fixed_settings(plans[-1]))

    def recipe(self, path: PlanPath) -> Recipe:
        return self.trainer.recipe(path)

    def measure(self, paths: Sequence[PlanPath], folds: Sequence[int]) -> list[Outcome]:
        """Train the paths on these folds. One that time cut short fails with cause "budget"."""
        firsts = [(path, folds[0]) for path in paths]
        self.trainer.train([*firsts, *((path, fold) for path in paths for fold in folds[1:])])
        outcomes = [self.observe(path, folds) for path in paths]
        self._announce()
        return outcomes

    def observe(self, path: PlanPath, folds: Iterable[int]) -> Outcome:
        """Take those of these folds that are trained into the evidence."""
        if failed := self.trainer.failure(path):
            self.evidence.outcomes[path.key] = failed
            return failed
        earlier = self.evidence.outcomes.get(path.key)
        losses = dict(earlier.losses) if isinstance(earlier, Scored) else {}
        wanted = [fold for fold in folds if fold != ALL_ROWS]
        for fold in wanted:
            if fold not in losses and (trained := self.trainer.trained.get((path.key, fold))):
                held, weights = self.folds.splits[fold][1], self.table.weights
                weights = None if weights is None else weights[held]
                losses[fold] = self.metric.loss(self.table.y[held], trained.predictions, weights)
        if losses:
            known = earlier.path if isinstance(earlier, Scored) else path
            self.evidence.outcomes[path.key] = scored = self._scored(known, losses)
            if losses.keys() >= set(wanted):
                return replace(scored, path=path)
        return Failed(path, "model_selection", "Time ran out before it was measured.", "budget")

    def trial(self, paths: Sequence[PlanPath]) -> list[Outcome]:
        return self.measure(paths, self.folds.race[:1])

    def complete(self, paths: Sequence[PlanPath]) -> list[Outcome]:
        return self.measure(paths, self.folds.core)

    def contest(self, plans: Sequence[Plan]) -> list[Outcome]:
        from spio.search.race import contest

        return contest(self, plans)

    def judge(self, folds: Sequence[int]) -> Scorer:
        key = tuple(folds)
        if key not in self._judges:
            self._judges[key] = Scorer.of(self.table, self.folds, key, self.metric)
        return self._judges[key]

    def oof(self, path: PlanPath, folds: Sequence[int]) -> np.ndarray:
        key = path.key, tuple(folds)
        if key not in self._oof:
            parts = [self.trainer.trained[path.key, fold].predictions for fold in folds]
            self._oof[key] = self.judge(folds).pool(parts)
        return self._oof[key]

    def loss(self, path: PlanPath, folds: Sequence[int]) -> float:
        """By the user's metric, with the best threshold if it has one."""
        judge, predictions = self.judge(folds), self.oof(path, folds)
        return judge.loss(predictions, decision(judge, predictions))

    def _scored(self, path: PlanPath, losses: dict[int, float]) -> Scored:
        if not all(map(math.isfinite, losses.values())):  # such as ROC AUC on one class
            pooled = self.judge(sorted(losses)).loss(self.oof(path, sorted(losses)))
            losses = {k: loss if math.isfinite(loss) else pooled for k, loss in losses.items()}
        fold = first_of(max(losses)) if first_of(max(losses)) in losses else max(losses)
        trained = self.trainer.trained[path.key, fold]
        outputs = self.trainer.features[path.prefix_key, fold].outputs
        seconds = self.trainer.costs.fold_seconds(path, 0)
        return Scored(path, losses, seconds, trained.learnt, outputs, trained.importance)

    def _announce(self) -> None:
        finished = self.finished()
        path, folds = (finished[0], self.folds.core) if finished else (self.base, self.folds.race)
        outcome = self.evidence.outcomes.get(path.key)
        if not isinstance(outcome, Scored) or self._announced == (path.key, bool(finished)):
            return
        if folds := tuple(fold for fold in folds if fold in outcome.losses):
            self._announced = path.key, bool(finished)
            loss = self.loss(path, folds)
            if math.isfinite(loss):
                score = self.metric.from_loss(loss)
                self.journal.append("best", score=score, label=path.label, path=path.key)
