"""Measures one plan on a finished run's best path and folds, with no search."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from spio.api import example
from spio.api.inputs import read_inputs
from spio.core.budget import Budget
from spio.core.evidence import Failed
from spio.core.journal import Event, Journal
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.core.settings import LauncherSettings, Settings
from spio.core.settings.data import TableSettings
from spio.core.settings.keys import PositiveCount, build, merged
from spio.core.settings.llm import LLMSettings
from spio.core.tuning_plan import read_tuning
from spio.data.prepare import Prepared
from spio.harness.scorer import Gain
from spio.modules.tuning.agent import DEFAULTS
from spio.output.run_folder import Run
from spio.output.summary import best_member
from spio.runtime.errors import InputError
from spio.runtime.storage import read_manifest
from spio.search.scheduler import trial_seconds
from spio.search.setup import set_up
from spio.search.start import Start
from spio.workers.local import LocalExecutor

_LEAST_ROWS = 1000  # to validate on; fewer tell only large gains from chance
_PATIENCE = 10  # times the run's budget, of which one fit of the plan may take a part


@dataclass
class MovedTable:
    path: str | None = None
    tables: dict[str, TableSettings] = field(default_factory=dict)


@dataclass
class TrialSettings:
    run: Path
    plan: str
    module: Module = "feature_engineering"
    folds: PositiveCount | None = None
    data: MovedTable = field(default_factory=MovedTable)
    out: Path | None = None


@dataclass(frozen=True)
class Trial:
    base: PlanPath
    base_score: float
    score: float
    gain: Gain  # in the run's metric
    folds: int  # that were used
    all_folds: int
    rows: int  # that were validated
    objection: str | None  # the gate's


def try_plan(
    run: Run,
    plan: Plan,
    table: str | None,
    folds: int | None,
    related: Mapping[str, str] | None = None,
) -> Trial:
    """`table` and the `related` ones are where the run's are now.

    By default, as many `folds` as take little time.
    """
    settings, base = _settings(run, table, related or {}), _best_path(run)
    data, path = _table(run, settings), _with_plan(base, plan)
    learnt = read_manifest(run.folder / "model")["members"][_best(run)]["recipe"]["params"]
    rival = base.with_params(learnt)  # which spares it from finding them again
    journal = Journal()
    journal.earlier = [event for event in run.events if event["event"] == "layout"]
    budget = Budget(_PATIENCE * max(60.0, settings.budget.seconds))
    with (
        tempfile.TemporaryDirectory(prefix="spio-try-") as folder,
        LocalExecutor(settings.jobs, settings.budget.memory_gb) as executor,
        set_up(
            *(data.task, data.table, settings),
            budget=budget,
            journal=journal,
            folder=Path(folder),
            executor=executor,
        ) as search,
    ):
        evaluator = search.race.evaluator
        every = (*evaluator.folds.core, *evaluator.folds.spare)
        rows = np.cumsum([len(evaluator.folds.splits[fold][1]) for fold in every])
        least = int(np.searchsorted(rows, min(_LEAST_ROWS, len(data.table)))) + 1
        used = every[: folds or max(least, _affordable(run, executor.jobs))]
        evaluator.trainer.queue((each, fold) for each in (rival, path) for fold in used)
        # The plan's first fold leads, since the others may have to wait for what it learns.
        evaluator.trainer.train([(path, used[0])])
        if failed := evaluator.trainer.failure(path):
            raise _failure(failed, plan)
        rejections = search.race.gate.check([path], lambda _: budget.seconds / _PATIENCE)
        for outcome in evaluator.measure([path, rival], used):
            if isinstance(outcome, Failed):
                raise _failure(outcome, plan)
        scorer, rejection = evaluator.scorer(used), rejections[path.key]
        before, after = (scorer.metric.from_loss(evaluator.loss(p, used)) for p in (rival, path))
        gain = scorer.metric_gain(evaluator.oof(path, used), evaluator.oof(rival, used))
    objection = rejection.reason if rejection else None
    return Trial(base, before, after, gain, len(used), len(every), len(scorer.y), objection)


def _settings(run: Run, table: str | None, related: Mapping[str, str]) -> Settings:
    """The run's own, but on this machine, with no LLM, and with the gate."""
    moved = {name: {"path": path} for name, path in related.items()}
    stored = build(Settings, merged(run.config, {"data": {"tables": moved}}))
    return replace(
        stored,
        data=replace(stored.data, path=table, test=None),
        llm=LLMSettings(unconfined=stored.llm.unconfined),
        checks=replace(stored.checks, gate=True),
        search=replace(stored.search, text_model=None),
        modules=Settings().modules,
        launcher=LauncherSettings(),
        preset=None,
        review=False,
        jobs=None,
        start=str(run.folder),
    )


def _table(run: Run, settings: Settings) -> Prepared:
    start = next(event for event in run.events if event["event"] == "start")
    path = settings.data.path
    if path is None and run.summary["target"] in example.columns():
        path = str(example.PATH)
    if path is None or not Path(path).expanduser().exists():
        where = f"is not at {path}" if path else "was not a file"
        raise InputError(f"The run's table {where}. Give it with data.path=FILE.")
    data = read_inputs(path, settings, start.get("most_rows")).data
    if data.fingerprint != start["fingerprint"]:
        raise InputError(
            f"{path} does not read as the table that the run was fitted on, so it cannot have the "
            "run's folds. Give that table with data.path=FILE, or fit again with start=."
        )
    return data


def _best(run: Run) -> int:
    return best_member(run.summary, run.leaderboard)


def _best_path(run: Run) -> PlanPath:
    """With the settings that tuning gave it, and without those that its model found for itself."""
    return Start.read(str(run.folder)).members[_best(run)][0]


def _best_fits(run: Run) -> list[Event]:
    chosen = next(event for event in reversed(run.events) if event["event"] == "chosen")
    key = chosen["members"][_best(run)]["path"]
    return [event for event in run.events if event["event"] == "fold" and event["path"] == key]


def _with_plan(base: PlanPath, plan: Plan) -> PlanPath:
    """A feature plan joins the stack. Any other takes the place of its module's."""
    at, params = MODULES.index(plan.module), dict(base.params)
    before = [p for p in base.plans if MODULES.index(p.module) < at + (at == 1)]
    after = [p for p in base.plans if MODULES.index(p.module) > at]
    if plan.module == "model_selection":
        after, params = [DEFAULTS], {}
    elif plan.module == "tuning":
        try:
            tuning = read_tuning(plan)
        except ValueError as error:
            raise InputError(str(error)) from None
        if tuning.space:
            raise InputError("`try` searches nothing: give the plan SETTINGS, and no SPACE.")
        params |= tuning.settings
    plans = [*before, plan, *after]
    return PlanPath(plans[0].followed_by(*plans[1:]).lineage, params)


def _affordable(run: Run, jobs: int) -> int:
    """Going by what the run's own fits of the base took."""
    fits = _best_fits(run)
    made = (e for e in run.events if e["event"] == "features" and e["prefix"] == fits[0]["prefix"])
    seconds = sorted(fit["seconds"] for fit in fits)
    fold = 2 * (seconds[len(seconds) // 2] + max((e["seconds"] for e in made), default=0.0))
    return int((jobs * trial_seconds(run.summary["seconds"]) - seconds[-1]) / fold)


def _failure(failed: Failed, plan: Plan) -> InputError:
    at = failed.path[failed.step]
    where = "" if at.code == plan.code else f" in its {at.module} plan, {at.name}"
    return InputError(f"With the plan, the pipeline failed{where}. {failed.reason}")
