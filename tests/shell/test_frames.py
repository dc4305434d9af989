"""Any frame that a user of pandas or Polars holds gives the result of its plain twin."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from spio import InputError, SPIOClassifier, SPIORegressor, load
from spio.api import arrays
from spio.core.settings.data import DataSettings
from spio.data.prepare import prepare
from spio.runtime.io.reading import read_table

QUICK = {"search.rounds": 1, "modules.candidates": 0, "checks.gate": False}
ROWS = 80


def cast(dtype):
    return lambda cells: cells.astype(dtype)


def objects(change=lambda cell: cell, blank=None):
    return lambda cells: pd.Series(
        [blank if pd.isna(cell) else change(cell) for cell in cells.tolist()], dtype=object
    )


def arrow(kind, change=lambda cell: cell):
    return lambda cells: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(
        objects(change)(cells).tolist(), kind
    )))  # fmt: skip


def sparse(cells):
    return pd.Series(pd.arrays.SparseArray(cells, fill_value=cells.iloc[0]))


def decimal(cell):
    return Decimal(str(cell))


FLOATS = [
    *map(cast, ["Float64", "float32", "Float32", "float16", "double[pyarrow]"]),
    *(objects(), objects(blank=pd.NA), objects(decimal), objects(decimal, Decimal("NaN"))),
    *(arrow(pa.decimal128(10, 3), decimal), arrow(pa.float32()), sparse),
]
WHOLE = [
    *(cast("Int64"), cast("UInt8"), arrow(pa.int64(), int), arrow(pa.uint16(), int), sparse),
    *(objects(int), objects(int, np.nan), objects(np.int32, pd.NA)),
    objects(lambda cell: Decimal(int(cell))),
]
TRUTHS = [
    cast("boolean"),
    arrow(pa.bool_(), bool),
    objects(bool, np.nan),
    objects(np.bool_),
    sparse,
]
WORDS = [
    *map(cast, ["string[python]", "string[pyarrow]", "category"]),
    *map(arrow, [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())]),
    cast(pd.CategoricalDtype(["west", "unused", "south", "north"], ordered=True)),
    *(objects(blank=pd.NA), objects(np.str_), objects(str.encode), arrow(pa.binary(), str.encode)),
]
DATES = [
    *(cast("datetime64[s]"), cast("category"), lambda cells: cells.dt.tz_localize("UTC")),
    *(objects(), objects(pd.Timestamp.date), objects(pd.Timestamp.to_pydatetime, pd.NaT)),
    *(arrow(pa.date32(), pd.Timestamp.date), arrow(pa.date64(), pd.Timestamp.date)),
    *(arrow(pa.timestamp("ms")), arrow(pa.timestamp("ns", "UTC"))),
    *(lambda cells: cells.dt.to_period("D"), lambda cells: cells.dt.to_period("Q")),
    objects(lambda cell: cell.to_period("M")),
]
SPANS = [cast("timedelta64[s]"), objects(pd.Timedelta.to_pytimedelta), arrow(pa.duration("ms"))]
FORMS = {
    **dict.fromkeys(["size", "price"], FLOATS),
    **dict.fromkeys(["count", "grade"], WHOLE),
    **dict.fromkeys(["new", "late"], TRUTHS),
    **dict.fromkeys(["area", "side"], WORDS),
    "day": DATES,
    "wait": SPANS,
}
FEATURES = ["size", "count", "new", "area", "day", "wait"]
INDEXES = [
    lambda rng: rng.permutation(ROWS),
    lambda rng: rng.integers(0, 5, ROWS),
    lambda rng: pd.MultiIndex.from_arrays(rng.integers(0, 9, (2, ROWS)), names=["size", "target"]),
    lambda rng: pd.date_range("2020-01-01", periods=ROWS)[::-1],
]
NAMES = [
    (FEATURES, FEATURES),
    (range(2020, 2026), [str(year) for year in range(2020, 2026)]),
    (["a", 7, 0.5, ("b", 1), None, "c"], ["a", "7", "0.5", "b 1", "None", "c"]),
    (pd.MultiIndex.from_product([["a", "b"], ["", 1, 2]]), ["a", "a 1", "a 2", "b", "b 1", "b 2"]),
    (pd.CategoricalIndex(FEATURES), FEATURES),
]


def plain_table(seed, blanks):
    """The last four columns serve as targets, weights and groups, and are never blank."""
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 200, ROWS) / 8
    noisy = size + rng.normal(0, 4, ROWS)
    table = pd.DataFrame(
        {
            "size": size,
            "count": rng.integers(0, 40, ROWS),
            "new": rng.random(ROWS) < 0.5,
            "area": rng.choice(["north", "south", "west"], ROWS).astype(object),
            "day": rng.choice(pd.date_range("2001-01-01", periods=40, freq="QS"), ROWS),
            "wait": pd.to_timedelta(rng.integers(0, 500, ROWS), "s"),
        }
    )
    if blanks:
        table = table.astype({"new": float}).mask(rng.random(table.shape) < 0.1)
    return table.assign(
        price=np.round(np.abs(noisy) * 8 + 1) / 8,
        grade=np.array([2, 10, 30])[np.digitize(noisy, [8, 16])],
        late=noisy > 12,
        side=np.where(noisy > 12, "west", "north").astype(object),
    )


def disguised(table, turn):
    """Each turn takes the next form of every column, so that a few turns try them all."""
    return pd.DataFrame(
        {name: FORMS[name][turn % len(FORMS[name])](cells) for name, cells in table.items()}
    )


def as_read(X, y, weights, groups, target):
    model = SPIORegressor() if target == "price" else SPIOClassifier()
    values, task = model._target(arrays.as_column(y))
    given = arrays.as_frame(X), "target", values, weights, groups, DataSettings(task=task)
    return prepare(*arrays.training_table(*given))


def assert_same(found, expected):
    assert found.task == expected.task
    assert_frame_equal(found.table.X, expected.table.X)
    for part in ("y", "weights", "groups"):
        np.testing.assert_array_equal(getattr(found.table, part), getattr(expected.table, part))


@pytest.mark.parametrize("blanks", [False, True])
@pytest.mark.parametrize("turn", range(max(map(len, FORMS.values()))))
def test_any_dtype_index_and_names_read_as_the_plain_twin(turn, blanks):
    rng, twin = np.random.default_rng([turn, blanks]), plain_table(turn, blanks)
    table = disguised(twin, turn)
    names, texts = NAMES[rng.integers(len(NAMES))]

    def indexed(part):  # each differently: rows go by position, as in scikit-learn
        return part.set_axis(INDEXES[rng.integers(len(INDEXES))](rng))

    X, twin_X = table[FEATURES].set_axis(names, axis=1), twin[FEATURES].set_axis(texts, axis=1)
    for target, weight, group in [
        ("price", "grade", "area"),
        ("grade", "price", "day"),
        ("late", "grade", "count"),
        ("side", "price", "grade"),
    ]:
        expected = as_read(twin_X, twin[target], twin[weight], twin[group], target)
        parts = [indexed(part) for part in (X, table[target], table[weight], table[group])]
        assert_same(as_read(*parts, target), expected)
        if target != "price":
            labels = arrays.as_labels(parts[1])
            assert labels.tolist() == twin[target].tolist()
            assert labels.dtype.kind.replace("u", "i") == twin[target].to_numpy().dtype.kind
    assert len(expected.task.columns) == len(FEATURES)
    assert_frame_equal(expected.schema.conform(arrays.as_frame(indexed(X)))[0], expected.table.X)


@pytest.mark.parametrize("blanks", [False, True])
@pytest.mark.parametrize("word", [pl.String, pl.Categorical, pl.Enum(["west", "south", "north"])])
def test_polars_and_arrow_read_as_the_plain_twin(word, blanks, tmp_path):
    twin = plain_table(0, blanks)
    kinds = {"size": pl.Decimal(10, 3), "count": pl.UInt8, "new": pl.Boolean, "day": pl.Date}
    table = pl.from_pandas(twin).cast(kinds | {"area": word, "side": word})
    X = table.select(FEATURES)
    for target in ("price", "grade", "late", "side"):
        expected = as_read(twin[FEATURES], twin[target], twin["price"], twin["count"], target)
        rest = table[target], table["price"], table["count"]
        assert_same(as_read(X, *rest, target), expected)
        assert_same(as_read(X.lazy(), table.select(target), *rest[1:], target), expected)
        assert_same(as_read(X.to_arrow(), *(part.to_arrow() for part in rest), target), expected)
    for write in (X.write_parquet, X.write_ipc):
        write(tmp_path / "rows")
        found = expected.schema.conform(read_table(tmp_path / "rows"))[0]
        assert_frame_equal(found, expected.table.X)


def test_long_ids_lists_and_declared_categories_reach_the_table(tmp_path):
    cells = {"id": [2**60 + 1, None], "tags": [["a", "é"], None], "box": [{"w": [1, None]}, None]}
    table = pl.DataFrame(cells | {"code": pl.Series(["1", "2"], dtype=pl.Categorical)})
    table.write_parquet(tmp_path / "rows.parquet")
    held = pd.DataFrame(cells, dtype=object).assign(code=pd.Categorical(["1", "2"]))
    for source in (arrays.as_frame(table), tmp_path / "rows.parquet", held):
        frame = read_table(source).frame
        assert frame.iloc[0].tolist() == [2**60 + 1, ["a", "é"], {"w": [1, None]}, "1"]
        assert frame.iloc[1, :3].isna().all()
        assert isinstance(frame["code"].dtype, pd.CategoricalDtype)


@pytest.mark.parametrize("kind", [list, set, np.array, dict.fromkeys])
def test_any_container_in_a_cell_is_read(kind):
    twin = plain_table(0, blanks=False)
    X = twin[["size"]].assign(tags=[kind([area, "x"]) for area in twin["area"]])
    found = as_read(X, twin["late"], None, None, "late")
    assert pd.factorize(found.table.X["tags"])[0].tolist() == pd.factorize(twin["area"])[0].tolist()


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "category", "double[pyarrow]", object])
def test_a_blank_label_or_weight_is_refused(dtype):
    X, blank = np.eye(6), pd.Series([1, 0, 1, 0, 1, None]).astype(dtype)
    for model, y, weights in [
        (SPIOClassifier(), blank, None),
        (SPIORegressor(), blank, None),
        (SPIORegressor(), np.arange(6), blank),
    ]:
        with pytest.raises(ValueError, match="contains NaN"):
            model.fit(X, y, weights)


@pytest.mark.slow
def test_a_fit_on_a_disguised_frame_is_the_fit_on_its_twin(tmp_path):
    twin, (names, texts) = plain_table(1, blanks=True), NAMES[2]
    table = disguised(twin, 6).set_axis(np.arange(ROWS) % 7)
    X, twin_X = table[FEATURES].set_axis(names, axis=1), twin[FEATURES].set_axis(texts, axis=1)
    model = SPIOClassifier(settings=QUICK | {"data.drop": [7]})
    expected = model.fit(twin_X, twin["grade"], twin["price"]).predict_proba(twin_X)
    model.fit(X, table["grade"], table["price"]).save(tmp_path)
    for again in (model, load(tmp_path)):
        np.testing.assert_array_equal(again.predict_proba(X.iloc[:, ::-1]), expected)
        assert again.classes_.tolist() == [2, 10, 30]
    assert model.score(X, table["grade"], table["price"]) > 0.6
    assert model.importance(X, table["grade"])["column"].iloc[0] == "a"
    with pytest.raises(InputError, match="lacks: 'a'"):
        model.predict(X.rename(columns={"a": 8}))


@pytest.mark.parametrize("names", [[0, 1, 2], [2, 0, 1], [2021, 2022, 2023]])
def test_numbered_columns_go_by_number_or_else_by_position(names):
    twin = plain_table(2, blanks=False)
    X, y = twin[FEATURES[:3]].set_axis(names, axis=1), pd.cut(twin["price"], [0, 12, 99])
    model = pickle.loads(pickle.dumps(SPIOClassifier(settings=QUICK).fit(X, y)))
    for same in (X[names[::-1]], X.to_numpy(), X.set_axis([5, 6, 7], axis=1)):
        np.testing.assert_array_equal(model.predict_proba(same), model.predict_proba(X))
    assert model.classes_.tolist() == ["(0, 12]", "(12, 99]"]
    assert model.score(X, y) > 0.7
