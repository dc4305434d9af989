"""The report's plots: progress, importance, and those of the out-of-fold predictions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from spio.core.journal import Event
from spio.output import curves
from spio.output.decisions import Decisions
from spio.output.explain.effects import Effect
from spio.output.explain.permutation import Importance
from spio.output.report.charts import COLOURS, Chart, name_axis, number_axis, short
from spio.output.report.wording import figure, known, metric_title, spaced
from spio.runtime.phrases import counted

_BARS = 20
_DOTS = 2_000
_MATRIX_CLASSES = 20


def progress_chart(summary: Mapping[str, Any], events: list[Event]) -> Chart | None:
    best: list[Event] = []
    for event in events:
        if event["event"] == "best" and known(event["score"]):
            if best and event["at"] < best[-1]["at"]:
                best = []  # a resumed run starts its clock again
            best.append(event)
    if not best:
        return None
    times, scores = [e["at"] for e in best], [e["score"] for e in best]
    end, final = max(events[-1]["at"], times[-1]), summary["score"]
    caption = (
        "Grey points rest on the first folds alone, and are not comparable with the rest. The best "
        "of many paths is partly lucky, so the final model can lie on either side of it. A flat "
        "line does not show that more time would be of no use: plans may have gone untried."
    )
    x = number_axis("Seconds", 0, end)
    y = number_axis(short(metric_title(summary["metric"]), 30), scores, final)
    chart = Chart("progress", "Score over time", caption, x, y, height=220)
    chart.legend = {"blue": "Best single path", "orange": "Final model"}
    whole = np.array([event.get("whole", True) for event in best])
    if whole.any():
        steps = np.repeat([*np.array(times)[whole], end], 2)[1:-1]
        chart.lines(steps, np.repeat(np.array(scores)[whole], 2))
    tips = [f"{e['score']:.5g} at {e['at']:.1f} s: {spaced(e['label'])}" for e in best]
    chart.dots(times, np.where(whole, scores, np.nan), tips)
    chart.dots(times, np.where(whole, np.nan, scores), tips, "grey")
    chart.dots(end, final, figure(final, 5), "orange", radius=6)
    return chart


def importance_chart(importance: Importance, metric: str) -> Chart:
    table = importance.table.dropna(subset="importance").head(_BARS)
    caption = (
        f"How much worse the score gets when a column is shuffled, on {importance.where}. "
        "Whiskers are one standard error, and grey bars could be chance. Columns that say the "
        "same thing share the credit."
    )
    if len(table) < len(importance.table):
        caption += f" These are the first {len(table)} of {len(importance.table):,} columns."
    worse, spread, rows = table["importance"], table["spread"], np.arange(len(table))
    whiskers = [worse - spread, worse + spread]
    x = number_axis(f"Worsening of {short(metric_title(metric), 24)}", 0, worse, *whiskers)
    y = name_axis("", table["column"].tolist(), 22, down=True)
    chart = Chart("importance", "Permutation importance", caption, x, y, 24 * len(table))
    tips = [f"{name}: {value:.4g}" for name, value in zip(table["column"], worse, strict=True)]
    clear = worse > 2 * spread.fillna(0.0)
    for colour, own in (("blue", clear), ("grey", ~clear)):
        chart.boxes([0, worse.where(own)], [rows - 0.38, rows + 0.38], tips, colour)
    chart.lines(whiskers, [rows, rows], "orange")
    return chart


def diagnostic_charts(oof: pd.DataFrame, classes: Sequence[str], target: str) -> list[Chart]:
    if not classes:
        actual, predicted = oof["actual"].to_numpy(float), oof["prediction"].to_numpy(float)
        return [*_scatters(actual, predicted, target), _histogram(actual - predicted)]
    made = Decisions.of_oof(oof, classes)
    return [
        *([_thresholds(made)] if len(classes) == 2 else []),
        _roc(made.actual, made.proba, made.weights, classes),
        _calibration(made),
        _confusion(made.actual, made.decided, list(classes)),
    ]


def _thresholds(made: Decisions) -> Chart:
    cuts = np.unique(
        np.r_[np.linspace(0, 1, 41), np.quantile(made.proba[:, 1], np.linspace(0, 1, 41))]
    )
    table = made.by_threshold(cuts).query("rows > 0")
    caption = "What each threshold would give. spio threshold finds one for a given precision."
    axes = (
        number_axis("Threshold", 0, cuts[cuts <= table["threshold"].max()]),
        number_axis("", 0, 1),
    )
    chart = Chart("thresholds", "Precision and recall", caption, *axes)
    chart.legend = {"blue": "Precision", "orange": "Recall"}
    for colour, name in chart.legend.items():
        shares = table[name.lower()].to_numpy()
        tips = [
            f"{name} {s:.1%} at {t:.3g}" for t, s in zip(table["threshold"], shares, strict=True)
        ]
        chart.lines(table["threshold"].to_numpy(), shares, colour)
        chart.dots(table["threshold"], shares, tips, colour, opacity=0)
    return chart


def effect_charts(effects: Sequence[Effect], classes: Sequence[str], target: str) -> list[Chart]:
    """All on one scale, so that their slopes can be compared."""
    charts, means = [], [mean for effect in effects for mean in effect.means]
    for at, effect in enumerate(effects):
        what = f"Probability of {classes[effect.output]}" if classes else f"Predicted {target}"
        points: Any = effect.points
        names = [point if isinstance(point, str) else f"{point:,.6g}" for point in points]
        labelled = isinstance(points[0], str)
        x = name_axis("", names, 12) if labelled else number_axis("", points)
        ends = [(effect.means[i], names[i]) for i in np.argsort(effect.means)[[0, -1]]]
        caption = "From {} at {}, to {} at {}.".format(
            *(text for mean, name in ends for text in (figure(mean, 3), short(name, 30)))
        )
        chart = Chart(
            f"effect-{at}", effect.column, caption, x, number_axis(short(what, 36), means), 150
        )
        places = range(len(points)) if labelled else points
        chart.dots(
            places,
            effect.means,
            [f"{n}: {m:.4g}" for n, m in zip(names, effect.means, strict=True)],
        )
        if not labelled:
            chart.lines(places, effect.means)
        charts.append(chart)
    return charts


def _commonest(actual: np.ndarray, count: int) -> list[int]:
    return sorted(np.argsort(-np.bincount(actual), kind="stable")[:count].tolist())


def _unit_square(name: str, title: str, caption: str, x: str, y: str) -> Chart:
    chart = Chart(name, title, caption, number_axis(x, 0, 1), number_axis(y, 0, 1))
    chart.lines([0, 1], [0, 1], "grey", dotted=True)
    return chart


def _roc(
    actual: np.ndarray, stated: np.ndarray, weights: np.ndarray, classes: Sequence[str]
) -> Chart:
    shown = [1] if len(classes) == 2 else _commonest(actual, len(COLOURS))
    caption = "The nearer the top left corner, the better; the dotted line is chance. "
    if len(classes) > len(COLOURS):
        caption += f"The {len(shown)} commonest classes are shown, each against the rest. "
    elif len(classes) > 2:
        caption += "Each class is set against the rest. "
    caption += "Areas are in brackets."
    chart = _unit_square("roc", "ROC", caption, "False positive rate", "True positive rate")
    for at, colour in zip(shown, COLOURS, strict=False):
        if weights[actual == at].any() and weights[actual != at].any():
            points, area = curves.roc(actual == at, stated[:, at], weights)
            tips = [
                f"Threshold {t:.3f} finds {y:.1%}, with {x:.1%} false alarms" for x, y, t in points
            ]
            chart.lines(points[:, 0], points[:, 1], colour)
            chart.dots(points[:, 0], points[:, 1], tips, colour, opacity=0)
            chart.legend[colour] = f"{short(classes[at], 20)} ({area:.3f})"
    return chart


def _calibration(made: Decisions) -> Chart:
    points = made.calibration()
    if len(made.classes) == 2:
        titles = f"Predicted probability of {short(made.classes[1], 16)}", "Observed share"
    else:
        titles = "Probability of the likeliest class", "Share that was right"
    caption = "On the dotted line, a probability can be taken at face value."
    chart = _unit_square("calibration", "Calibration", caption, *titles)
    tips = [f"Said {x:.1%}, was {y:.1%}, in {counted(round(rows), 'row')}" for x, y, rows in points]
    chart.lines(points[:, 0], points[:, 1])
    chart.dots(points[:, 0], points[:, 1], tips)
    return chart


def _confusion(actual: np.ndarray, decided: np.ndarray, names: list[str]) -> Chart:
    caption = "Counts of rows, shaded by their share of the actual class."
    if len(names) > _MATRIX_CLASSES:
        shown = _commonest(actual, _MATRIX_CLASSES - 1)
        place = np.full(len(names), len(shown))
        place[shown] = np.arange(len(shown))
        caption += f" The {len(names) - len(shown)} rarest classes are counted as one."
        actual, decided = place[actual], place[decided]
        names = [*(names[at] for at in shown), "(others)"]
    counts = curves.confusion(actual, decided, len(names))
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axes = name_axis("Predicted", names, 14), name_axis("Actual", names, 14, down=True)
    chart = Chart("confusion", "Confusion", caption, *axes, height=max(250, 14 * len(names)))
    y, x = np.indices(counts.shape).reshape(2, -1)
    tips = [
        f"{short(names[a], 60)} taken for {short(names[b], 60)}: "
        f"{counted(counts[a, b], 'row')} ({shares[a, b]:.1%})"
        for a, b in zip(y, x, strict=True)
    ]
    shades = 0.05 + 0.55 * shares.ravel()  # light enough to read the counts on
    chart.boxes([x - 0.49, x + 0.49], [y - 0.49, y + 0.49], tips, opacity=shades)
    if len(names) <= 8:
        chart.texts(x, y, [f"{count:,}" for count in counts.flat])
    return chart


def _scatters(actual: np.ndarray, predicted: np.ndarray, target: str) -> list[Chart]:
    sampled = f" A sample of {_DOTS:,} rows." if len(actual) > _DOTS else ""
    shown = np.random.default_rng(0).permutation(len(actual))[:_DOTS]
    actual, predicted, name = actual[shown], predicted[shown], short(target, 20)
    span = [predicted.min(), predicted.max()]
    x = number_axis(f"Predicted {name}", span)
    tips = [f"Predicted {p:.5g}, was {a:.5g}" for p, a in zip(predicted, actual, strict=True)]
    caption = "A perfect model would put every row on the dotted line." + sampled
    y = number_axis(f"Actual {name}", actual, span)
    fit = Chart("fit", "Actual against predicted", caption, x, y)
    caption = "A curve means bias; a funnel, errors that grow with the prediction." + sampled
    y = number_axis("Actual minus predicted", actual - predicted, 0)
    residuals = Chart("residuals", "Residuals", caption, x, y)
    for chart, values, guide in ((fit, actual, span), (residuals, actual - predicted, [0, 0])):
        chart.dots(predicted, values, tips, radius=2.5, opacity=0.4)
        chart.lines(span, guide, "grey", dotted=True)
    return [fit, residuals]


def _histogram(errors: np.ndarray) -> Chart:
    bins = int(np.clip(len(errors) // 15, 8, 40))
    counts, edges = np.histogram(errors.clip(*np.quantile(errors, [0.005, 0.995])), bins)
    half, most = np.quantile(np.abs(errors), [0.5, 0.9])
    caption = (
        f"Half of the predictions are within {figure(half, 3)} of the truth, and nine in ten "
        f"within {figure(most, 3)}. The outer bars include everything beyond them."
    )
    axes = number_axis("Actual minus predicted", edges), number_axis("Rows", 0, counts)
    chart = Chart("errors", "Size of the errors", caption, *axes)
    ends = edges[1:] - 0.1 * np.diff(edges)
    chart.boxes([edges[:-1], ends], [0, counts], [counted(count, "row") for count in counts])
    return chart
