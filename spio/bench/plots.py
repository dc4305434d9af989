"""The summary's plots, as SVG."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

_BLUE, _GREY = "#1f5fbf", "#8a94a3"
# Names are the user's: a dollar sign starts no formula, and the browser picks a font for them.
_STYLE: Any = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "spio",
    "font.size": 9,
}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    svg: bytes


def draw(variants: pd.DataFrame, tables: pd.DataFrame) -> list[Plot]:
    """From the frames of `statistics.overall` and `statistics.by_table`."""
    if len(variants) < 2 or variants["rank"].isna().all():
        return []
    with rc_context(_STYLE):
        ratios = [_ratios(variants, tables)] if variants.ratio.iloc[1:].notna().any() else []
        return [*ratios, _ranks(variants)]


def _ratios(variants: pd.DataFrame, tables: pd.DataFrame) -> Plot:
    figure, axes = _rows(variants, f"Error over that of {_short(variants.variant.iloc[0])}")
    places = tables.variant.map({name: row for row, name in enumerate(variants.variant)})
    rows = np.arange(len(variants))
    axes.axvline(1, color="0.8", linewidth=1)
    axes.plot(tables.ratio, places + 0.2, ".", color=_GREY)
    axes.hlines(rows, variants.low, variants.high, color=_BLUE)
    axes.plot(variants.ratio, rows, "o", color=_BLUE)
    # The interval from two or three tables can be wide enough to hide everything else.
    low, high = min(tables.ratio.min(), 0.99), max(tables.ratio.max(), 1.01)
    padding = (high / low) ** 0.25
    axes.set_xscale("log")
    axes.set_xlim(low / padding, high * padding)
    axes.xaxis.set_major_locator(MaxNLocator(7) if high / low < 4 else LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter("{x:g}")
    caption = (
        "Error ratios; left is better. Blue: the geometric mean and its 95% interval, which may "
        "run past the frame. Grey: single tables."
    )
    return Plot("ratios", caption, _svg(figure))


def _ranks(variants: pd.DataFrame) -> Plot:
    figure, axes = _rows(variants, "Mean rank")
    axes.hlines(range(len(variants)), 1, variants["rank"], color="0.8")
    axes.plot(variants["rank"], range(len(variants)), "o", color=_BLUE)
    axes.set_xlim(0.9, len(variants) + 0.1)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return Plot("ranks", "Mean rank over the tables; 1 is best.", _svg(figure))


def _rows(variants: pd.DataFrame, label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 0.8 + 0.32 * len(variants)), layout="constrained")
    axes = figure.subplots()
    axes.set_yticks(range(len(variants)), [_short(name) for name in variants.variant])
    axes.set_ylim(len(variants) - 0.4, -0.6)
    axes.set_xlabel(label)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _short(name: str) -> str:
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= 44 else f"{name[:15]}…{name[-28:]}"


def _svg(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
