"""What a run must note of its rows while it has them, for the commands that come after the fit."""

from dataclasses import asdict
from typing import Any

import numpy as np

from spio.api.attempt import Attempt
from spio.harness.scorer import Scorer
from spio.harness.segments import worst_segments
from spio.output.conformal import fit_intervals
from spio.output.decisions import Decisions, never_predicted, threshold_of
from spio.output.distributions import summarise_predictions, write_distributions
from spio.output.training_rows import write_hashes
from spio.runtime.intervals import quantities
from spio.runtime.related.declaration import name_of
from spio.runtime.schema import Schema
from spio.search.result import SearchResult

_MOST_ROWS, _SEGMENT_COLUMNS, _SEGMENTS = 20_000, 100, 5


def describe_rows(attempt: Attempt, result: SearchResult, schema: Schema) -> dict[str, Any]:
    """Writes the intervals and the summaries for drift and refit. Gives entries of summary.json."""
    data, folder, model = attempt.inputs.data, attempt.folder, result.model
    table = data.table.for_plans(model.codes) if schema.related else data.table
    kinds = schema.kinds | {
        name: "categorical" if quantities(table.X[name]) is None else "numeric"
        for name in schema.related
    }
    y = table.y[result.oof_positions]
    write_distributions(folder, table.X, kinds, summarise_predictions(result.oof, y))
    write_hashes(folder, data.hashes)
    count = min(_MOST_ROWS, max(2000, 100 * _MOST_ROWS // len(kinds)))
    some = np.sort(np.random.default_rng(0).permutation(len(y))[:count])
    rows, predictions = table.take(result.oof_positions[some]), result.oof[some]
    X = rows.X[[name for name, kind in kinds.items() if kind not in ("text", "identifier")]]
    scorer = Scorer(attempt.inputs.metric, some, rows.y, None, some, some)
    segments = worst_segments(X.iloc[:, :_SEGMENT_COLUMNS], scorer, predictions)[:_SEGMENTS]
    found = {"segments": [asdict(s) | {"column": name_of(s.column)} for s in segments]}
    if not schema.classes:
        fit_intervals(X, predictions, rows.y).write(folder)
        return found
    weights = np.ones(len(y)) if table.weights is None else table.weights[result.oof_positions]
    decisions = Decisions(schema.classes, y, model.decide(result.oof), result.oof, weights)
    facts = decisions.facts(threshold_of(model.class_factors, schema.classes))
    for text in never_predicted(facts):
        attempt.journal.warn(text)
    return found | {"decisions": facts}
