"""`spio threshold`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spio.cli.closing import predict_command
from spio.cli.config import parse
from spio.output.decisions import Decisions, in_words, never_predicted
from spio.output.run_folder import Run
from spio.output.terminal import plain, table, warn
from spio.runtime.errors import InputError
from spio.runtime.phrases import counted, quoted
from spio.runtime.predictor import check_threshold

HELP = """
usage: spio threshold run=DIR [precision=P | recall=R]

For two classes: prints precision and recall by threshold, from the run's out-of-fold predictions.
The run is left as it is. Give a threshold to `spio predict` as threshold=.

  run=DIR        the folder that `spio fit` wrote
  precision=P    find the threshold with at least this precision, and the most recall
  recall=R       find the one with at least this recall, and the most precision
"""

_FEW_ROWS = 50


@dataclass
class ThresholdArguments:
    run: Path
    precision: float | None = None
    recall: float | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, ThresholdArguments)
    wishes = {k: v for k in ("precision", "recall") if (v := getattr(given, k)) is not None}
    if len(wishes) > 1:
        raise InputError("Give precision= or recall=, not both: the one then settles the other.")
    for wish, least in wishes.items():
        if not 0 < least <= 1:
            raise InputError(f"{wish} is a share, above 0 and up to 1. Try {wish}=0.9.")
    parts = Run.open(given.run, several=True).parts
    check_threshold(0.5, {part.summary["task"] for part in parts})
    unmet = []
    for part in (part for part in parts if part.summary["task"] == "binary"):
        decisions = Decisions.of_oof(part.oof, part.summary["classes"])
        _show(part, decisions)
        unmet += [why for wish in wishes.items() if (why := _meet(part, decisions, *wish))]
    if unmet:
        raise InputError(" ".join(unmet))
    return 0


def _show(run: Run, decisions: Decisions) -> None:
    """Round thresholds, and lower ones too if most probabilities lie under them."""
    in_use, classes = run.threshold or 0.5, decisions.classes
    positives = decisions.proba[decisions.actual == 1, 1]
    low = np.quantile(positives if len(positives) else 1.0, [0.1, 0.3, 0.5, 0.7])
    cuts = {*(np.arange(1, 10) / 10), in_use, *(float(f"{p:.1g}") for p in low if p < 0.095)}
    rows = [
        [
            f"{row['threshold']:.3g}",
            *_shares(row),
            "<- in use" if row["threshold"] == in_use else "",
        ]
        for _, row in decisions.by_threshold(sorted(cuts)).iterrows()
    ]
    of = f"{quoted(run.summary['target'])} being {quoted(classes[1])}"
    print(plain(f"Deciding for {of}, on {counted(len(decisions.actual), 'out-of-fold row')}"))
    print(table([["threshold", "precision", "recall", "f1", "flagged", ""], *rows]))
    facts = decisions.facts(in_use)
    print("\n".join(map(plain, in_words(facts, classes))), end="\n\n")
    warn(*never_predicted(facts))


def _meet(run: Run, decisions: Decisions, wish: str, least: float) -> str | None:
    """Why the wish cannot be met, if it cannot."""
    if (threshold := decisions.meeting(wish, least)) is None:
        most = decisions.by_threshold(np.unique(decisions.proba[:, 1]))[wish].max()
        return (
            f"No threshold gives {quoted(run.summary['target'])} a {wish} of {least:g}: the most "
            f"is {most:.3g}."
        )
    row = decisions.by_threshold([threshold]).iloc[0]
    precision, recall, _, flagged = _shares(row)
    print(
        f"For {wish} {least:g}: threshold={threshold} gives precision {precision} and recall "
        f"{recall}, and flags {flagged} of the rows."
    )
    print("  " + predict_command(run, f"threshold={threshold}"))
    if row["rows"] < _FEW_ROWS:
        warn(f"That rests on {counted(int(row['rows']), 'flagged row')}: new rows may do worse.")
    return None


def _shares(row: pd.Series) -> list[str]:
    shares = row[["precision", "recall", "f1", "flagged"]]
    return ["-" if np.isnan(share) else f"{share:.3f}" for share in shares]
