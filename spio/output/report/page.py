"""Gathers a run's facts, and fills the templates with them."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from markupsafe import Markup

from spio.core.settings.keys import flattened
from spio.core.task import Table
from spio.output.explain.importance import measure_check, read_importance
from spio.output.explain.permutation import Importance, NotMeasured
from spio.output.report.history import (
    Tried,
    checked_paths,
    distinct,
    leaderboard_rows,
    of_kind,
    plans_tried,
    route,
)
from spio.output.report.plots import diagnostic_charts, importance_chart, progress_chart
from spio.output.report.rendering import template
from spio.output.report.tree import NODE_WIDTH, plan_tree
from spio.output.report.verdict import comparison, trust
from spio.output.report.wording import metric_title
from spio.output.run_folder import Run
from spio.output.summary import rows_in_words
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
    deadline = time.monotonic() + (3600.0 if seconds is None else seconds) - _WRITING_SECONDS
    importance: Importance | None = None
    with ThreadPoolExecutor(1) as pool:  # a worker measures while this process builds the rest
        measuring = pool.submit(measure_check, run, *check, deadline) if check else None
        facts = _facts(run)
        for name in ("report", "parts", "plans", "checks", "llm"):
            template(name)
        plans = sorted(facts["tried"], key=lambda plan: -plan.weight)
        coloured = _coloured([plan.code for plan in plans], deadline)
        try:
            importance = measuring.result() if measuring else read_importance(run.folder)
        except NotMeasured as why:
            unmeasured = str(why)
    bars = importance_chart(importance, run.summary["metric"]) if importance else None
    text = template("report").render(
        facts, importance=bars, unmeasured=unmeasured, coloured=coloured
    )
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
    return {
        "summary": summary,
        "facts": " · ".join(facts),
        "metric": metric_title(summary["metric"]),
        "verdict": comparison(summary),
        "members": [(m["weight"], route(summary, plans, m["plans"])) for m in summary["members"]],
    }


def _facts(run: Run) -> dict[str, Any]:
    summary, events = run.summary, run.events
    plans = plans_tried(summary, events)
    kinds: dict[str, list[str]] = {}
    for name, kind in summary["columns"].items():
        kinds.setdefault(kind, []).append(name)
    return {
        **(opening := _opening(summary, plans)),
        "trust": trust(summary, run.config["data"], len(run.oof)),
        "plans": plans,
        "tried": distinct(plans),
        "tree": plan_tree(plans, opening["members"]),
        "node_width": NODE_WIDTH,
        "leaderboard": leaderboard_rows(run.leaderboard, partial(route, summary, plans)),
        "progress": progress_chart(summary, events),
        "diagnostics": diagnostic_charts(run.oof, summary["classes"], summary["target"]),
        "checked": checked_paths(events, partial(route, summary, plans), run.leaderboard),
        "llm": {
            kind: of_kind(events, kind)
            for kind in ("llm", "idea", "repair", "ranking", "confinement")
        },
        "related": {name_of(column): sql for column, sql in run.schema.related.items()},
        "kinds": kinds,
        "config": run.config,
        "settings": {k: v for k, v in flattened(run.config).items() if v not in (None, "", [])},
    }
