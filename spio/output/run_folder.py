"""Reads a run folder (see docs/run-folder.md). Each part is loaded when it is first asked for."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd

from spio.core.journal import Event, read_events
from spio.core.plan import MODULES
from spio.core.settings.files import read_config
from spio.harness.predicting import predict
from spio.output.conformal import fit_intervals
from spio.output.decisions import threshold_of
from spio.runtime.errors import InputError
from spio.runtime.intervals import Intervals
from spio.runtime.model import Model
from spio.runtime.schema import Schema
from spio.runtime.storage import damaged, load_model, load_schema, read_manifest, read_versioned

SEVERAL = "several"  # the `task` of a run that has a folder for each of its targets
_SUMMARY_KEYS = (
    *("task", "target", "classes", "metric", "higher_is_better", "score", "spread"),
    *("trivial_score", "holdout_score", "rows", "columns", "seconds", "finished", "warnings"),
    *("members", "plans", "llm", "versions"),
)


class Run:
    def __init__(self, folder: Path, summary: dict[str, Any]) -> None:
        self.folder = folder
        self.summary = summary

    @classmethod
    def open(cls, folder: str | os.PathLike[str], several: bool = False) -> Self:
        """`several` is for callers that go through a run's `parts`."""
        folder = Path(folder).expanduser()
        file = folder / "summary.json"
        if not file.is_file():
            raise InputError(_why_not_a_run(folder))
        summary = read_versioned(file)
        whole = summary.get("task") == SEVERAL
        if missing := [
            key for key in (("targets",) if whole else _SUMMARY_KEYS) if key not in summary
        ]:
            raise damaged(file, f"lacks {', '.join(missing)}")
        if whole and not several:
            raise InputError(
                f"{folder} has several targets, and this takes one. Give that target's own run, "
                f"such as {folder / summary['targets'][0]['folder']}."
            )
        return cls(folder, summary)

    @cached_property
    def parts(self) -> list["Run"]:
        """A run for each target: itself, if it has one."""
        return [Run.open(self.folder / t["folder"]) for t in self.summary.get("targets", ())] or [
            self
        ]

    @cached_property
    def intervals(self) -> Intervals | None:
        """Of a quantity. Format 1 stored none, so its widths go by the prediction alone."""
        if self.summary["task"] != "regression":
            return None
        if stored := Intervals.read(self.folder):
            return stored
        return fit_intervals(
            self.oof[[]], *(self.oof[c].to_numpy(float) for c in ("prediction", "actual"))
        )

    @property
    def threshold(self) -> float | None:
        factors = read_manifest(self.folder / "model")["class_factors"]
        return threshold_of(factors, self.summary["classes"])

    @cached_property
    def config(self) -> dict[str, Any]:
        return read_config(self._file("config.yaml"))

    @cached_property
    def schema(self) -> Schema:
        return load_schema(self.folder / "model")

    @cached_property
    def model(self) -> Model:
        return load_model(self.folder / "model", predict)[0]

    @cached_property
    def events(self) -> list[Event]:
        return read_events(self._file("journal.jsonl"))

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return self._table("leaderboard.csv", ["path", *MODULES])

    @cached_property
    def oof(self) -> pd.DataFrame:
        """Labels stay text, spelled as in the training file."""
        labels = [] if self.summary["task"] == "regression" else ["actual", "prediction"]
        return self._table("oof.csv", labels)

    def _file(self, name: str) -> Path:
        if not (self.folder / name).is_file():
            raise damaged(self.folder / name, "is missing")
        return self.folder / name

    def _table(self, name: str, texts: list[str]) -> pd.DataFrame:
        file = self._file(name)
        try:
            frame = pd.read_csv(
                file, dtype=dict.fromkeys(texts, "str"), keep_default_na=False, na_values=[""]
            )
        except ValueError:
            raise damaged(file, "is not valid CSV") from None
        if not set(texts) <= set(frame.columns):
            raise damaged(file, "has lost columns")
        return frame


def _why_not_a_run(folder: Path) -> str:
    if not folder.exists():
        return f"There is no run folder at {folder}. Give the folder that `spio fit` wrote."
    if (folder / "spio_runtime").is_dir():
        return (
            f"{folder} is an export, not a run. Give the folder that `spio fit` wrote, or use the "
            "export itself: python pipeline.py predict IN.csv OUT.csv"
        )
    if (folder / "model" / "model.json").is_file() and not (folder / "work").is_dir():
        return str(damaged(folder / "summary.json", "is missing"))
    if (folder / "journal.jsonl").is_file():
        return (
            f"The run in {folder} has no model yet. If it has stopped, continue it with: "
            f"spio fit out={folder} resume=true"
        )
    inside = sorted(file.parent for file in folder.glob("*/summary.json"))
    hint = f"Did you mean {inside[-1]}?" if inside else "Give the folder that `spio fit` wrote."
    return f"{folder} is not a run folder: it has no summary.json. {hint}"
