"""`drift`."""

import json

import numpy as np
import pandas as pd
import pytest

from spio.output.distributions import changes, summarise

NUMBERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 1.5, n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "flag": lambda rng, n: (rng.random(n) < 0.05).astype(float),
    "count": lambda rng, n: rng.poisson(3, n).astype(float),
}


def drifts(old, new, kind="numeric", levels=None):
    found = changes(summarise(pd.Series(old), kind), pd.Series(new), levels, 0.001)
    return [change.words for change in found if change.size >= 1]


@pytest.mark.parametrize("draw", NUMBERS.values(), ids=NUMBERS)
def test_a_column_drifts_when_it_is_rescaled_or_stuck_and_not_by_chance(draw):
    rng = np.random.default_rng(0)
    for rows in (5, 50, 500, 5000):
        assert not any(drifts(draw(rng, 3000), draw(rng, rows)) for _ in range(10))
    old, new = draw(rng, 3000), draw(rng, 3000)
    assert any("times as large" in words for words in drifts(old, 1.5 * new))
    assert any("constant" in words for words in drifts(old, np.full(3000, np.median(new))))
    assert drifts(old, np.where(rng.random(3000) < 0.2, np.nan, new))[0].endswith("was 0.0%")


def test_rescaled_amounts_are_found_though_their_small_ones_span_many_powers_of_ten():
    rng = np.random.default_rng(0)
    for _ in range(20):
        old, new = rng.gamma(0.25, size=(2, 6000)) * (rng.random((2, 6000)) < 0.4)
        assert (bool(drifts(old, new)), bool(drifts(old, 1.5 * new))) == (False, True)


def test_a_slight_change_is_no_alarm_however_many_rows_prove_it():
    rng = np.random.default_rng(0)
    assert not drifts(rng.normal(size=200_000), 1.03 * rng.normal(0.05, size=200_000))


def test_labels_drift_by_their_shares_and_by_new_ones_beyond_what_training_foretold():
    rng = np.random.default_rng(0)
    old, new = (pd.array([f"c{n}" for n in rng.zipf(1.3, 2000)], "str") for _ in range(2))
    assert not drifts(old, new, "categorical", list(set(old)))
    renamed = pd.Series(new).replace("c2", "C-2")
    shares, unseen = drifts(old, np.r_[renamed, ["C-2"] * 300], "categorical", list(set(old)))
    assert ("'c2' is 0.0%" in shares, "new levels: 'C-2'" in unseen) == (True, True)


def test_the_command_names_what_changed_by_importance(call, fitted_run, make_table, tmp_path):
    given = f"run={fitted_run().folder}", "data.path=new.csv", "out=d.json"
    new = make_table(rows=3000, seed=5).drop(columns="target")
    new.to_csv("new.csv", index=False)
    status, out, _ = call("drift", *given)
    assert (status, out.splitlines()[0]) == (0, "No drift in 3,000 rows of new.csv.")
    new.assign(member=True, age=new["age"] * 1.5).to_csv("new.csv", index=False)
    assert call("drift", *given)[0] == 1
    facts = json.loads((tmp_path / "d.json").read_text())
    assert [c["name"] for c in facts["columns"] if c["drifted"]] == ["age", "member"]
    assert facts["drifted"] is facts["predictions"][0]["drifted"] is True


def test_format_1_says_what_to_run_and_that_works(call, format_1):
    from spio.api.example import PATH

    status, _, err = call("drift", f"run={format_1}", f"data.path={PATH}")
    assert (status, f"refit run={format_1}" in err) == (2, True)
    status, out, err = call("refit", f"run={format_1}", f"data.path={PATH}", "out=new")
    assert (status, "may have been trained on these rows" in out) == (0, True), err
    assert call("drift", "run=new", f"data.path={PATH}")[0] == 0
