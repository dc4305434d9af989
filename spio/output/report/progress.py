"""The plot of score against time."""

from collections.abc import Mapping
from typing import Any

from spio.core.journal import Event
from spio.output.report.charts import BLUE, ORANGE, Chart, axis, label, numbers
from spio.output.report.wording import known, metric_title, spaced


def progress_chart(summary: Mapping[str, Any], events: list[Event]) -> Chart | None:
    best: list[Event] = []
    end = 0.0
    for event in events:
        if event["event"] == "best" and known(event["score"]):
            if best and event["at"] < best[-1]["at"]:
                best = []  # a resumed run starts its clock again
            best.append(event)
        end = event["at"]
    if not best:
        return None
    times, scores = [e["at"] for e in best], [e["score"] for e in best]
    end = max(end, times[-1])
    single = {
        "x": numbers([*times, end]),
        "y": numbers([*scores, scores[-1]]),
        "text": [label(spaced(event["label"]), 90) for event in (*best, best[-1])],
        "mode": "lines+markers",
        "line": {"shape": "hv", "color": BLUE},
        "marker": {"size": [*[7] * len(best), 0]},
        "name": "Best single path",
        "hovertemplate": "%{y:.5g} at %{x:.1f} s<br>%{text}<extra></extra>",
    }
    final = {
        "x": numbers([end]),
        "y": numbers([summary["score"]]),
        "mode": "markers",
        "marker": {"symbol": "diamond", "size": 12, "color": ORANGE},
        "name": "Final model",
        "hovertemplate": "%{y:.5g}<extra></extra>",
    }
    layout = {
        "xaxis": axis("Seconds", rangemode="tozero"),
        "yaxis": axis(label(metric_title(summary["metric"]), 30)),
        "showlegend": True,
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom"},
        "height": 300,
    }
    caption = (
        "A line that is still improving at the right edge suggests that a larger budget.seconds "
        "would pay. Its early points rest on few folds, and the best of many paths is partly "
        "lucky, so the final model can lie on either side of it."
    )
    return Chart("progress", "Score over time", caption, [single, final], layout)
