"""Whether new rows differ from a run's training rows, and in which of the columns that matter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from spio.harness.predicting import predict
from spio.output.distributions import Change, changes, prediction_change, read_distributions
from spio.output.explain.importance import read_importance
from spio.output.explain.permutation import sensitivity
from spio.output.run_folder import Run
from spio.runtime.related.declaration import name_of
from spio.runtime.storage import load_probe

_FALSE_ALARMS = 0.02  # of batches that are drawn like the training rows, at most
_PREDICTED_ROWS = 20_000


@dataclass(frozen=True)
class Finding:
    name: str
    drifted: bool
    evidence: str
    importance: float | None = None  # a share of all the columns'


def drift(run: Run, X: pd.DataFrame, targets: int = 1) -> tuple[list[Finding], Finding]:
    """For each column of conformed rows, and for the predictions."""
    columns, predictions = read_distributions(run.folder)
    schema, shares = run.schema, _shares(run)
    levels = {column.name: column.levels for column in schema.columns}
    findings = []
    for name, old in columns.items():
        found = list(changes(old, X[name], levels.get(name), _FALSE_ALARMS / (2 * len(columns))))
        finding = _finding(name_of(name), found, shares.get(name_of(name), 0.0))
        if "time" in schema.roles and name == schema.roles["time"].name:
            finding = _finding(name, found[:1], finding.importance)  # it is meant to move on
        findings.append(finding)
    rows = X.sample(min(len(X), _PREDICTED_ROWS), random_state=0).reset_index(drop=True)
    chance = _FALSE_ALARMS / (4 * targets)
    change = prediction_change(predictions, predict(run.model, rows), schema.classes, chance)
    return findings, Finding(schema.target, change.size >= 1, change.words)


def _finding(name: str, found: list[Change], importance: float | None) -> Finding:
    found = sorted(found, key=lambda change: -change.size)
    if large := [change.words for change in found if change.size >= 1]:
        return Finding(name, True, "; ".join(large), importance)
    slight = f"slight or chance: {found[0].words}" if found[0].size > 0 else "no change"
    return Finding(name, False, slight, importance)


def _shares(run: Run) -> dict[str, float]:
    """By the run's importance or, if that was not measured, by how far each moves a prediction."""
    if stored := read_importance(run.folder):
        sizes = stored.table.set_index("column")["importance"]
    else:
        sizes = sensitivity(run.model, load_probe(run.folder / "model"))
    sizes = np.maximum(sizes.fillna(0.0), 0.0)
    return dict((sizes / (sizes.sum() or 1.0)).items())
