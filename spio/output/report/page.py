"""Gathers a run's facts, and fills the templates with them."""

import shlex
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from spio.core.settings.keys import flattened
from spio.core.task import Table
from spio.output.decisions import Decisions, in_words, never_predicted
from spio.output.explain.importance import measure_check, read_importance
from spio.output.explain.permutation import Importance, NotMeasured
from spio.output.report.errors import segments_in_words, worst_rows
from spio.output.report.history import (
    Tried,
    checked_paths,
    distinct,
    leaderboard_rows,
    member_weights,
    of_kind,
    plans_tried,
    route,
)
from spio.output.report.plots import (
    diagnostic_charts,
    effect_charts,
    importance_chart,
    progress_chart,
)
from spio.output.report.rendering import load_templates, template
from spio.output.report.tree import NODE_WIDTH, plan_tree
from spio.output.report.verdict import comparison, left_undone, trust
from spio.output.report.wording import known, metric_title
from spio.output.run_folder import Run
from spio.output.summary import against_the_old, rows_in_words
from spio.runtime.atomic import write_atomically
from spio.runtime.model import Model
from spio.runtime.phrases import counted
from spio.runtime.related.declaration import name_of

_WRITING_SECONDS = 0.12  # for filling the template and writing the file
_COLOURING_SECONDS = 0.15  # for importing Pygments, and one plan
_TASKS = {"binary": "binary classification", "multiclass": "classification"}


def write_report(
    run: Run,
    *,
    check: tuple[Model, Table] | None = None,
    seconds: float | None = None,
    unmeasured: str = "it has not been asked for",
) -> Path:
    """Write report.html. Importance and syntax colours are added as far as `seconds` allow.

    `check` is a model and rows that it never saw, to measure importance on. Without it, the page
    shows what the run has stored, or else gives `unmeasured` as the reason.
    """
    if run.parts[1:]:
        parts = [
            _results(part, read_importance(part.folder), unmeasured, run) for part in run.parts
        ]
        return _write(
            run, template("several").render(summary=run.summary, parts=parts, **_run(run))
        )
    deadline = time.monotonic() + (3600.0 if seconds is None else seconds) - _WRITING_SECONDS
    importance: Importance | None = None
    with ThreadPoolExecutor(1) as pool:  # a worker measures while this process builds the rest
        measuring = pool.submit(measure_check, run, *check, deadline) if check else None
        facts = _facts(run)
        load_templates()
        plans = sorted(facts["tried"], key=lambda plan: -plan.weight)
        coloured = _coloured([plan.code for plan in plans], deadline)
        try:
            importance = measuring.result() if measuring else read_importance(run.folder)
        except NotMeasured as why:
            unmeasured = str(why)
    facts |= _columns(run, importance, unmeasured, run)
    return _write(run, template("report").render(facts, coloured=coloured))


def _write(run: Run, text: str) -> Path:
    file = run.folder / "report.html"
    write_atomically(file, text.encode(errors="backslashreplace"))
    return file


def summary_html(summary: Mapping[str, Any]) -> str:
    """A fragment with no script."""
    return template("summary").render(_opening(summary, plans_tried(summary, [])))


def _coloured(sources: list[str], deadline: float) -> dict[str, Markup]:
    """HTML by source, for as many as there is time for. Pygments escapes the code."""
    if time.monotonic() + _COLOURING_SECONDS > deadline:
        return {}
    from pygments import highlight
    from pygments.formatters.html import HtmlFormatter
    from pygments.lexers.python import PythonLexer

    lexer, formatter = PythonLexer(), HtmlFormatter(nowrap=True)
    return {
        code: Markup(highlight(code, lexer, formatter))
        for code in dict.fromkeys(sources)
        if time.monotonic() < deadline
    }


def _opening(summary: Mapping[str, Any], plans: Mapping[str, Tried]) -> dict[str, Any]:
    facts = [
        _TASKS.get(summary["task"], summary["task"]),
        *([f"{len(summary['classes'])} classes"] if summary["task"] == "multiclass" else []),
        *([f"positive class: {summary['classes'][1]}"] if summary["task"] == "binary" else []),
        f"trained on {rows_in_words(summary)}",
        counted(sum(kind != "left out" for kind in summary["columns"].values()), "column"),
        f"{summary['seconds']:.0f} s",
    ]
    members = zip(member_weights(summary), summary["members"], strict=True)
    return {
        "summary": summary,
        "facts": " · ".join(facts),
        "metric": metric_title(summary["metric"]),
        "verdict": comparison(summary),
        "members": [(weight, route(summary, plans, m["plans"])) for weight, m in members],
    }


def _facts(run: Run) -> dict[str, Any]:
    summary, events = run.summary, run.events
    plans = plans_tried(summary, events)
    opening, routed = _opening(summary, plans), partial(route, summary, plans)
    board = leaderboard_rows(run.leaderboard, routed)
    scored = [row for row in board if known(row["score"])]
    folds = min((row["folds"] for row in scored if row["weight"]), default=0)
    finished = {plan.title for row in scored if row["folds"] >= folds for plan in row["plans"]}
    return {
        **opening,
        **_errors(run),
        **_run(run),
        "trust": trust(summary, run.config["data"], len(run.oof)),
        "undone": left_undone(summary, distinct(plans), finished),
        "plans": plans,
        "tried": distinct(plans),
        "tree": plan_tree(plans, [*opening["members"], *((0.0, row["plans"]) for row in scored)]),
        "node_width": NODE_WIDTH,
        "leaderboard": board,
        "progress": progress_chart(summary, events),
        "checked": checked_paths(events, routed, run.leaderboard),
        "llm": {
            kind: of_kind(events, kind)
            for kind in ("llm", "idea", "repair", "ranking", "confinement")
        },
        "related": {name_of(column): sql for column, sql in run.schema.related.items()},
    }


def _results(part: Run, importance: Importance | None, why: str, whole: Run) -> dict[str, Any]:
    """Of one of several targets."""
    facts = _opening(part.summary, plans_tried(part.summary, [])) | _errors(part)
    facts |= _columns(part, importance, why, whole)
    for chart in filter(None, (*facts["diagnostics"], *facts["effects"], facts["importance"])):
        chart.name += f"-{part.folder.name}"
    return facts | {
        "trust": trust(part.summary, part.config["data"], len(part.oof)),
        "own_report": shlex.join(
            ["spio", "report", f"run={_named(whole) / part.folder.relative_to(whole.folder)}"]
        ),
    }


def _errors(run: Run) -> dict[str, Any]:
    summary, classes = run.summary, run.summary["classes"]
    decided = against_the_old(summary)
    if classes:
        facts = Decisions.of_oof(run.oof, classes).facts(run.threshold)
        unsaid = [text for text in never_predicted(facts) if text not in summary["warnings"]]
        decided += [*in_words(facts, classes), *unsaid]
    return {
        "decided": decided,
        "diagnostics": diagnostic_charts(run.oof, classes, summary["target"]),
        "segments": segments_in_words(summary, run.oof),
        "worst_rows": worst_rows(run.oof, classes),
    }


def _columns(run: Run, importance: Importance | None, why: str, whole: Run) -> dict[str, Any]:
    summary, effects = run.summary, importance.effects if importance else ()
    rows = [] if run.config["data"]["path"] else ["data.path=LABELLED_ROWS.csv"]
    return {
        "importance": importance_chart(importance, summary["metric"]) if importance else None,
        "effects": effect_charts(effects, summary["classes"], summary["target"]),
        "unmeasured": why,
        "argument": shlex.join([f"run={_named(whole)}", *rows]),
    }


def _named(run: Run) -> Path:
    """From the working folder, if it is under that: a report gets passed around."""
    folder = run.folder.absolute()
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _run(run: Run) -> dict[str, Any]:
    kinds: dict[str, list[str]] = {}
    for name, kind in run.summary["columns"].items():
        kinds.setdefault(kind, []).append(name)
    settings = {k: v for k, v in flattened(run.config).items() if v not in (None, "", [], {})}
    return {"kinds": kinds, "config": run.config, "settings": settings}
