"""Plots of the out-of-fold predictions: ROC, calibration and confusion, or residuals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spio.output.report import curves
from spio.output.report.charts import BLUE, PALETTE, Chart, axis, guide, label, named_axis, numbers
from spio.output.report.wording import figure

_DOTS = 2_000
_MATRIX_CLASSES = 20
_UNIT = {"range": [-0.02, 1.02]}


def diagnostic_charts(oof: pd.DataFrame, classes: Sequence[str], target: str) -> list[Chart]:
    if not classes:
        return _residuals(oof["actual"].to_numpy(float), oof["prediction"].to_numpy(float), target)
    known = pd.Index(classes, dtype="str")
    actual, decided = (known.get_indexer(oof[c].astype("str")) for c in ("actual", "prediction"))
    stated = oof[[f"p_{name}" for name in classes]].to_numpy(float)
    weights = oof["weight"].to_numpy(float) if "weight" in oof else np.ones(len(oof))
    return [
        _roc(actual, stated, weights, classes),
        _calibration(actual, stated, weights, classes),
        _confusion(actual, decided, classes),
    ]


def _commonest(actual: np.ndarray, count: int) -> list[int]:
    return sorted(np.argsort(-np.bincount(actual), kind="stable")[:count].tolist())


def _roc(
    actual: np.ndarray, stated: np.ndarray, weights: np.ndarray, classes: Sequence[str]
) -> Chart:
    shown = [1] if len(classes) == 2 else _commonest(actual, len(PALETTE))
    traces = [guide([0, 1], [0, 1])]
    for at, colour in zip(shown, PALETTE, strict=False):
        if not (weights[actual == at].any() and weights[actual != at].any()):
            continue
        points, area = curves.roc(actual == at, stated[:, at], weights)
        traces.append(
            {
                "x": numbers(points[:, 0]),
                "y": numbers(points[:, 1]),
                "customdata": numbers(points[:, 2]),
                "mode": "lines",
                "line": {"color": colour, "width": 2},
                "name": f"{label(classes[at], 20)} ({area:.3f})",
                "hovertemplate": "threshold %{customdata:.3f}<br>"
                "finds %{y:.1%}, with %{x:.1%} false alarms<extra></extra>",
            }
        )
    caption = "The nearer the top left corner, the better; the dotted line is chance. "
    if len(classes) > len(PALETTE):
        caption += f"The {len(shown)} commonest classes are shown, each against the rest. "
    elif len(classes) > 2:
        caption += "Each class is set against the rest. "
    layout = {
        "xaxis": axis("False positive rate", **_UNIT),
        "yaxis": axis("True positive rate", **_UNIT),
        "showlegend": True,
        "legend": {"x": 1, "y": 0.03, "xanchor": "right", "font": {"size": 11}},
    }
    return Chart("roc", "ROC", caption + "Areas are in brackets.", traces, layout)


def _calibration(
    actual: np.ndarray, stated: np.ndarray, weights: np.ndarray, classes: Sequence[str]
) -> Chart:
    if len(classes) == 2:
        points = curves.calibration(actual == 1, stated[:, 1], weights)
        titles = f"Predicted probability of {label(classes[1], 16)}", "Observed share"
    else:
        points = curves.calibration(actual == stated.argmax(axis=1), stated.max(axis=1), weights)
        titles = "Probability of the likeliest class", "Share that was right"
    trace = {
        "x": numbers(points[:, 0]),
        "y": numbers(points[:, 1]),
        "customdata": numbers(points[:, 2]),
        "mode": "lines+markers",
        "line": {"color": BLUE},
        "hovertemplate": "said %{x:.1%}, was %{y:.1%}<br>%{customdata:,} rows<extra></extra>",
    }
    layout = {"xaxis": axis(titles[0], **_UNIT), "yaxis": axis(titles[1], **_UNIT)}
    caption = "On the dotted line, a probability can be taken at face value."
    return Chart("calibration", "Calibration", caption, [guide([0, 1], [0, 1]), trace], layout)


def _confusion(actual: np.ndarray, decided: np.ndarray, classes: Sequence[str]) -> Chart:
    caption = "Counts of rows, shaded by their share of the actual class."
    names = list(classes)
    if len(names) > _MATRIX_CLASSES:
        shown = _commonest(actual, _MATRIX_CLASSES - 1)
        place = np.full(len(names), len(shown))
        place[shown] = np.arange(len(shown))
        caption += f" The {len(names) - len(shown)} rarest classes are counted as one."
        actual, decided = place[actual], place[decided]
        names = [*(names[at] for at in shown), "(others)"]
    counts = curves.confusion(actual, decided, len(names))
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    trace = {
        "type": "heatmap",
        "z": [numbers(line) for line in shares],
        "text": counts.tolist(),
        "texttemplate": "%{text:,}" if len(names) <= 8 else "",
        "hovertext": [[f"{label(a)} taken for {label(b)}" for b in names] for a in names],
        "hovertemplate": "%{hovertext}<br>%{text:,} rows (%{z:.1%})<extra></extra>",
        "colorscale": [[0, "#f1f5fb"], [1, BLUE]],
        "zmin": 0,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "showscale": False,
    }
    font = {"size": 12 if len(names) <= 4 else 10}
    layout = {
        "xaxis": named_axis("Predicted", names, 14, tickfont=font),
        "yaxis": named_axis("Actual", names, 14, tickfont=font, autorange="reversed"),
        "height": 320 if len(names) <= 4 else 380,
    }
    return Chart("confusion", "Confusion", caption, [trace], layout)


def _residuals(actual: np.ndarray, predicted: np.ndarray, target: str) -> list[Chart]:
    errors, name = actual - predicted, label(target, 20)
    shown = np.random.default_rng(0).permutation(len(actual))[:_DOTS]
    sampled = f" A sample of {_DOTS:,} rows." if len(actual) > _DOTS else ""
    span = [float(predicted[shown].min()), float(predicted[shown].max())]
    dots = {
        "x": numbers(predicted[shown]),
        "mode": "markers",
        "marker": {"color": BLUE, "size": 5, "opacity": 0.4},
    }
    across = axis(f"Predicted {name}")
    low, high = np.quantile(errors, [0.005, 0.995])
    counts, edges = np.histogram(
        errors.clip(low, high), bins=int(np.clip(len(errors) // 15, 8, 40))
    )
    bars = {"x": numbers((edges[1:] + edges[:-1]) / 2), "y": counts.tolist()}
    half, most = np.quantile(np.abs(errors), [0.5, 0.9])
    return [
        Chart(
            "fit",
            "Actual against predicted",
            "A perfect model would put every row on the dotted line." + sampled,
            [{**dots, "y": numbers(actual[shown]), "hoverinfo": "x+y"}, guide(span, span)],
            {"xaxis": across, "yaxis": axis(f"Actual {name}")},
        ),
        Chart(
            "residuals",
            "Residuals",
            "A curve means bias; a funnel, errors that grow with the prediction." + sampled,
            [{**dots, "y": numbers(errors[shown]), "hoverinfo": "x+y"}, guide(span, [0, 0])],
            {"xaxis": across, "yaxis": axis("Actual minus predicted")},
        ),
        Chart(
            "errors",
            "Size of the errors",
            f"Half of the predictions are within {figure(half, 3)} of the truth, and nine in ten "
            f"within {figure(most, 3)}. The outer bars include everything beyond them.",
            [{"type": "bar", **bars, "marker": {"color": BLUE}, "hoverinfo": "x+y"}],
            {"xaxis": axis("Actual minus predicted"), "yaxis": axis("Rows"), "bargap": 0.05},
        ),
    ]
