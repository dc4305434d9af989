"""What `fit` prints when it ends."""

import shlex
import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spio.core.plan import MODULES, path_label
from spio.output.decisions import in_words
from spio.output.run_folder import Run
from spio.output.summary import against_the_old, path_plans, rows_in_words
from spio.output.terminal import number, plain, table
from spio.runtime.phrases import counted

_LEADERS = 8
_NAMES_A_KIND = 8


def closing_summary(run: Run) -> str:
    if run.parts[1:]:
        parts = [_columns(run), _targets(run), _next(run)]
    else:
        parts = [_columns(run), _leaderboard(run), _chosen(run), _scores(run), _next(run)]
    return "\n" + "\n\n".join(parts)


def command(*arguments: str) -> str:
    """A line to paste, starting as the user started this one."""
    program = ["spio"]
    if Path(sys.argv[0]).name == "__main__.py":
        program = [sys.orig_argv[0], "-m", "spio"]
    elif Path(sys.argv[0]).stem == "spio" and shutil.which("spio") != sys.argv[0]:
        program = [sys.argv[0]]
    return plain(shlex.join([*program, *arguments]))


def _columns(run: Run) -> str:
    by_kind: dict[str, list[str]] = {}
    for name, kind in run.summary["columns"].items():
        by_kind.setdefault(kind, []).append(name)
    rows = []
    for kind, names in by_kind.items():
        more = len(names) - _NAMES_A_KIND
        rows.append([kind, ", ".join(names[:_NAMES_A_KIND]) + f" and {more:,} more" * (more > 0)])
    return "Columns (change one with data.types.NAME=KIND)\n" + table(rows)


def _leaderboard(run: Run) -> str:
    scored = run.leaderboard.dropna(subset="score")
    rows = [["rank", run.summary["metric"], "folds", "weight", "path"]]
    for row in scored.head(_LEADERS).to_dict("records"):
        weight = f"{row['weight']:.2f}" if row["weight"] > 0 else ""
        rows.append([row["rank"], number(row["score"]), row["folds"], weight, _path(run, row)])
    paths = counted(len(run.leaderboard), "path")
    return f"Leaderboard ({len(rows) - 1} of {paths})\n" + table(rows)


def _chosen(run: Run) -> str:
    members = run.summary["members"]
    title = "Chosen: one path" if len(members) == 1 else f"Chosen: {len(members)} paths combined"
    title += " by a stacker" * run.summary.get("stacked", False)
    title += f", trained on {rows_in_words(run.summary)}"
    paths = [[f"{member['weight']:.2f}", _path(run, member["plans"])] for member in members]
    plans = [plan for member in members for plan in path_plans(run.summary, member["plans"])]
    plans.sort(key=lambda plan: MODULES.index(plan["module"]))
    used = {plan["name"]: plan["rationale"] for plan in plans}
    reasons = [[name, textwrap.shorten(why, 90, placeholder="...")] for name, why in used.items()]
    return f"{title}\n{table(paths)}\n\nTheir plans\n{table(reasons)}"


def _path(run: Run, ids: Any) -> str:
    return path_label([plan["name"] for plan in path_plans(run.summary, ids)])


def _scores(run: Run) -> str:
    summary = run.summary
    metric = plain(summary["metric"])
    line = f"Validation {metric}: {number(summary['score'])}"
    if summary["spread"] is not None:
        line += f" +/- {number(summary['spread'], 2)}"
    better = "higher" if summary["higher_is_better"] else "lower"
    lines = [f"{line} ({better} is better; a constant scores {number(summary['trivial_score'])})"]
    if summary["holdout_score"] is not None:
        lines.append(f"Holdout {metric}: {number(summary['holdout_score'])}")
    if facts := summary.get("decisions"):
        lines += map(plain, in_words(facts, summary["classes"]))
    return "\n".join([*lines, *map(plain, against_the_old(summary)), *_llm(summary["llm"], metric)])


def _targets(run: Run) -> str:
    names = ["target", "metric", "validation", "a constant", "holdout"]
    rows, notes = [[*names, "threshold", "precision", "recall"]], []
    for summary in (part.summary for part in run.parts):
        facts = summary | summary.get("decisions", {})
        keys = "score", "trivial_score", "holdout_score", "threshold", "precision", "recall"
        figures = ("" if facts.get(key) is None else number(facts[key]) for key in keys)
        rows.append([summary["target"], summary["metric"], *figures])
        notes += [plain(f"{summary['target']}: {text}") for text in against_the_old(summary)]
    filled = [column for column in zip(*rows, strict=True) if any(column[1:])]
    lines = ["Targets", table(list(zip(*filled, strict=True))), *notes]
    return "\n".join([*lines, *_llm(run.summary["llm"], "")])


def _llm(llm: dict[str, Any], metric: str) -> Iterator[str]:
    if llm["calls"] or llm.get("lost_calls"):
        calls = counted(llm["calls"], "call")
        calls += f" and {llm['lost_calls']} lost" if llm.get("lost_calls") else ""
        cost = "price unknown" if llm["usd"] is None else f"${llm['usd']:.2f}"
        tokens = f"{llm['input_tokens']:,} tokens in, {llm['output_tokens']:,} out"
        waited = f", {llm['waited_seconds']:.0f} s of waiting" if "waited_seconds" in llm else ""
        yield f"LLM: {calls}, {tokens}, {cost}{waited}"
    if llm.get("gain") is not None:
        scores = (
            f"{number(llm['score_with'])} with its plans, {number(llm['score_without'])} without"
        )
        removed = f"they remove {llm['gain']:.1%} +/- {llm['spread']:.1%} of the error"
        yield f"Like for like, {metric} {scores}: {removed}"
    if "confinement" in llm:
        yield f"Confinement of its code: {plain(llm['confinement'])}"


def _next(run: Run) -> str:
    folder = run.folder
    files = [name for name in ("report.html", "submission.csv") if (folder / name).exists()]
    lines = [f"Saved in {plain(folder)} after {run.summary['seconds']:.1f} s"]
    lines += [f"  {plain(folder / name)}" for name in files]
    if reason := run.summary.get("converged"):
        lines.append(f"The search ended early, since {reason}.")
    if not run.summary["finished"]:
        lines += ["To go on searching:", "  " + command("fit", f"out={folder}", "resume=true")]
    return "\n".join([*lines, "Next:", f"  {predict_command(run)}"])


def predict_command(run: Run, *more: str) -> str:
    linked = run.config["data"].get("tables", {})
    tables = [f"data.tables.{name}.path={table['path']}" for name, table in linked.items()]
    given = f"run={run.folder}", f"data.path={_rows(run)}"
    return command("predict", *given, *tables, *more, "out=predictions.csv")


def _rows(run: Run) -> str:
    from spio.api import example

    data = run.config["data"]
    return str(data["test"] or ("NEW_ROWS.csv" if data["path"] else example.PATH))
