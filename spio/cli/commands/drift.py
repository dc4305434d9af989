"""`spio drift`."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from spio.cli.closing import command
from spio.cli.config import parse
from spio.cli.run_arguments import RunArguments, placed, run_and_rows
from spio.output.distributions import FILE
from spio.output.drift import Finding, drift
from spio.output.terminal import plain, table, warn
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError
from spio.runtime.phrases import counted

HELP = """
usage: spio drift run=DIR data.path=FILE [out=FILE.json]

Compares new rows with summaries of the training rows: each column's values, blanks and levels, and
the predictions. It needs no labels. A change counts if it is both large and beyond chance, and then
the exit status is 1.

  run=DIR          the folder that `spio fit` wrote
  data.path=FILE   the new rows
  out=FILE.json    also write `drifted`, `columns` and `predictions` there
  data.tables.NAME.path=FILE   each related table that the model uses, as it is now

Loading a run executes its code: use only runs that you trust.
"""

_STEADY_SHOWN, _FEW_ROWS = 5, 100


@dataclass
class DriftArguments(RunArguments):
    out: Path | None = None


def run(overrides: list[str]) -> int:
    given = parse(overrides, DriftArguments)
    stored, raw = run_and_rows(given, given.out)
    if not all((part.folder / FILE).is_file() for part in stored.parts):
        rows = stored.config["data"]["path"] or "TRAINING_ROWS.csv"
        raise InputError(
            f"{stored.folder} has no summaries of its training rows, which format 1 did not store. "
            "Train it again, and watch the new run:\n  "
            + command(
                "refit", f"run={stored.folder}", f"data.path={rows}", f"out={stored.folder}-2"
            )
        )
    by_name, predictions, notes = dict[str, Finding](), [], list(raw.warnings)
    for part in stored.parts:
        X, warnings = part.schema.conform(raw, given.tables)
        found, predicted = drift(part, X, len(stored.parts))
        for each in found:
            first = by_name.get(each.name, replace(each, importance=0.0))
            share = (first.importance or 0.0) + (each.importance or 0.0) / len(stored.parts)
            by_name[each.name] = replace(each if each.drifted else first, importance=share)
        predictions.append(predicted)
        notes += warnings
    columns = sorted(by_name.values(), key=lambda each: (not each.drifted, -(each.importance or 0)))
    warn(*notes)
    if len(raw.frame) < _FEW_ROWS:
        warn(f"In {counted(len(raw.frame), 'row')}, only a gross change can be told from chance.")
    drifted = any(each.drifted for each in (*columns, *predictions))
    _show(columns, predictions, f"{counted(len(raw.frame), 'row')} of {raw.name}", drifted)
    if out := placed(given.out):
        lists = {"columns": columns, "predictions": predictions}
        facts = {"drifted": drifted, "rows": len(raw.frame), **lists}
        write_atomically(out, json.dumps(facts, indent=2, default=asdict) + "\n")
    return int(drifted)


def _show(columns: list[Finding], predictions: list[Finding], rows: str, drifted: bool) -> None:
    count = sum(each.drifted for each in columns)
    verdict = f"Drift in {rows}: {count} of {counted(len(columns), 'column')} changed."
    print(plain(verdict if drifted else f"No drift in {rows}."))
    shown = [
        (each.name, f"{each.importance:.0%}", each) for each in columns[: count + _STEADY_SHOWN]
    ]
    shown += [(f"predicted {each.name}", "", each) for each in predictions]
    lines = [
        [name, share, "DRIFTED" if f.drifted else "steady", f.evidence] for name, share, f in shown
    ]
    print(table([["", "importance", "", ""], *lines]))
