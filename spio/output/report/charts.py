"""Charts as SVG, for the report and for sweeps.

Positions are percentages, so a chart fills any width while its text keeps its size. Each colour is
also a class, which a stylesheet may override, and text takes the colour of the page.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Any

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

COLOURS = {
    **{"blue": "#1f5fbf", "orange": "#c2570c", "green": "#12805c", "purple": "#a03a9e"},
    **{"gold": "#b08900", "teal": "#0e8ba8", "red": "#c22f4d", "grey": "#8a94a3"},
}
_LETTER = 7  # pixels across, about, in 12 px type


@dataclass(frozen=True)
class Axis:
    title: str
    start: float  # the value at the left, or at the bottom
    end: float
    ticks: dict[float, str]
    grid: bool = True

    def percent(self, values: ArrayLike) -> np.ndarray:
        return 100 * (np.asarray(values, dtype=float) - self.start) / (self.end - self.start)


def number_axis(title: str, *values: ArrayLike) -> Axis:
    """Wide enough for all the values, with round ticks.

    >>> number_axis("", [0, 1]).ticks
    {0.0: '0', 0.25: '0.25', 0.5: '0.5', 0.75: '0.75', 1.0: '1'}
    """
    finite = np.ma.masked_invalid(np.hstack(values).astype(float)).compressed()
    low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
    size = max(abs(low), abs(high))
    margin = 0.04 * (high - low) if high - low > 1e-9 * size else 0.05 * size or 1.0
    low, high = float(low - margin), float(high + margin)
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(n * power for n in (1, 2, 2.5, 5, 10) if (high - low) / (n * power) <= 5)
    ticks = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    unit, suffix = next(((u, s) for u, s in ((1e9, "G"), (1e6, "M")) if size >= u), (1, ""))
    return Axis(title, low, high, {t: f"{t / unit:,.12g}{suffix if t else ''}" for t in ticks})


def name_axis(title: str, names: Sequence[str], limit: int, down: bool = False) -> Axis:
    """Name number i lies at i. `down` puts the first at the top."""
    ends = (len(names) - 0.5, -0.5) if down else (-0.5, len(names) - 0.5)
    return Axis(title, *ends, {at: short(name, limit) for at, name in enumerate(names)}, False)


def short(text: str, limit: int) -> str:
    """Cut in the middle, since long names often differ only at their ends."""
    half = limit // 2
    return text if len(text) <= limit else f"{text[: limit - half - 1]}…{text[-half:]}"


@dataclass
class Chart:
    """Marks are added in the axes' units. Arguments broadcast, and a mark with a NaN is left out.

    A tip shows when the pointer rests on its mark.
    """

    name: str
    title: str
    caption: str
    x: Axis
    y: Axis
    height: int = 250  # of the area inside the axes, in pixels
    legend: dict[str, str] = field(default_factory=dict)  # text by colour
    _marks: list[str] = field(default_factory=list)

    def dots(
        self,
        x: ArrayLike,
        y: ArrayLike,
        tips: Any = "",
        colour: str = "blue",
        radius: float = 4,
        opacity: float = 1,
    ) -> None:
        marks = (
            f'<circle cx="{x:.2f}%" cy="{y:.2f}%" r="{radius}">{_tip(tip)}</circle>'
            for x, y, tip in self._placed([x], [y], tips)
        )
        self._add(colour, "".join(marks), f'fill-opacity="{opacity}"')

    def lines(self, xs: Any, ys: Any, colour: str = "blue", dotted: bool = False) -> None:
        """A line through the points, or many at once where `xs` and `ys` hold arrays."""
        path = "".join(
            "M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in zip(row, row[len(xs) :], strict=False))
            for row in self._placed(xs, ys)
        )
        self._add(
            colour,
            '<svg viewBox="0 0 100 100" preserveAspectRatio="none">'
            f'<path d="{path}" vector-effect="non-scaling-stroke" fill="none"/></svg>',
            'stroke="currentColor" stroke-width="1.75"' + ' stroke-dasharray="2 4"' * dotted,
        )

    def boxes(
        self, xs: Any, ys: Any, tips: Any, colour: str = "blue", opacity: ArrayLike = 1
    ) -> None:
        """`xs` and `ys` each hold the two edges."""
        marks = (
            f'<rect x="{min(x0, x1):.2f}%" y="{min(y0, y1):.2f}%" width="{abs(x1 - x0):.2f}%" '
            f'height="{abs(y1 - y0):.2f}%" fill-opacity="{shade:.2f}">{_tip(tip)}</rect>'
            for x0, x1, y0, y1, tip, shade in self._placed(xs, ys, tips, opacity)
        )
        self._add(colour, "".join(marks))

    def texts(self, x: ArrayLike, y: ArrayLike, texts: Any) -> None:
        for across, down, text in self._placed([x], [y], texts):
            self._marks.append(_text(text, across, down, more='pointer-events="none"'))

    def inline(self) -> Markup:
        """For a page, whose width it takes."""
        top, right, bottom, left = self._margins()
        style = (
            f"padding: {top}px {right}px {bottom}px {left}px; box-sizing: border-box; width: 100%; "
            f"height: {top + self.height + bottom}px; overflow: visible; display: block"
        )
        legend = "".join(
            f'<span class="whole"><span class="{colour}" style="color: {COLOURS[colour]}">●</span> '
            f"{_escaped(text)}</span> "
            for colour, text in self.legend.items()
        )
        return Markup(
            f'<svg class="plot" id="plot-{self.name}" role="img" '
            f'aria-label="{_escaped(self.title)}" style="{style}">{self._content()}</svg>'
            f'<div class="legend">{legend}</div>'
        )

    def file(self, width: int = 420) -> str:
        top, right, bottom, left = self._margins()
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{left + width + right}" '
            f'height="{top + self.height + bottom}" font-family="sans-serif" '
            f'style="background: white"><svg x="{left}" y="{top}" width="{width}" '
            f'height="{self.height}" overflow="visible">{self._content()}</svg></svg>\n'
        )

    def _placed(self, xs: Any, ys: Any, *more: Any) -> Iterator[tuple[Any, ...]]:
        places = [*map(self.x.percent, xs), *(100 - self.y.percent(y) for y in ys)]
        columns = [np.ravel(column) for column in np.broadcast_arrays(*places, *more)]
        finite = np.isfinite(columns[: len(places)]).all(axis=0)
        return zip(*(column[finite].tolist() for column in columns), strict=True)

    def _add(self, colour: str, marks: str, more: str = "") -> None:
        paint = f'class="{colour}" color="{COLOURS[colour]}" fill="currentColor"'
        self._marks.append(f"<g {paint} {more}>{marks}</g>")

    def _slant(self) -> int:
        """Degrees by which the labels below are turned, so as not to collide on a phone."""
        count = len(self.x.ticks)
        return 0 if count * _widest(self.x) <= 240 else 45 if count <= 8 else 90

    def _margins(self) -> tuple[int, int, int, int]:
        below = int(_widest(self.x) * math.sin(math.radians(self._slant())))
        return 26 if self.y.title else 8, 16, 42 + below, max(_widest(self.y), below) + 10

    def _content(self) -> str:
        _, _, bottom, left = self._margins()
        parts = [
            _text(self.x.title, 100, 100, dy=bottom - 10, anchor="end"),
            _text(self.y.title, 0, 0, dx=-left, dy=-17, anchor="start"),
        ]
        rule = '<line x1="{}%" x2="{}%" y1="{}%" y2="{}%" stroke="currentColor" opacity="0.12"/>'
        for value, label in self.x.ticks.items():
            at = round(float(self.x.percent(value)), 2)
            tick = _text(label, 0, 0, dy=13)
            if slant := self._slant():
                tick = _text(label, 0, 0, -8, 0, "end", f'transform="rotate(-{slant})"')
            parts.append(f'<svg x="{at}%" y="100%" overflow="visible">{tick}</svg>')
            parts.append(rule.format(at, at, 0, 100) * self.x.grid)
        for value, label in self.y.ticks.items():
            at = round(100 - float(self.y.percent(value)), 2)
            parts.append(_text(label, 0, at, dx=-6, anchor="end"))
            parts.append(rule.format(0, 100, at, at) * self.y.grid)
        return f'<g font-size="12" fill="currentColor">{"".join([*parts, *self._marks])}</g>'


def _widest(axis: Axis) -> int:
    return _LETTER * max(map(len, axis.ticks.values()), default=0)


def _text(
    text: str, x: float, y: float, dx: int = 0, dy: int = 0, anchor: str = "middle", more: str = ""
) -> str:
    place = f'x="{x:.2f}%" y="{y:.2f}%" dx="{dx}" dy="{dy + 4}" text-anchor="{anchor}"'
    return f"<text {place} {more}>{_escaped(text)}</text>"


def _tip(text: str) -> str:
    return f"<title>{_escaped(text)}</title>" if text else ""


def _escaped(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return escape(
        text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
    )
