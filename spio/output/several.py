"""The files of a run of several targets, from the folders of its parts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from spio.llm.usage import totals
from spio.output.run_folder import SEVERAL, Run
from spio.output.summary import write_oof, write_summary
from spio.runtime.io.writing import write_table

_OF_EACH = ("target", "task", "metric", "score", "spread", "trivial_score", "holdout_score")


def write_whole(
    folder: Path,
    parts: Sequence[Run],
    warnings: list[str],
    seconds: Callable[[], float],
    report: bool,
) -> Run:
    """The score is the targets' mean, if they have one metric."""
    each = {part.summary["target"]: part for part in parts}
    boards = pd.concat({name: run.leaderboard for name, run in each.items()}, names=["target"])
    write_table(boards.reset_index("target"), folder / "leaderboard.csv")
    oofs = [run.oof.set_index("row").add_prefix(f"{name}_") for name, run in each.items()]
    write_oof(pd.concat(oofs, axis=1).sort_index().reset_index(), folder / "oof.csv")
    summaries = [part.summary for part in parts]
    alike = len({summary["metric"] for summary in summaries}) == 1

    def mean(key: str) -> float | None:
        values = [summary[key] for summary in summaries]
        return sum(values) / len(values) if alike and None not in values else None

    def every(key: str) -> list[dict[str, Any]]:
        return [entry | {"target": own["target"]} for own in summaries for entry in own[key]]

    paid = (e for part in parts for e in part.events if e["event"] != "llm_gain")
    summary = {
        "finished": True,
        "task": SEVERAL,
        "target": ", ".join(each),
        "targets": [
            {key: run.summary[key] for key in _OF_EACH}
            | {"folder": run.folder.relative_to(folder).as_posix()}
            for run in parts
        ],
        "metric": summaries[0]["metric"] if alike else None,
        **{key: mean(key) for key in ("score", "trivial_score", "holdout_score")},
        **{key: max(own[key] for own in summaries) for key in ("rows", "rows_trained")},
        "columns": {
            name: kind for name, kind in summaries[0]["columns"].items() if name not in each
        },
        "seconds": round(seconds(), 2),
        "warnings": warnings,
        "llm": totals(paid),
        **{key: every(key) for key in ("members", "plans")},
        "versions": summaries[0]["versions"],
    }
    run = Run(folder, write_summary(folder, summary))
    if report:
        from spio.output.report import write_report

        write_report(run)
    return run
