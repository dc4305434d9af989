"""Keys, times and files as people have them."""

import numpy as np
import pandas as pd
import pytest

from spio.runtime.errors import InputError
from spio.runtime.related import sources

KEY = {"data.tables.t.key": "k"}
TIMED = KEY | {"data.time": "day", "data.tables.t.time": "at"}


@pytest.fixture
def feature(linked):
    """A feature for main rows that repeat these columns, and the warnings."""

    def compute(main, table, sql="SELECT SUM(v) FROM t", keys=KEY):
        once = pd.DataFrame(main)
        main = pd.concat([once] * 15, ignore_index=True)
        main["x"], main["y"] = np.random.default_rng(0).normal(size=(2, len(main)))
        data = linked(main, {"t": pd.DataFrame(table) if isinstance(table, dict) else table}, keys)
        found = data.related.columns({"f": sql}, np.arange(len(once)))["f"]
        return pd.Series(found).fillna(-1).tolist(), " ".join(data.warnings)

    return compute


@pytest.mark.parametrize(
    "ours", [["007", "010", "011"], [7, 10, 11], [7.0, 10.0, None], [" 7", "10.0", ""]]
)
@pytest.mark.parametrize("theirs", [["007", "010"], [7, 10]])
def test_a_number_is_one_key_however_it_is_written(feature, ours, theirs):
    assert feature({"k": ours}, {"k": theirs, "v": [2, 3]})[0] == [2, 3, -1]


def test_where_a_table_has_both_007_and_7_they_differ(feature):
    table = {"k": ["007", "7"], "v": [2, 3]}
    assert feature({"k": ["7", "007", "07"]}, table)[0] == [3, 2, -1]
    with pytest.raises(InputError, match="cannot tell them apart"):
        feature({"k": [7, 8]}, table)


def test_long_keys_are_not_rounded_and_blank_ones_match_nothing(feature):
    keys = pd.array([2**60, 2**60 + 1, None], dtype="Int64")
    assert feature({"k": keys}, {"k": keys, "v": [2, 3, 4]})[0] == [2, 3, -1]


def test_keys_that_match_nothing_are_shown(feature):
    with pytest.raises(InputError, match=r"No key matches.*'c1'.*'1'"):
        feature({"k": ["c1", "c2"]}, {"k": [1, 2], "v": [2, 3]})


def test_a_lookups_repeated_keys_multiply_no_row(feature):
    table = {"k": [*range(30), 0, 1], "v": [*range(30), 0, 4]}
    values, warned = feature({"k": [0, 1, 2]}, table, "SELECT v FROM t")
    assert values == [0, 2.5, 2] and "1 more row than keys" in warned


def test_times_in_any_zones_are_compared_as_moments(feature):
    main = {"k": [1, 1], "day": ["2024-03-01T12:00:00+02:00", "2024-03-01T12:00:00-05:00"]}
    times = ["2024-03-01T09:59:00Z", "2024-03-01T19:00:00+09:00", "2024-03-01T11:00:00-06:00"]
    assert feature(main, {"k": 1, "at": times, "v": [1, 2, 4]}, keys=TIMED)[0] == [1, 3]


def test_times_with_a_zone_beside_times_without(feature):
    main = {"k": [1, 1], "day": ["2024-03-01 12:00", "2024-03-02 12:00"]}
    with pytest.raises(InputError, match="order is not known"):
        feature(main, {"k": [1], "at": ["2024-03-01T13:00+02:00"], "v": [1]}, keys=TIMED)
    values, warned = feature(main, {"k": [1], "at": ["2024-03-01T13:00Z"], "v": [1]}, keys=TIMED)
    assert values == [-1, 1] and "taken to be in UTC" in warned


def test_dates_as_keys_and_numbers_as_times(feature):
    table = {"k": ["2024-01-31 00:00", "2024-01-31 00:00"], "at": [1, 2], "v": [1, 2]}
    assert feature({"k": ["31/01/2024"] * 2, "day": [2, 3]}, table, keys=TIMED)[0] == [1, 3]


def test_a_child_with_dates_but_no_time_draws_a_warning(feature):
    table = {"k": [1, 1, 2, 2], "at": pd.date_range("2024-01-01", periods=4), "v": 1}
    assert "has dates ('at') but no data.tables.t.time" in feature({"k": [1, 2]}, table)[1]


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, r"Set data\.tables\.t\.key"),
        ({"data.tables.t.key": "kk"}, "Did you mean 'k'"),
        (KEY | {"data.tables.t.to": ["k", "x"]}, "as many columns"),
        (KEY | {"data.tables.t.to": "y"}, "is the target"),
        (KEY | {"data.tables.t.parent": "t"}, "circle"),
        (KEY | {"data.tables.t.parent": "u"}, "no related table"),
        (KEY | {"data.tables.t.time": "v"}, r"needs data\.time"),
        (KEY | {"data.tables.t.keys": "v"}, "Did you mean 'key'"),
        (KEY | {"data.tables.u.key": "v"}, r"data\.tables\.u\.path"),
        (KEY | {"data.gap": "3d"}, r"needs data\.time"),
    ],
)
def test_wrong_links_are_named(feature, keys, said):
    with pytest.raises(InputError, match=said):
        feature({"k": [1, 2]}, {"k": [1, 2], "v": [2, 3]}, keys=keys)


@pytest.mark.parametrize("form", ["csv", "large.csv", "csv.gz", "xlsx", "json", "parquet", "parts"])
def test_every_format_gives_the_same_features(feature, tmp_path, monkeypatch, form):
    monkeypatch.setattr(sources, "BATCH_CELLS", 12)
    monkeypatch.setattr(sources, "_LARGE_BYTES", 0 if form == "large.csv" else 1e9)
    table = pd.DataFrame({"k": ["01", "02"] * 6, "at": [f"2024-01-{d:02}" for d in range(1, 13)]})
    table["v"], file = [None, *range(1, 12)], tmp_path / f"t.{form}"
    if "csv" in form:
        table.to_csv(file, index=False, **({} if "large" in form else {"sep": ";", "decimal": ","}))
    elif form in ("parquet", "parts"):
        table.to_parquet(
            file, **({"partition_cols": ["k"]} if form == "parts" else {"row_group_size": 4})
        )
    else:
        table.to_excel(file, index=False) if form == "xlsx" else table.to_json(
            file, orient="records"
        )
    main = {"k": [1, 2], "day": ["2024-01-09", "2024-01-11"]}
    assert feature(main, file, keys=TIMED)[0] == [2 + 4 + 6, 1 + 3 + 5 + 7 + 9]


def test_a_gap_parts_training_rows_from_every_later_side(make_shop, linked, links):
    from spio.harness.folds import make_folds

    data = linked(*make_shop(), links | {"data.gap": "2w", "data.holdout": 0.2})
    times, days = data.table.times, 14 * 86_400
    assert data.holdout.times.min() - times.max() == days
    for fit, held in make_folds(data.task, data.table, 1e9, 0).splits.values():
        assert days <= times[held].min() - times[fit].max() < 1.5 * days


def test_one_cut_off_for_all_rows_is_no_order_to_split_by(make_shop, linked):
    main, tables = make_shop()
    data = linked(main.assign(day=main["day"].max()), tables)
    assert data.table.times is None and data.schema.links.time.name == "day"
