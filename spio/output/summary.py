"""What a search found, as summary.json and oof.csv."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from spio.core import __version__
from spio.core.evidence import Evidence, facts_of
from spio.core.plan import MODULES, PlanPath
from spio.core.task import Table, Task
from spio.output.terminal import number
from spio.runtime.atomic import write_atomically
from spio.runtime.compatibility import library_versions
from spio.runtime.embeddings import embeddings_asked
from spio.runtime.model import Model
from spio.runtime.phrases import counted
from spio.runtime.storage import FORMAT


def write_summary(folder: Path, summary: dict[str, Any]) -> dict[str, Any]:
    """Returns it as a reader will find it."""
    text = json.dumps(_strict({"format": FORMAT, **summary}), indent=2, ensure_ascii=False)
    write_atomically(folder / "summary.json", f"{text}\n".encode(errors="backslashreplace"))
    return dict(json.loads(text))


def describe_choice(model: Model, paths: Sequence[PlanPath], evidence: Evidence) -> dict[str, Any]:
    plans = [
        facts_of(plan) | {"status": evidence.status[plan.id], "gain": evidence.gains.get(plan.id)}
        for plan in evidence.plans.values()
    ]
    members = zip(model.members, paths, strict=True)
    return {
        "members": [{"weight": member.weight, "plans": path.ids} for member, path in members],
        "stacked": model.stacker is not None,
        "text_models": text_models(model),
        "plans": plans,
        "versions": {"spio": __version__, **library_versions()},
    }


def best_member(summary: Mapping[str, Any], leaderboard: pd.DataFrame) -> int:
    """The place among the model's members of the one that scored best by itself."""
    top = leaderboard[leaderboard["weight"] > 0].iloc[0]
    gaps = [
        (
            any(top[module] != plan for module, plan in member["plans"].items()),
            abs(member["weight"] - top["weight"]),
        )
        for member in summary["members"]
    ]
    return gaps.index(min(gaps))


def text_models(model: Model) -> list[str]:
    """The pretrained models that it needs to predict."""
    return sorted({name for name, _ in embeddings_asked(model.codes).values()})


def path_plans(summary: Mapping[str, Any], ids: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The summary's entries for a path's plans, from the id of each module's newest.

    The rest of a stack of feature plans are the newest one's ancestors.
    """
    plans = {plan["id"]: plan for plan in summary["plans"]}
    found = []
    for plan in (plans[ids[module]] for module in MODULES if ids.get(module) in plans):
        stack = [plan]
        while (below := plans.get(stack[0]["parent"])) and below["module"] == plan["module"]:
            stack.insert(0, below)
        found += stack
    return found


def rows_in_words(summary: Mapping[str, Any]) -> str:
    """
    >>> rows_in_words({"rows": 1200, "rows_trained": 900})
    '900 of 1,200 rows'
    """
    trained = summary.get("rows_trained", summary["rows"])  # which format 1 does not say
    return f"{trained:,} of " * (trained < summary["rows"]) + counted(summary["rows"], "row")


def against_the_old(summary: Mapping[str, Any]) -> list[str]:
    """How a refit compares with the model that it came from."""
    if not (facts := summary.get("refit")):
        return []
    gain, verdict = facts["gain"], "they cannot be told apart"
    if gain is not None and abs(gain) > 2 * facts["spread"]:
        verdict = f"the new model has {abs(gain):.1%} {'less' if gain > 0 else 'more'} error"
    if not facts["unseen"]:
        verdict = "no fair comparison, as it may have been trained on these rows"
    rows = counted(facts["rows"], "row") + " that neither was trained on" * facts["unseen"]
    return [
        f"On {rows}, {summary['metric']} is {number(facts['score'])} against "
        f"{number(facts['old_score'])} for the old model, {facts['of']}: {verdict}."
    ]


def oof_frame(
    task: Task, table: Table, positions: np.ndarray, oof: np.ndarray, decided: np.ndarray
) -> pd.DataFrame:
    columns = {"row": table.rows[positions], "actual": table.y[positions], "prediction": decided}
    if task.kind != "regression":
        labels = np.array([c.encode(errors="replace").decode() for c in task.classes], dtype=object)
        columns |= {name: labels[columns[name].astype(int)] for name in ("actual", "prediction")}
        columns |= {f"p_{label}": oof[:, at] for at, label in enumerate(labels)}
    if table.weights is not None:
        columns["weight"] = table.weights[positions]
    return pd.DataFrame(columns).sort_values("row", kind="stable")


def write_oof(frame: pd.DataFrame, file: Path) -> None:
    """By Arrow, since pandas took 14 s over the probabilities of 300 classes for 20,000 rows."""
    stream = pa.BufferOutputStream()
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), stream)
    write_atomically(file, stream.getvalue().to_pybytes())


def _strict(value: Any) -> Any:
    """JSON has no NaN, and knows nothing of numpy."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
