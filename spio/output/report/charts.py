"""What the plots have in common. A chart is a Plotly figure as plain data, drawn by the browser."""

import html
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

BLUE, GREY, ORANGE = "#1f5fbf", "#8a94a3", "#c2570c"
PALETTE = (BLUE, ORANGE, "#12805c", "#a03a9e", "#b08900", "#0e8ba8", "#c22f4d", "#5b6472")


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    data: list[dict[str, Any]]
    layout: dict[str, Any]


def label(text: object, limit: int = 60) -> str:
    """A user's text for Plotly, which reads tags in labels and `%{...}` in templates."""
    words = " ".join(str(text).split())
    short = words if len(words) <= limit else words[: limit - 1] + "…"
    return html.escape(short, quote=False).replace("%{", "%&#123;")


def numbers(values: Any) -> list[float | None]:
    """For JSON, which has no NaN."""
    flat = np.asarray(values, dtype=float).tolist()
    return [float(f"{value:.7g}") if math.isfinite(value) else None for value in flat]


def axis(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": title, "standoff": 8}, **settings}


def named_axis(title: str, names: list[str], limit: int, **settings: Any) -> dict[str, Any]:
    """Positions with labels: names that look like numbers, or shorten alike, stay apart."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [label(n, limit) for n in names]}
    return axis(title, **ticks, showgrid=False, zeroline=False, **settings)


def guide(x: list[float], y: list[float]) -> dict[str, Any]:
    """A dotted line to compare with."""
    line = {"color": GREY, "dash": "dot", "width": 1.5}
    quiet = {"hoverinfo": "skip", "showlegend": False}
    return {"x": numbers(x), "y": numbers(y), "mode": "lines", "line": line, **quiet}
