"""A sweep's results as summary.md and summary.html, with their plots."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from spio.bench.statistics import by_table, overall
from spio.output.report.charts import Axis, Chart, name_axis, number_axis, short
from spio.runtime.atomic import write_atomically
from spio.runtime.phrases import counted

_COUNTED = {"problem": "table", "variant": "variant", "seed": "seed"}
# An underscore inside a word means nothing to Markdown, and names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~]|(?<![^\W_])_|_(?![^\W_])")


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    table: pd.DataFrame  # of text
    plots: tuple[Chart, ...] = ()


def write_summary(results: pd.DataFrame, out: Path, tested: bool = True) -> list[Section]:
    """From the frame that `sweep` returns. The first variant is the reference."""
    tables = by_table(results)
    variants = overall(results, tables)
    plots = tuple(draw(variants, tables))
    sections = [
        *([_comparison(variants, plots)] if len(variants) > 1 else []),
        _scores(tables),
        _costs(variants, results.seed.nunique()),
        *([_failures(results)] if (results.status != "ok").any() else []),
    ]
    opening = ", ".join(
        counted(results[name].nunique(), word) for name, word in _COUNTED.items()
    ) + (
        ". Each score is from test rows that the run never saw."
        if tested
        else ". Each score is the run's own validation score, which the search has flattered."
    )
    for stale in {"ratios", "ranks"} - {plot.name for plot in plots}:
        (out / f"{stale}.svg").unlink(missing_ok=True)
    for plot in plots:
        write_atomically(out / f"{plot.name}.svg", plot.file())
    for name, form in (("summary.md", _markdown), ("summary.html", _html)):
        write_atomically(
            out / name, form(opening, _verdicts(variants), sections).encode(errors="replace")
        )
    return sections


def _verdicts(variants: pd.DataFrame) -> list[str]:
    """Each variant against the first, in words."""
    reference, sentences = variants.variant.iloc[0], []
    for row in variants.iloc[1:].to_dict("records"):
        change = f"{abs(row['ratio'] - 1):.1%} {'less' if row['ratio'] < 1 else 'more'} error"
        if not math.isfinite(row["ratio"]):
            verdict = f"cannot be compared with {reference}"
        elif not math.isfinite(row["p"]):
            verdict = f"had {change} than {reference}, on too few tables to rule out chance"
        elif row["p"] < 0.05:
            verdict = f"has {change} than {reference}, which is beyond chance (p {_p(row['p'])})"
        else:
            verdict = (
                f"cannot be told from {reference}: its {change} could be chance (p {_p(row['p'])})"
            )
        sentences.append(f"{row['variant']} {verdict}.")
    return sentences


def _comparison(variants: pd.DataFrame, plots: tuple[Chart, ...]) -> Section:
    reference = variants.variant.iloc[0]
    rows = [
        {
            "Variant": row["variant"],
            "Gain": _shown(row["gain"], "+.1%"),
            "p": _p(row["p"]),
            "Rank": _shown(row["rank"], ".2f"),
            "Best on": str(row["best_on"]),
            "Won-tied-lost": f"{row['wins']}-{row['ties']}-{row['losses']}",
            "Error ratio": _shown(row["ratio"], ".3f"),
            "95% interval": _shown(row["low"], ".3f") + _shown(row["high"], ".3f", " to "),
            "Over the best other": _shown(row["over_best"], ".3f"),
        }
        for row in variants.to_dict("records")
    ]
    rows[0] |= {"Won-tied-lost": "reference", "Gain": "", "Error ratio": "", "95% interval": ""}
    note = (
        f"Wins, gain and error ratio are against {reference}, table by table, on the seeds where "
        "both succeeded. Gain is the mean relative improvement of the score. The error ratio is a "
        "geometric mean, without tables where either error is 0; below 1 is better. p is from a "
        "paired t-test of the tables' log errors, with Holm's correction over the variants. "
        "The last column is the error ratio against the best other variant on each table."
    )
    return Section("Variants", note, pd.DataFrame(rows), plots)


def _scores(tables: pd.DataFrame) -> Section:
    reference = tables.variant.iloc[0]
    rows = [
        {
            "Table": row["problem"],
            "Metric": row["metric"],
            "Variant": row["variant"],
            "Score": _shown(row["score"], ".5g") + _shown(row["margin"], ".3g", " ± "),
            "Succeeded": f"{row['succeeded']} of {row['runs']}",
            "Gain": "" if row["variant"] == reference else _shown(row["gain"], "+.1%"),
            "p": _p(row["p"]),
        }
        for row in tables.to_dict("records")
    ]
    note = (
        "The mean over the seeds, with its 95% interval where there are two or more. p is from a "
        f"paired t-test over the seeds against {reference}, with Holm's correction over all rows. "
        "Seeds share training rows, so these intervals and tests are optimistic."
    )
    return Section("Scores", note, _without_blank_columns(rows))


def _costs(variants: pd.DataFrame, seeds: int) -> Section:
    rows = [
        {
            "Variant": row["variant"],
            f"Runs that succeed (pass@{seeds})": (
                f"{row['succeeded'] / row['runs']:.0%} ({row['succeeded']} of {row['runs']})"
            ),
            "To train": _shown(row["seconds"], ".1f"),
            "To predict": _shown(row["predict_seconds"], ".2f"),
            "Tokens": _shown(row["tokens"], ",.0f"),
            "US dollars": _shown(row["usd"], ".4f"),
            "Model written by the LLM": _shown(row["llm_weight"], ".0%"),
        }
        for row in variants.to_dict("records")
    ]
    note = "Means for one run. Times are seconds of wall clock, waiting for an LLM included."
    return Section("Success and cost", note, _without_blank_columns(rows))


def _failures(results: pd.DataFrame) -> Section:
    failed = results.loc[results.status != "ok", ["problem", "variant", "seed", "reason"]]
    table = failed.astype(str).set_axis(["Table", "Variant", "Seed", "Reason"], axis=1)
    return Section("Failures", "These rank last, and are in no mean score.", table)


def _shown(value: float, form: str, before: str = "") -> str:
    if not math.isfinite(value):
        return ""
    return before + format(value, ",.0f" if form.endswith("g") and abs(value) >= 999.5 else form)


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else _shown(value, ".3f")


def _without_blank_columns(rows: list[dict[str, str]]) -> pd.DataFrame:
    table = pd.DataFrame(rows)
    return table.loc[:, (table != "").any()]


def _as_text(value: object) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(value).split()))


def markdown_table(frame: pd.DataFrame) -> str:
    def line(cells: Iterable[object]) -> str:
        return "| " + " | ".join(_as_text(cell) for cell in cells) + " |"

    rule = "|" + "---|" * frame.shape[1]
    return "\n".join([line(frame.columns), rule, *map(line, frame.to_numpy(dtype=object))])


def _markdown(opening: str, verdicts: list[str], sections: list[Section]) -> str:
    parts = ["# Sweep", *map(_as_text, verdicts), opening]
    for section in sections:
        parts += [f"## {section.title}", markdown_table(section.table), _as_text(section.note)]
        for plot in section.plots:
            parts += [f"![{plot.name}]({plot.name}.svg)", plot.caption]
    return "\n\n".join(parts) + "\n"


def _html(opening: str, verdicts: list[str], sections: list[Section]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    source = files("spio.bench").joinpath("summary.html.j2").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        opening=opening, verdicts=verdicts, sections=sections
    )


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
