"""Where a model errs most, in words: its worst segments and rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from spio.output.decisions import Decisions
from spio.output.report.wording import figure, percent

_ROWS = 5


def segments_in_words(summary: Mapping[str, Any], oof: pd.DataFrame) -> list[str]:
    metric = summary["metric"]
    root = metric in ("rmse", "rmsle", "r2")
    unit = "log loss" if summary["classes"] else "error"
    slight = 0.01 if summary["classes"] else 0.1 * (oof["actual"] - oof["prediction"]).abs().mean()
    sentences = []
    for segment in summary.get("segments", ()):
        times, bias = segment["loss"] ** (0.5 if root else 1), segment["bias"]
        text = (
            f"Where {segment['column']} is {_part(segment['part'])} ({percent(segment['share'])} "
            f"of the rows), the {unit} is {times:.1f} times the usual"
        )
        if bias is not None and abs(bias) >= slight:
            size = f"{100 * abs(bias):.0f} points" if summary["classes"] else figure(abs(bias), 3)
            text += f", and predictions are {size} too {'high' if bias > 0 else 'low'} on average"
        sentences.append(text + ".")
    return sentences


def worst_rows(oof: pd.DataFrame, classes: list[str]) -> list[tuple[int, str, str]]:
    """Each one's number in the training table, its target and its prediction."""
    if not classes:
        worst = oof.loc[(oof["actual"] - oof["prediction"]).abs().nlargest(_ROWS).index]
        cells = worst[["row", "actual", "prediction"]].itertuples(index=False)
        return [(row, figure(actual), figure(predicted)) for row, actual, predicted in cells]
    made = Decisions.of_oof(oof, classes)
    given = made.proba[np.arange(len(oof)), made.actual]
    return [
        (
            int(oof["row"].iloc[at]),
            classes[made.actual[at]],
            f"{classes[made.decided[at]]}, with {percent(given[at])} for the truth",
        )
        for at in np.argsort(given)[:_ROWS]
        if made.decided[at] != made.actual[at]
    ]


def _part(part: Any) -> str:
    if isinstance(part, list):
        return f"from {part[0]:,.6g} to {part[1]:,.6g}"
    return "blank" if part is None else f"“{part}”" if isinstance(part, str) else f"{part:,.6g}"
