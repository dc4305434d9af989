"""The statistics, on scores made up so that the answers are known."""

import math
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from spio.bench.statistics import by_table, estimate, holm, overall
from spio.bench.summary import write_summary


def results(scores, higher=False):
    """`scores[table][variant]` has a score for each seed, or None for a failure."""
    rows = [
        {"problem": table, "variant": variant, "seed": seed, "metric": "m", "score": score}
        | {"error": score and (1 - score if higher else score), "reason": "It broke."}
        | {"status": "failed" if score is None else "ok", "seconds": 2.0, "tokens": 0}
        | {"usd": None, "llm_weight": None, "predict_seconds": 0.5}
        for table, variants in scores.items()
        for variant, seeds in variants.items()
        for seed, score in enumerate(seeds)
    ]
    return pd.DataFrame(rows)


def compared(frame):
    return overall(frame, by_table(frame)).set_index("variant")


@pytest.mark.parametrize("size", [2, 3, 10])
def test_estimates_agree_with_scipy(size):
    sample = np.random.default_rng(size).normal(0.5, 1, size)
    ours, theirs = estimate(sample), stats.ttest_1samp(sample, 0)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert ours.mean + ours.margin == pytest.approx(theirs.confidence_interval().high)


def test_no_spread_is_no_significance():
    assert math.isnan(estimate([0.1, 0.1, 0.1]).p) and math.isnan(estimate([0.1]).p)
    assert estimate([0, 0]).p == 1


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_rejects_what_the_stepwise_procedure_rejects(p):
    level, rejected = 0.0537, set()
    for step, index in enumerate(np.argsort(p)):
        if p[index] * (len(p) - step) > level:
            break
        rejected.add(index)
    assert set(np.flatnonzero(holm([*p, math.nan]) <= level)) == rejected


def test_ranks_wins_gain_and_the_paired_test():
    base, good, bad = [1.0, 10.0, 100.0], [0.5, 8.0, 90.0], [1.0, 20.0, 95.0]
    scores = {t: {"base": [base[t]], "good": [good[t]], "bad": [bad[t]]} for t in range(3)}
    table = compared(results(scores))
    assert table["rank"].tolist() == pytest.approx([2.5, 1, 2.5])
    assert table.best_on.tolist() == [0, 3, 0]
    assert table.loc["bad", ["wins", "ties", "losses"]].tolist() == [1, 1, 1]
    assert table.gain["good"] == pytest.approx((0.5 + 0.2 + 0.1) / 3)
    assert table.ratio["good"] == pytest.approx((0.5 * 0.8 * 0.9) ** (1 / 3))
    assert table.over_best["good"] == pytest.approx((0.5 * 0.8 * 90 / 95) ** (1 / 3))
    assert table.p["good"] == pytest.approx(2 * stats.ttest_rel(np.log(good), np.log(base)).pvalue)


def test_a_higher_score_is_a_gain_where_higher_is_better():
    row = compared(results({"t": {"base": [0.8], "new": [0.9]}}, higher=True)).loc["new"]
    assert (row.gain, row.ratio, row["rank"]) == pytest.approx((0.125, 0.5, 1))


def test_failing_on_the_hard_seed_earns_nothing():
    row = compared(results({"t": {"base": [1.0, 9.0], "shy": [2.0, None]}})).loc["shy"]
    assert (row.ratio, row["rank"], row.best_on, row.succeeded, row.runs) == (2, 2, 0, 1, 2)


@pytest.mark.parametrize(
    "scores",
    [
        {"t": {"a": [0.0], "b": [0.0]}},
        {"t": {"a": [None], "b": [None]}},
        {"t": {"a": [None], "b": [1.0]}},
        {"t": {"a": [1.0]}},
    ],
    ids=["perfect", "all failed", "no reference", "one cell"],
)
def test_a_thin_sweep_shows_no_nan(scores, tmp_path):
    write_summary(results(scores), tmp_path)
    words = set((tmp_path / "summary.md").read_text(encoding="utf-8").lower().split())
    assert "scores" in words and not words & {"nan", "inf", "+nan%", "none"}


def test_names_stay_text_in_the_page_the_markdown_and_the_plots(tmp_path):
    name = r"<b>$\x$|é表"
    scores = {"t": {"a": [1.0, 2.0], name: [2.0, None]}, name: {"a": [3.0, 2.0], name: [1.0, 1.5]}}
    write_summary(results(scores), tmp_path)
    page = (tmp_path / "summary.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&lt;b&gt;" in page and page.count('class="plot"') == 2
    markdown = (tmp_path / "summary.md").read_text(encoding="utf-8")
    assert r"\<b\>" in markdown and "75% (3 of 4)" in markdown and "It broke." in markdown
    assert name in set(ElementTree.parse(tmp_path / "ratios.svg").getroot().itertext())
