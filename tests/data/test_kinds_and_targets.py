"""Column kinds, the task, and the awkward tables that people bring."""

import uuid

import numpy as np
import pandas as pd
import pytest

from spio.runtime.errors import InputError

ROWS = 120
RNG = np.random.default_rng(3)
NUMBERS = RNG.permutation(900)[:ROWS] + 100
WORDS = ["the", "bark", "was", "dry", "after", "rain", "and", "moss", "grew", "over", "roots"]
NAMES = [f"{a}{b}" for a in ("Al", "Ber", "Cor", "Dun", "El", "Far") for b in WORDS[:7]]
COLUMNS = {
    "remark": ([" ".join(RNG.choice(WORDS, 9)) for _ in NUMBERS], "text"),
    "remark_ja": (["".join(RNG.choice(list("雨のあと樹皮が乾いた"), 25)) for _ in NUMBERS], "text"),
    "surname": (np.resize(NAMES, ROWS), "categorical"),
    "job": (
        np.resize([f"Senior {name} Orchard Officer II" for name in NAMES], ROWS),
        "categorical",
    ),
    "owner": ([f"{NAMES[n % 41]}, Mr. {NAMES[n % 37]}" for n in NUMBERS], "identifier"),
    "tag_id": ([f"{n // 3:04}_{n % 3:02}" for n in range(ROWS)], "identifier"),
    "spot": ([f"{'AB'[n % 2]}/{n}/P" for n in NUMBERS], "identifier"),
    "ticket": ([f"PC {n}" if n % 4 == 0 else str(n) for n in NUMBERS], "identifier"),
    "postcode": ([f"0{n % 9}100" for n in NUMBERS], "categorical"),
    "farm_id": (NUMBERS % 12, "categorical"),
    "grafts": (np.resize(["0", "1", "2", "3+"], ROWS), "categorical"),
    "version": ([f"1.{n % 9 + 1}.1{n % 3}" for n in NUMBERS], "categorical"),
    "cap": (np.resize(["n", "t"], ROWS), "categorical"),
    "mass": ([f"{n} kg" for n in NUMBERS], "numeric"),
    "year": (np.arange(1900, 1900 + ROWS), "numeric"),
    "fenced": (NUMBERS % 2, "boolean"),
    "sold_date": (NUMBERS + 44_000, "date"),
    "counter": (np.arange(ROWS), "left out"),
    "OwnerID": (NUMBERS, "left out"),
    "code": ([f"T-{n}" for n in NUMBERS], "left out"),
    "token": ([str(uuid.UUID(bytes=RNG.bytes(16))) for _ in NUMBERS], "left out"),
}


def test_kinds(orchard, saved, prepared, mentions):
    data = prepared(saved(orchard.assign(**{name: cells for name, (cells, _) in COLUMNS.items()})))
    assert {name: data.kinds[name] for name in COLUMNS} == {n: k for n, (_, k) in COLUMNS.items()}
    assert list(data.table.X.mass) == list(NUMBERS)
    for name in ("counter", "OwnerID", "code", "token"):
        assert mentions(data.warnings, f"'{name}'", "data.keep")


def test_drop_keep_and_types(orchard, prepared):
    trees = orchard.assign(id=np.arange(ROWS))
    data = prepared(trees, keep=["ID"], drop=["height"], types={"apples": "categorical"})
    assert (data.kinds["id"], data.kinds["height"]) == ("numeric", "left out")
    assert list(data.table.X.apples) == list(map(str, orchard.apples))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "rype"}, "Did you mean 'ripe'"),
        ({"target": None}, "data.target=COLUMN"),
        ({"drop": ["soyl"]}, "data.drop .* Did you mean 'soil'"),
        ({"types": {"soil": "categorial"}}, "Did you mean 'categorical'"),
        ({"types": {"soil": "numeric"}}, "'soil' should be a number"),
        ({"group": "ripe"}, "is the target"),
        ({"time": "soil"}, "dates or numbers"),
        ({"weight": "height"}, "row 6"),
        ({"task": "regression"}, "needs numbers"),
        ({"target": "soil", "task": "binary"}, "3 classes"),
        ({"target": "planted"}, "nothing to learn"),
        ({"drop": ["height", "apples", "soil", "planted", "pruned"]}, "No column is left"),
        ({"description": "nowhere.txt"}, "does not exist"),
    ],
)
def test_bad_settings(keys, message, orchard, prepared):
    with pytest.raises(InputError, match=message):
        prepared(orchard, **keys)


def test_frames_of_any_dtype(orchard, prepared):
    columns = {
        "nullable": (pd.array([None, *NUMBERS[1:]], dtype="Int64"), "numeric"),
        "flag": (pd.array([None, *(NUMBERS[1:] % 2 == 0)], dtype="boolean"), "boolean"),
        "coded": (pd.Categorical(NUMBERS % 5), "categorical"),
        "zoned": (orchard.planted.dt.tz_localize("Asia/Tokyo"), "date"),
        "waited": (pd.to_timedelta(NUMBERS, unit="h"), "numeric"),
        "objects": (pd.Series([None, *NUMBERS[1:] / 8], dtype=object), "numeric"),
        "lists": ([[int(n % 3)] for n in NUMBERS], "categorical"),
        "sparse": (pd.arrays.SparseArray(NUMBERS % 4), "numeric"),
    }
    frame = orchard.assign(**{name: cells for name, (cells, _) in columns.items()})
    data = prepared(frame.rename(columns={"apples": 7}).set_axis(NUMBERS % 9))
    assert {name: data.kinds[name] for name in columns} == {n: k for n, (_, k) in columns.items()}
    assert data.table.X.zoned[0] == orchard.planted[0] - pd.Timedelta(hours=9)
    assert list(data.table.X["7"]) == list(orchard.apples)


def test_case_and_na_can_carry_meaning(orchard, prepared):
    X = prepared(
        orchard.assign(
            code=np.resize(list("aAbBcC"), ROWS), land=np.resize(["NA", "ZA", "BW"], ROWS)
        )
    ).table.X
    assert X.code.nunique() == 6
    assert set(X.land) == {"NA", "ZA", "BW"}


@pytest.mark.parametrize(
    ("labels", "kind", "classes"),
    [
        (["TRUE", "FALSE"], "binary", ("FALSE", "TRUE")),
        (["ja", "nein"], "binary", ("nein", "ja")),
        (["yes", "yes", "Y", "no", "no", "N"], "binary", ("no", "yes")),
        (["1", "0", "1", "1.0", "?"], "binary", ("0", "1")),
        (["10", "9", "2"], "multiclass", ("2", "9", "10")),
        (["None", "mild", "severe"], "multiclass", ("mild", "None", "severe")),
        ([f"{n:03}" for n in range(12)], "multiclass", tuple(f"{n:03}" for n in range(12))),
        (["0.5", "1", "1.5"], "regression", ()),
        ([str(days) for days in range(3, 27)], "regression", ()),
    ],
)
def test_task_and_labels(labels, kind, classes, orchard, saved, prepared):
    task = prepared(saved(orchard.assign(ripe=np.resize(labels, ROWS)))).task
    assert (task.kind, task.classes) == (kind, classes)


def test_target_with_a_decimal_comma(orchard, saved, prepared):
    data = prepared(saved(orchard, sep=";", decimal=","), "height")
    assert list(data.table.y) == list(orchard.height.dropna())


def test_blank_targets_are_left_out(orchard, saved, prepared, mentions):
    data = prepared(saved(orchard.assign(ripe=orchard.ripe.mask(orchard.index < 13))))
    assert data.task.classes == ("green", "ready")
    assert list(data.table.rows) == list(range(13, ROWS))
    assert mentions(data.warnings, "13 rows", "'ripe'")


def test_a_class_of_one_row_is_kept_and_named(orchard, prepared, mentions):
    data = prepared(orchard.assign(ripe=["fallen", *orchard.ripe[1:]]), holdout=0.5)
    assert data.task.classes[data.table.y[0]] == "fallen"
    assert mentions(data.warnings, "'fallen' (1 row)")


@pytest.mark.parametrize("cells", ["green", 2.5, np.nan])
def test_a_target_with_nothing_to_learn_is_refused(cells, orchard, saved, prepared):
    with pytest.raises(InputError, match=r"'ripe'.*learn"):
        prepared(saved(orchard.assign(ripe=cells)))


def test_labels_like_formulas_get_a_warning(orchard, prepared, mentions):
    data = prepared(orchard.assign(ripe=orchard.ripe.replace("ready", "=1+1")))
    assert mentions(data.warnings, "'=1+1'", "spreadsheet")


def test_odd_and_repeated_names(orchard, saved, prepared, mentions):
    names = ['h [m], "top" <9', "量", "量", "class", "h (m), 'top' >9", "ripe"]
    path = saved(orchard.set_axis(names, axis=1))
    data = prepared(path)
    assert list(data.task.columns) == [*names[:2], "量.1", *names[3:5]]
    assert list(data.schema.conform(data.schema.read(path))[0]["量.1"]) == list(orchard.soil)
    assert mentions(data.warnings, "'量'", "'量.1'")


@pytest.mark.parametrize("stray", [["inf", "-inf"], ["?", "unknown"], ["about 7", "#DIV/0!"]])
def test_stray_cells_among_numbers(stray, orchard, saved, prepared, mentions):
    data = prepared(saved(orchard.assign(apples=[*stray * 2, *orchard.apples[4:]])))
    np.testing.assert_array_equal(data.table.X.apples, [np.nan] * 4 + list(orchard.apples[4:]))
    assert mentions(data.warnings, "'apples'", "4 rows", stray[0])


def test_mixed_dates_and_placeholders(orchard, saved, prepared, mentions):
    cells = ["2022-05-01", "2022-05-01 00:00:00", "2022-05-01T02:00:00+02:00", "", "9999-12-31"]
    data = prepared(saved(orchard.assign(planted=np.resize(cells, ROWS))))
    assert list(data.table.X.planted[:5]) == [pd.Timestamp("2022-05-01")] * 3 + [pd.NaT] * 2
    assert mentions(data.warnings, "'planted'", "9999")


def test_empty_and_constant_columns(orchard, saved, prepared, mentions):
    data = prepared(saved(orchard.assign(fax=np.nan, unit="m")))
    assert mentions(data.warnings, "empty", "'fax'")
    assert mentions(data.warnings, "constant", "'unit'")
    X, warnings = data.schema.conform(orchard.assign(fax="now in use"))
    assert (list(X), warnings) == (list(orchard)[:-1], [])


def test_description_may_be_a_file(orchard, saved, prepared):
    path = saved("Which trees are ready?\n", "about.txt")
    assert prepared(orchard, description=str(path)).task.description == "Which trees are ready?"
    assert prepared(orchard, description="Trees. " * 99).task.description == "Trees. " * 99
