"""Reads a tuning plan, which is data: it is parsed, never run."""

import json
from dataclasses import dataclass
from typing import Any

from spio.core.plan import Plan
from spio.runtime.source import declared


@dataclass(frozen=True)
class Tuning:
    settings: dict[str, Any]  # SETTINGS: fixed
    space: dict[str, dict[str, Any]]  # SPACE: searched
    starts: list[dict[str, Any]]  # STARTS: points of the space to try first
    trial: dict[str, Any]  # TRIAL: cheaper settings that hold only while searching
    trials: int  # TRIALS: how many points to try


def read_tuning(plan: Plan) -> Tuning:
    """Raises ValueError, with a message that serves whoever must mend the plan."""
    found = declared(plan.code)
    if "SETTINGS" not in found and "SPACE" not in found:
        raise ValueError("A tuning plan must set SETTINGS or SPACE to a dict of plain literals.")
    parts = {name: found.get(name, {}) for name in ("SETTINGS", "SPACE", "TRIAL")}
    starts = found.get("STARTS", [])
    if not isinstance(starts, list) or not all(isinstance(start, dict) for start in starts):
        raise ValueError("STARTS must be a list of dicts.")
    for name, part in parts.items():
        if not isinstance(part, dict) or not all(isinstance(key, str) for key in part):
            raise ValueError(f"{name} must be a dict whose keys are the model's parameter names.")
    try:
        json.dumps([parts, starts], allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"A tuning plan holds numbers, strings and lists only: {error}") from error
    for name, choice in parts["SPACE"].items():
        if not _is_range(choice):
            raise ValueError(
                f"SPACE[{name!r}] must be {{'choices': [...]}} or {{'low': a, 'high': b}} with "
                "a <= b, and with a > 0 if it adds 'log': True."
            )
    trials = found.get("TRIALS", 12)
    if not isinstance(trials, int) or trials < 1:
        raise ValueError("TRIALS must be a whole number above 0.")
    return Tuning(parts["SETTINGS"], parts["SPACE"], starts, parts["TRIAL"], trials)


def fixed_settings(plan: Plan) -> dict[str, Any]:
    """Empty for a malformed plan, whose fault is reported when it is raced."""
    try:
        return dict(read_tuning(plan).settings)
    except ValueError:
        return {}


def _is_range(choice: Any) -> bool:
    match choice:
        case {"choices": [_, *_]}:
            return True
        case {"low": int() | float() as low, "high": int() | float() as high}:
            return low <= high and (low > 0 or not choice.get("log"))
    return False
