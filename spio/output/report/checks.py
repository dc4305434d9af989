"""What the validators said about each path that they examined."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from spio.core.journal import Event
from spio.output.report.history import Tried, of_kind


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
