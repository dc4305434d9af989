"""Decides whether a run may go on from what its folder holds."""

from pathlib import Path

import yaml

from spio.core.journal import Event
from spio.core.settings import Settings
from spio.core.settings.files import config_text, read_config
from spio.core.settings.keys import build, flattened
from spio.runtime.compatibility import pip_name
from spio.runtime.errors import InputError
from spio.runtime.storage import check_format

# These do not alter what finished work means. The table is compared by content, not by its path.
MAY_CHANGE = (
    *("budget.", "jobs", "out", "resume", "review", "launcher.", "data.path", "data.test"),
    *("llm.base_url", "llm.timeout", "llm.retries", "llm.concurrency", "llm.folder"),
    *("llm.unconfined", "llm.input_price", "llm.output_price", "llm.cached_price"),
)


def check_resumable(
    folder: Path, settings: Settings, earlier: list[Event], fingerprint: str
) -> None:
    starts = [event for event in earlier if event["event"] == "start"]
    for start in starts:
        check_format(folder / "journal.jsonl", start["format"])
    stored = build(Settings, read_config(folder / "config.yaml"))
    before, now = (flattened(yaml.safe_load(config_text(each))) for each in (stored, settings))
    changes = [
        f"{key} was {before.get(key)!r} and is now {now.get(key)!r}"
        for key in before | now
        if before.get(key) != now.get(key)
        and not key.startswith(MAY_CHANGE)
        and not (key.startswith("data.tables.") and key.endswith(".path"))
    ]
    if changes:
        raise InputError(
            f"Cannot resume {folder} with other settings: {'; '.join(changes)}. "
            "Restore them, or start a new run with another out=."
        )
    if any(start["fingerprint"] != fingerprint for start in starts):
        raise InputError(
            f"Cannot resume {folder}: the table has changed since the run began. "
            "Give the original with data.path=, or start a new run with another out=."
        )


def check_same_libraries(folder: Path, earlier: list[Event], versions: dict[str, str]) -> None:
    """Fitted folds are pickles, and a model cannot hold those of two sets of versions."""
    for start in (event for event in earlier if event["event"] == "start"):
        changed = [
            f"{name} {version}"
            for name, version in start["versions"].items()
            if versions.get(pip_name(name)) != version
        ]
        if changed:
            raise InputError(
                f"Cannot resume {folder}: it began under {', '.join(changed)}. Install the same, "
                f"or start again with: spio fit config={folder / 'config.yaml'}"
            )
