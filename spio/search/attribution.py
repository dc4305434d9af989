"""What the LLM's plans added: the same models, with and without them."""

import math
from collections.abc import Sequence

from spio.core.journal import Journal
from spio.core.plan import PlanPath
from spio.core.settings import Settings
from spio.search.optimizer import choose, out_of_fold, varied
from spio.search.race import Race
from spio.search.scheduler import Scheduler

_CANDIDATES = 8  # of each blend; bounds the time to compare


class Attribution:
    """Models are tried only on the best features. If the LLM wrote those, the paths without its
    plans have weaker models too, and it would get the credit for that. So the blend's members are
    also trained without its steps, and those for which there is no time count on neither side.
    """

    def __init__(
        self, race: Race, scheduler: Scheduler, settings: Settings, journal: Journal
    ) -> None:
        self._race, self._scheduler, self._evaluator = race, scheduler, race.evaluator
        self._settings, self._journal = settings, journal
        self._cleaning = race.evaluator.evidence.base["preprocessing"]  # the baseline

    def measure(self) -> None:
        """The baseline model first, and then the heaviest members."""
        evaluator, evidence = self._evaluator, self._evaluator.evidence
        core = evaluator.folds.core
        if evidence.leader not in evidence.finished:  # the model comes before its comparison
            evaluator.measure([evidence.base], core)
        members = [path for path, _ in sorted(self._race.blend(), key=lambda pair: -pair[1])]
        cost, needs = 0.0, []
        with self._scheduler.attributing():
            for path in (evidence.base, *members) if evidence.leader in evidence.finished else ():
                if (twin := self._twin(path)) and twin.key != path.key:
                    lacking = [fold for fold in core if not evaluator.trainer.has(twin, fold)]
                    scored = evidence.score_of(path)
                    seconds = len(lacking) * (scored.seconds if scored else 0.0)
                    if self._scheduler.affords(cost + seconds):
                        cost += seconds
                        needs += [(twin, fold) for fold in lacking]
            evaluator.trainer.queue([])
            evaluator.trainer.train(needs)

    def report(self, chosen: Sequence[PlanPath], score: float) -> None:
        """Tell the journal. Both scores are None if no path without its plans was measured."""
        if not any(path.advised for path in chosen):
            self._tell(score, score, 0.0, 0.0)
            return
        evaluator, core = self._evaluator, self._evaluator.folds.core
        while core and not all(sides := self._sides(chosen, core)):
            core = core[:-1]  # the twins may have lost their race early, and time run out since
        if not core:
            self._tell(math.nan, math.nan, math.nan, math.nan)
            return
        scorer, seed, blends = evaluator.scorer(core), self._settings.seed, []
        advised, own = sides
        for paths in ([*advised, *own], own):
            best = varied(sorted(paths, key=lambda path: evaluator.loss(path, core)))[:_CANDIDATES]
            choice = choose(evaluator, self._settings, best, core)
            blends.append(out_of_fold(evaluator, choice, core, seed))
        new, old = (
            scorer.metric.score(scorer.y, blend, scorer.weights, scorer.class_factors(blend))
            for blend in blends
        )
        gain = scorer.metric_gain(*blends)
        self._tell(new, old, gain.mean, gain.noise)

    def _sides(
        self, chosen: Sequence[PlanPath], folds: Sequence[int]
    ) -> tuple[list[PlanPath], list[PlanPath]]:
        """The paths with its plans and those without, that can be compared on these folds."""
        own, advised, has = {}, [], self._evaluator.trainer.has
        for path in {p.key: p for p in (*self._evaluator.evidence.finished, *chosen)}.values():
            if not all(has(path, fold) for fold in folds):
                continue
            twin = self._twin(path)
            if twin and all(has(twin, fold) for fold in folds):
                own[twin.key] = twin
            if path.advised and (twin is None or twin.key in own):
                advised.append(path)
        return advised, [*own.values()]

    def _twin(self, path: PlanPath) -> PlanPath | None:
        """The path without the LLM's steps. None if it wrote the model or its settings."""
        first, *rest = path.plans
        if any(plan.source == "llm" for plan in rest[-2:]):
            return None
        first = self._cleaning if first.source == "llm" else first
        last = first.followed_by(*(plan for plan in rest if plan.source != "llm"))
        return PlanPath(last.lineage, path.params)

    def _tell(self, *values: float) -> None:
        names = "score_with", "score_without", "gain", "spread"
        known = (value if math.isfinite(value) else None for value in values)
        self._journal.append("llm_gain", scores=dict(zip(names, known, strict=True)))
