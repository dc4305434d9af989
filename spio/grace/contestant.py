"""SPIO as a contestant: `fit` sees the training rows, and its choice is submitted as code."""

import json
import tempfile
from dataclasses import asdict, replace

from spio.api.fit import fit
from spio.core.settings import Settings
from spio.core.settings.data import DataSettings
from spio.grace.environment import Environment
from spio.grace.episode import Episode, Tally
from spio.grace.regimes import Regime
from spio.runtime.storage import FORMAT
from spio.search.result import NoModel


def compete(environment: Environment, settings: Settings) -> Episode:
    """`settings` give the budget, the seed, the jobs and the rules."""
    environment.reset(Regime().limits, also_allowed=["spio"])
    try:
        choice = _choice(environment, settings)
    except NoModel:
        return Episode(Tally("stopped"), environment.steps, environment.finish())
    code = f"from spio.grace.retraining import retrain\npredict_fn = retrain(train_df, {choice!r})"
    feedback = environment.step("MODEL", code)
    if not (feedback.error or feedback.done):
        feedback = environment.step("VALIDATE")
    tally = Tally("stopped", rewards=[feedback.reward])
    return Episode(tally, environment.steps, environment.finish())


def _choice(environment: Environment, settings: Settings) -> str:
    train = environment.training_rows()
    data = DataSettings(target=train.columns[-1], task=environment.kind, time=environment.time)
    with tempfile.TemporaryDirectory() as folder:
        settings = replace(settings, data=data, metric=environment.metric, out=folder)
        run = fit(settings, source=train, report=False)
        members = [(member.weight, asdict(member.recipe)) for member in run.model.members]
        choice = {
            "format": FORMAT,
            "schema": run.schema.to_json(),
            "members": members,
            "class_factors": run.model.class_factors,
            "stacker": run.model.stacker and asdict(run.model.stacker),
        }
    return json.dumps(choice, default=lambda value: value.tolist())
