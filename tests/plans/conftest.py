from dataclasses import fields, replace

import numpy as np
import pandas as pd
import pytest

from spio.core.budget import Allowance
from spio.core.evidence import Evidence, Scored
from spio.core.journal import Journal
from spio.core.profile import profile
from spio.core.settings.data import DataSettings
from spio.core.task import originals_asked
from spio.data.prepare import prepare
from spio.modules.agent import Context
from spio.modules.feature_engineering.columns import Columns
from spio.modules.feature_engineering.ideas import IDEAS
from spio.modules.registry import baseline_path
from spio.modules.template import render
from spio.runtime.pipeline import Labels, Recipe, apply_prefix, apply_to_few, engineered, fit_prefix


@pytest.fixture(scope="session")
def context_for():
    """Small plans, and all the time in the world."""

    def make(task, table, metric="rmse", **changes):
        sizes = {"pace": 2.0, "baseline": 0.06, "model": 0.2}
        time = Allowance(**{field.name: 100.0 for field in fields(Allowance)} | sizes)
        facts = {"rows": len(table), "folds": 8, "round": 1, "time": time, "catboost": True}
        evidence = Evidence(Journal())
        context = Context(task, profile(task, table), metric, evidence=evidence, **facts | changes)
        evidence.lead(baseline_path(context))
        return context

    return make


@pytest.fixture(scope="session")
def made_of(context_for):
    """`made_of(frame, "lists")`: what the idea, as its agent proposes it, makes of raw cells.

    Gives the training rows' features, and a function for those of new rows; or None.
    """

    def make(frame, name, **keys):
        if "y" not in frame:
            frame = frame.assign(y=np.random.default_rng(99).normal(size=len(frame)))
        data = prepare(frame, DataSettings(target="y", **keys))
        context = context_for(data.task, data.table, time_column=keys.get("time"))
        facts = {n: {"dtype": str(c.dtype), "distinct": 2} for n, c in data.table.X.items()}
        outputs = {"preprocessing": facts}
        context.evidence.record(Scored(context.base, {0: 1.0}, None, 0.1, {}, outputs, {}))
        ideas = (idea.propose(Columns(context)) for idea in IDEAS if idea.name == name)
        if (proposal := next(filter(None, ideas), None)) is None:
            return None
        code = render(f"feature_engineering/plans/{name}.py", **proposal.constants)
        steps = {"preprocessing": context.base.plans[0].code, "feature_engineering": code}
        task, table = data.task, data.table.for_plans([code])
        recipe = Recipe(task.kind, len(task.classes), "rmse", task.columns, 0, steps)
        prefix, frames = fit_prefix(recipe, table.X, Labels(table.y, times=table.times))
        schema = replace(data.schema, originals=originals_asked([code], task.columns))

        def of_new(new):
            X = schema.conform(new)[0]
            few = apply_to_few(prefix, {}, X[:1], {})
            pd.testing.assert_frame_equal(few, apply_prefix(prefix, X)[:1], atol=1e-5)
            return engineered(prefix, X)

        return frames["feature_engineering"], of_new

    return make
