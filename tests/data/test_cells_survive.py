"""Cleaning never destroys what a cell said, and a cell means the same in new rows."""

import json
from dataclasses import replace
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from spio.data.kinds import WORD
from spio.runtime.errors import InputError
from spio.runtime.schema import Schema
from spio.runtime.storage import probe_cells

ROWS = 120
RNG = np.random.default_rng(5)
CLOCKS = pd.Series(pd.Timestamp("2024-01-01 09:30") + pd.to_timedelta(np.arange(ROWS) * 50, "h"))
VECTORS = RNG.normal(size=(ROWS, 3)).round(4)
TAGS = [[f"tag{n}" for n in RNG.choice(30, RNG.integers(1, 4))] for _ in range(ROWS)]


def repeated(counts):
    return RNG.permutation(np.repeat(list(counts), list(counts.values())))


@pytest.mark.parametrize(
    ("counts", "levels"),
    [
        ({"AA": 103, "Aa": 15, "aa": 2}, {"AA", "Aa", "aa"}),
        ({"hid": 30, "hId": 30, "hed": 30, "hEd": 30}, {"hid", "hId", "hed", "hEd"}),
        ({"Paris": 70, "PARIS": 4, "Lyon": 43, "lyon.": 3}, {"Paris", "Lyon"}),
        ({"3": 40, "3.0": 30, "many": 50}, {"3", "many"}),
        ({"3.1": 40, "3.10": 40, "3.9": 40}, {"3.1", "3.10", "3.9"}),
        ({"7": 40, "07": 40, "12": 40}, {"7", "07", "12"}),
    ],
)
def test_common_spellings_stay_apart(counts, levels, orchard, saved, prepared):
    trees = orchard.assign(code=repeated(counts))
    for source in (trees, saved(trees)):
        data = prepared(source)
        assert set(data.table.X.code) == levels
        assert_frame_equal(data.schema.conform(data.schema.read(source))[0], data.table.X)
    if "3.1" not in counts and "7" not in counts:
        assert set(prepared(orchard.assign(ripe=trees.code)).task.classes) == levels


def test_declared_categories_are_never_merged(orchard, prepared):
    cells = pd.Categorical(repeated({"yes": 60, "Yes": 1, "no": 59}))
    data = prepared(orchard.assign(code=cells, ripe=cells[::-1]))
    assert set(data.table.X.code) == set(data.task.classes) == {"yes", "Yes", "no"}


def test_numbers_with_a_slip_or_many_values_stay_numbers(orchard, prepared, mentions):
    slip = repeated({"3.1": 60, "3.10": 1, "3.9": 59})
    many = ["2.5", "2.50"] * 10 + [f"{n}.25" for n in range(100)]
    data = prepared(orchard.assign(slip=slip, many=many))
    assert (data.kinds["slip"], data.kinds["many"]) == ("numeric", "numeric")
    assert mentions(data.warnings, "'2.50'", "data.types.many=categorical")


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", object])
def test_long_integers_stay_apart(dtype, orchard, saved, prepared):
    shops = pd.Series(1_400_000_000_000_000_000 + RNG.integers(0, 12, ROWS), dtype=dtype)
    trees = orchard.assign(shop=shops, moment=CLOCKS.astype("datetime64[ns]").astype("int64"))
    data = prepared(trees)
    assert data.kinds["moment"] == "numeric"
    assert list(data.table.X.shop) == list(map(str, shops))
    assert list(data.schema.conform(data.schema.read(saved(trees)))[0].shop) == list(
        map(str, shops)
    )


@pytest.mark.parametrize(
    ("words", "space"),
    [
        ("衬衫 外套 裙子 毛衣 手机 电脑 耳机 相机", ""),
        ("เสื้อ กางเกง สีแดง ใหม่ ราคา ถูก ผ้า ฝ้าย", ""),
        ("قميص معطف هاتف جديد أحمر أزرق رخيص كبير", " "),
        ("कमीज़ कोट नया लाल नीला सस्ता बड़ा छोटा", " "),
        ("셔츠 외투 치마 전화 신상 빨강 파랑 할인", " "),
        ("рубашка пальто юбка телефон новый синий белый дом", " "),
    ],
)
def test_short_text_in_any_script(words, space, orchard, prepared):
    titles = [space.join(RNG.choice(words.split(), 4)) for _ in range(ROWS)]
    assert prepared(orchard.assign(title=titles)).kinds["title"] == "text"
    assert min(len(WORD.findall(title)) for title in titles) >= 4


def test_units(orchard, prepared, mentions):
    ram = repeated({"4GB": 40, "8GB": 60, "16GB": 20})
    disk = repeated({"256GB": 50, "512GB": 50, "1TB": 20})
    trees = orchard.assign(
        ram=ram, disk=disk, price=[f"{'$€'[n % 2]}{n % 50}" for n in range(ROWS)]
    )
    data = prepared(trees)
    assert list(data.table.X.ram) == [int(cell[:-2]) for cell in ram]
    assert list(data.table.X.disk) == list(disk)
    assert mentions(data.warnings, "'price'", "'$'", "'€'")
    assert mentions(data.schema.conform(trees.head(1).assign(ram="512MB"))[1], "'ram'", "'512MB'")
    declared = prepared(trees, types={"disk": "numeric"})
    assert set(declared.table.X.disk.dropna()) == {256, 512}
    assert mentions(declared.warnings, "'disk'", "20 rows", "'1TB'")


@pytest.mark.parametrize("written", [np.array, list, tuple, json.dumps, lambda v: str(np.array(v))])
def test_vectors_become_columns(written, orchard, prepared, mentions):
    data = prepared(orchard.assign(shape=[None, *map(written, VECTORS[1:].tolist())]))
    assert data.kinds["shape"] == "numeric"
    parts = ["shape[0]", "shape[1]", "shape[2]"]
    np.testing.assert_array_equal(data.table.X[parts][1:], VECTORS[1:])
    schema = Schema.from_json(json.loads(json.dumps(data.schema.to_json())))
    X, warnings = schema.conform(orchard.head(2).assign(SHAPE=[VECTORS[0], [1, 2]]))
    np.testing.assert_array_equal(X[parts], [VECTORS[0], [np.nan] * 3])
    assert mentions(warnings, "'shape'", "1 row", "3 numbers")
    with pytest.raises(InputError, match="'shape' should be a list of 3"):
        schema.conform(orchard.assign(shape="[1, 2]"))
    with pytest.raises(InputError, match=r"lacks: 'shape'\."):
        schema.conform(orchard)


@pytest.mark.parametrize("first", [list, json.dumps])
@pytest.mark.parametrize("later", [list, np.array, str, json.dumps, lambda v: str(np.array(v))])
def test_other_lists_are_one_text_in_any_form(first, later, orchard, prepared, mentions):
    data = prepared(orchard.assign(tags=list(map(first, TAGS))))
    assert data.kinds["tags"] == "text"
    assert mentions(data.warnings, "'tags'", "lists")
    X, _ = data.schema.conform(orchard.assign(tags=list(map(later, TAGS))))
    assert_frame_equal(X, data.table.X)


@pytest.mark.parametrize("form", [lambda times: times, lambda times: times.map(str)])
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Europe/Paris", timezone(timedelta(hours=-5))])
def test_times_mean_the_same_with_and_without_a_zone(zone, form, orchard, prepared, mentions):
    zoned = CLOCKS.dt.tz_localize(zone)
    for first, later in [(zoned, CLOCKS), (CLOCKS, zoned)]:
        data = prepared(orchard.assign(seen=first))
        X, warnings = data.schema.conform(orchard.assign(seen=form(later)))
        assert_frame_equal(X, data.table.X)
        assert mentions(warnings, "'seen'", "zone")
    data = prepared(orchard.assign(seen=form(zoned)))
    X, warnings = data.schema.conform(orchard.assign(seen=form(zoned.dt.tz_convert("UTC"))))
    assert (list(X.seen), warnings) == (list(zoned.dt.tz_convert(None)), [])


def test_a_written_offset_is_the_zone_unless_the_schema_has_none(orchard, prepared):
    data = prepared(orchard.assign(seen=CLOCKS.dt.strftime("%d %b %Y %H:%M +0900")))
    new = orchard.assign(seen=CLOCKS)
    assert_frame_equal(data.schema.conform(new)[0], data.table.X)
    stored = data.schema.to_json()
    for column in stored["columns"]:
        del column["zone"]  # as in format 1
    X, warnings = Schema.from_json(stored).conform(new)
    assert (list(X.seen), warnings) == (list(CLOCKS), [])


def test_probe_cells_are_raw_and_read_as_in_training(orchard, prepared):
    trees = orchard.assign(
        mass=[f"{n},5 kg" for n in range(ROWS)],
        seen=CLOCKS.dt.tz_localize("Europe/Paris"),
        shape=list(VECTORS),
        tags=list(map(np.array, TAGS)),
        shop=2**60 + np.arange(ROWS) % 7,
        either=np.resize(["13/01/2024", "01/13/2024", "01/02/2024", "14/01/2024"], ROWS),
    )
    data = prepared(trees)
    cells = probe_cells(data.schema, data.probe)
    rows = [list(trees.mass).index(cell) for cell in cells.mass]
    assert "ripe" not in cells
    assert_frame_equal(data.schema.conform(cells)[0], data.table.take(np.array(rows)).X)


def test_original_cells_are_read_only_when_asked_for(orchard, saved, prepared):
    written = np.resize(["8.50", "16", "2.0", ""], ROWS)
    path = saved(orchard.assign(ram=written))
    data = prepared(path, drop=["soil"], holdout=0.25)
    assert data.table.for_plans(["def build(task): ..."]) is data.table
    X = data.holdout.for_plans(["ORIGINAL_CELLS = ['ram', 'ripe', 'soil']"]).X
    assert list(X) == [*data.task.columns, "ram (original)"]
    assert list(X["ram (original)"].fillna("")) == list(written[data.holdout.rows])
    schema = replace(data.schema, originals=("ram",))
    new = schema.conform(schema.read(path))[0]
    assert_frame_equal(new.iloc[data.holdout.rows].reset_index(drop=True), X)
    path.unlink()
    with pytest.raises(InputError, match="changed during the fit"):
        data.table.for_plans(["ORIGINAL_CELLS = ['height']"])
