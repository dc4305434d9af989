"""The summary's plots, from the frames of `statistics.overall` and `statistics.by_table`."""

import numpy as np
import pandas as pd

from spio.output.report.charts import Axis, Chart, name_axis, number_axis, short


def draw(variants: pd.DataFrame, tables: pd.DataFrame) -> list[Chart]:
    if len(variants) < 2 or variants["rank"].isna().all():
        return []
    names = name_axis("", variants.variant.tolist(), 30, down=True)
    ratios = [_ratios(variants, tables, names)] if variants.ratio.iloc[1:].notna().any() else []
    return [*ratios, _ranks(variants, names)]


def _ratios(variants: pd.DataFrame, tables: pd.DataFrame, names: Axis) -> Chart:
    # By the single tables: the interval from two or three can be wide enough to hide all else.
    low, high = min(tables.ratio.min(), 0.99), max(tables.ratio.max(), 1.01)
    start, end = np.log([low, high]) + np.log(high / low) * np.array([-0.25, 0.25])
    ticks = list(number_axis("", low, high).ticks)
    if high / low > 4:
        ticks = [2**power for power in number_axis("", np.log2([low, high])).ticks]
    title = f"Error over that of {short(variants.variant.iloc[0], 30)}"
    x = Axis(title, start, end, {np.log(tick): f"{tick:.4g}" for tick in ticks})
    caption = (
        "Error ratios; left is better. Blue: the geometric mean and its 95% interval, which may "
        "run past the frame. Grey: single tables."
    )
    chart = Chart("ratios", "Error ratios", caption, x, names, 30 * len(variants))
    rows = np.arange(len(variants))
    places = pd.Index(variants.variant).get_indexer(tables.variant)
    chart.lines([0, 0], [names.start, names.end], "grey", dotted=True)
    chart.dots(np.log(tables.ratio), places + 0.25, tables.problem.map(str), "grey", radius=2.5)
    chart.lines(np.log([variants.low, variants.high]).clip(start, end), [rows, rows])
    chart.dots(np.log(variants.ratio), rows)
    return chart


def _ranks(variants: pd.DataFrame, names: Axis) -> Chart:
    x, rows = number_axis("Mean rank", 1, len(variants)), np.arange(len(variants))
    caption = "Mean rank over the tables; 1 is best."
    chart = Chart("ranks", "Mean ranks", caption, x, names, 30 * len(variants))
    chart.lines([1, variants["rank"]], [rows, rows], "grey")
    chart.dots(variants["rank"], rows)
    return chart
