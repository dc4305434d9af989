"""What makes a fit a refit: the old run's settings and columns, and a comparison with its model."""

import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from spio.core.settings import LauncherSettings, Settings
from spio.core.settings.data import RowsSettings, read_options
from spio.core.settings.keys import build, merged
from spio.core.settings.llm import LLMSettings
from spio.data.prepare import related_sources
from spio.harness.metrics import get_metric
from spio.harness.predicting import predict
from spio.harness.scorer import Scorer
from spio.output.run_folder import Run
from spio.output.training_rows import trained_on
from spio.runtime.errors import InputError
from spio.runtime.io.reading import Source

_LEAST_ROWS = 30  # that the old model never saw; with fewer, all the rows are compared


def refit_settings(run: Run, rows: RowsSettings, out: str | None) -> Settings:
    """The run's own, for other files, on this machine and with no search."""
    old = build(Settings, run.config)
    if missing := [name for name in old.data.tables if name not in related_sources(rows.tables)]:
        raise InputError(
            f"Give each related table as it is now: data.tables.{missing[0]}.path=FILE."
        )
    given = {key: value for key, value in asdict(rows).items() if key != "tables"}
    given["tables"] = {
        name: {key: value for key, value in asdict(table).items() if value not in (None, [])}
        for name, table in rows.tables.items()
    }
    data = build(Settings, merged(run.config, {"data": given})).data
    return replace(
        old,
        data=replace(data, test=None, description=""),
        llm=LLMSettings(unconfined=old.llm.unconfined),
        search=replace(old.search, text_model=None, planner="fixed"),
        modules=Settings().modules,
        launcher=LauncherSettings(),
        **{"preset": None, "review": False, "jobs": None, "resume": False},  # type: ignore[arg-type]
        start=str(run.folder),
        out=out,
    )


def pinned(settings: Settings, table: Source) -> Settings:
    """The plans name the old run's columns, so those stay as they were and no other is used."""
    schema, data = Run.open(settings.start or "").schema, settings.data
    raw = schema.read(table, read_options(data))
    replace(schema, related={}).conform(replace(raw, frame=raw.frame.head(100)))  # none is lacking
    own = {name: raw.column_for("The run", name) for name in (*schema.inputs, schema.target)}
    kinds = {name: schema.kinds.get(name, "numeric") for name in schema.inputs}
    governing = [raw.column_for(f"data.{k}", column.name) for k, column in schema.roles.items()]
    data = replace(
        data,
        task=schema.kind,
        positive=schema.classes[1] if schema.kind == "binary" else None,
        types=kinds,
        keep=list(kinds),
        drop=[name for name in raw.frame.columns if name not in (*own.values(), *governing)],
    )
    return replace(settings, data=data)


def comparison(run: Run, settings: Settings, table: Source) -> dict[str, Any]:
    """The summary's `refit`: both models' scores on rows that neither was trained on."""
    old, data = Run.open(settings.start or ""), settings.data
    raw = old.schema.read(table, read_options(data))
    rows, oof = old.schema.labelled(raw, related_sources(data.tables)), run.oof
    _, ours, theirs = np.intersect1d(oof["row"], rows.rows, return_indices=True)
    seen = trained_on(old, rows)
    fair = seen is not None and np.count_nonzero(~seen[theirs]) >= _LEAST_ROWS
    if fair and seen is not None:
        ours, theirs = ours[~seen[theirs]], theirs[~seen[theirs]]
    before = predict(old.model, rows.X.iloc[theirs].reset_index(drop=True))
    after = oof["prediction"].to_numpy()[ours]
    if old.schema.classes:  # the new rows may have lost a class, or brought one
        after = oof.reindex(columns=[f"p_{c}" for c in old.schema.classes], fill_value=0.0)
        after = after.to_numpy(float)[ours] + 1e-12
        after /= after.sum(axis=1, keepdims=True)
    weights = None if rows.weights is None else rows.weights[theirs]
    metric, groups = get_metric(run.summary["metric"], old.schema.kind), rows.groups
    clusters = np.unique(theirs if groups is None else groups[theirs], return_inverse=True)[1]
    scorer = Scorer(metric, theirs, rows.y[theirs], weights, clusters, np.arange(len(theirs)))
    same = run.schema.classes == old.schema.classes
    factors = run.model.class_factors if same else None, old.model.class_factors
    gain = scorer.metric_gain(after, before, factors=factors)
    return {
        "of": old.folder.resolve().name,
        "rows": len(theirs),
        "unseen": fair,
        "score": metric.score(scorer.y, after, weights, factors[0]),
        "old_score": metric.score(scorer.y, before, weights, factors[1]),
        "gain": gain.mean if math.isfinite(gain.mean) else None,
        "spread": gain.noise,
    }
