"""What a search found, as summary.json and oof.csv."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spio import __version__
from spio.core.evidence import Evidence
from spio.core.task import Table, Task
from spio.runtime.atomic import write_atomically
from spio.runtime.compatibility import library_versions
from spio.runtime.model import Model
from spio.runtime.storage import FORMAT


def write_summary(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """Returns it as a reader will find it."""
    text = json.dumps(_strict({"format": FORMAT, **summary}), indent=2, ensure_ascii=False)
    write_atomically(folder / "summary.json", f"{text}\n".encode(errors="backslashreplace"))
    return dict(json.loads(text))


def describe_choice(model: Model, evidence: Evidence) -> dict[str, Any]:
    plans = [
        {
            "id": plan.id,
            "name": plan.name,
            "module": plan.module,
            "round": plan.round,
            "parent": plan.parent,
            "baseline": plan.baseline,
            "source": plan.source,
            "status": evidence.status.get(plan.id, "proposed"),
            "gain": evidence.gains.get(plan.id),
            "rationale": plan.rationale,
        }
        for plan in evidence.plans.values()
    ]
    return {
        "members": [{"weight": m.weight, "plans": dict(m.plans)} for m in model.members],
        "plans": plans,
        "versions": {"spio": __version__, **library_versions()},
    }


def oof_frame(
    task: Task, table: Table, positions: np.ndarray, oof: np.ndarray, decided: np.ndarray
) -> pd.DataFrame:
    columns = {"row": table.rows[positions], "actual": table.y[positions], "prediction": decided}
    if task.kind != "regression":
        labels = np.array(task.classes, dtype=object)
        columns |= {name: labels[columns[name].astype(int)] for name in ("actual", "prediction")}
        columns |= {f"p_{label}": oof[:, number] for number, label in enumerate(labels)}
    if table.weights is not None:
        columns["weight"] = table.weights[positions]
    return pd.DataFrame(columns).sort_values("row", kind="stable")


def _strict(value: Any) -> Any:
    """JSON has no NaN, and knows nothing of numpy."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
