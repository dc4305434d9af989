"""What the journal and the summary say about each plan and each path."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from spio.core.journal import Event
from spio.output.report.wording import SETTING_TITLES, known, shown_gain, spaced, whole_percents
from spio.output.summary import path_plans

_AUTHORS = {"builtin": "built in", "llm": "written by the LLM", "user": "your own"}
_LEADERS = 8  # the rest are folded away, unless they are in the model


@dataclass(frozen=True)
class Tried:
    id: str
    anchor: str
    module: str
    title: str  # the name, numbered where a module has several plans of one name
    parent: str | None
    round: int
    baseline: bool
    author: str
    status: str  # "chosen", or the search's verdict
    rationale: str
    code: str
    gain: float | None  # share of the error removed
    weight: float  # of the members that use it
    failures: tuple[str, ...]


def of_kind(events: Iterable[Event], kind: str) -> list[Event]:
    return [event for event in events if event["event"] == kind]


def distinct(plans: Mapping[str, Tried]) -> list[Tried]:
    return [plan for plan_id, plan in plans.items() if plan.id == plan_id]


def route(summary: Mapping[str, Any], plans: Mapping[str, Tried], ids: Any) -> list[Tried]:
    """A path's plans, from the id of each module's newest."""
    return [plans[plan["id"]] for plan in path_plans(summary, ids)]


def member_weights(summary: Mapping[str, Any]) -> list[float]:
    return whole_percents([member["weight"] for member in summary["members"]])


def plans_tried(summary: Mapping[str, Any], events: list[Event]) -> dict[str, Tried]:
    """By id, in the order proposed.

    A built-in baseline has an id under each parent that needed it. They all map to the first.
    """
    firsts: dict[tuple[str, str], str] = {}
    same = {
        plan["id"]: firsts.setdefault((plan["module"], plan["name"]), plan["id"])
        for plan in summary["plans"]
        if plan["baseline"] and plan["source"] == "builtin"
    }
    code = {event["id"]: event["code"] for event in of_kind(events, "plan")}
    weights: dict[str, float] = defaultdict(float)
    for member, weight in zip(summary["members"], member_weights(summary), strict=True):
        for plan in path_plans(summary, member["plans"]):
            weights[same.get(plan["id"], plan["id"])] += weight
    failures: dict[str, dict[str, None]] = defaultdict(dict)
    for event in of_kind(events, "failure"):
        plan_id = event["plans"].get(event["module"])
        failures[same.get(plan_id, plan_id)][event["reason"]] = None
    seen: dict[tuple[str, str], int] = defaultdict(int)
    tried: dict[str, Tried] = {}
    for number, plan in enumerate(summary["plans"]):
        plan_id, name = plan["id"], (plan["module"], plan["name"])
        if same.get(plan_id) in tried:
            tried[plan_id] = tried[same[plan_id]]
            continue
        seen[name] += 1
        tried[plan_id] = Tried(
            id=plan_id,
            anchor=f"plan-{number}",
            module=plan["module"],
            title=spaced(plan["name"]) + (f" ({seen[name]})" if seen[name] > 1 else ""),
            parent=plan["parent"],
            round=plan["round"],
            baseline=plan["baseline"],
            author=_AUTHORS.get(plan["source"], plan["source"]),
            status="chosen" if plan_id in weights else plan["status"],
            rationale=plan["rationale"],
            code=code.get(plan_id, ""),
            gain=shown_gain(plan["gain"], summary["metric"]) if known(plan.get("gain")) else None,
            weight=weights.get(plan_id, 0.0),
            failures=tuple(failures.get(plan_id, ())),
        )
    return tried


def checked_paths(
    events: list[Event], route: Callable[[Any], list[Tried]], leaderboard: pd.DataFrame
) -> list[dict[str, Any]]:
    """The model's members first, heaviest first, then the rejected paths, then the rest."""
    weights = dict(zip(leaderboard["path"], leaderboard["weight"].fillna(0.0), strict=True))
    latest = {event["path"]: event for event in of_kind(events, "checks")}
    paths = []
    for key, event in latest.items():
        findings = [{**found, "status": _status(found)} for found in event["validators"]]
        paths.append(
            {
                "plans": route(event["plans"]),
                "weight": weights.get(key, 0.0),
                "rejected": not event["passed"],
                "findings": findings,
                "passed": sum(found["status"] == "passed" for found in findings),
                "unchecked": sum(found["status"] == "unchecked" for found in findings),
                "reward": event["reward"],
            }
        )
    return sorted(paths, key=lambda path: (-path["weight"], not path["rejected"]))


def _status(finding: Mapping[str, Any]) -> str:
    if finding["passed"]:
        return "passed" if finding.get("checked", True) else "skipped"
    if not finding.get("checked", True):
        return "unchecked"
    return "failed" if finding["critical"] else "noted"


def leaderboard_rows(
    table: pd.DataFrame, route: Callable[[Any], list[Tried]]
) -> list[dict[str, Any]]:
    chosen = table["weight"] > 0
    table = table.astype({"weight": float})
    table.loc[chosen, "weight"] = whole_percents(table["weight"][chosen].tolist())
    return [
        {
            **{key: row[key] for key in ("rank", "path", "score", "spread", "folds", "seconds")},
            "plans": route(row),
            "settings": _settings(row["params"]),
            "weight": row["weight"] if known(row["weight"]) else 0.0,
            "flag": row["status"] if row["status"] in ("failed", "rejected") else "",
            "shown": row["rank"] <= _LEADERS or row["weight"] > 0,
        }
        for row in table.to_dict("records")
    ]


def _settings(params: object) -> str:
    values = json.loads(params) if isinstance(params, str) else {}
    values = {SETTING_TITLES.get(name, name): value for name, value in values.items()}
    shown = (f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())
    return ", ".join(shown)
