"""However a table was saved, fit and predict see what they see in the clean file."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from saved_forms import FORMS, inserted, text, workbook

from spio.runtime.errors import InputError
from spio.runtime.io.options import Hints
from spio.runtime.io.reading import ReadOptions, read_table
from spio.runtime.text import TEXT


@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_table(form, orchard, saved, prepared):
    clean = prepared(saved(orchard, "clean.csv"))
    path = saved(FORMS[form](orchard))
    fitted = prepared(path)
    assert_frame_equal(fitted.table.X, clean.table.X)
    assert fitted.task == clean.task
    assert fitted.fingerprint == clean.fingerprint
    assert_frame_equal(clean.schema.conform(clean.schema.read(path))[0], clean.table.X)


def test_clean_table_is_read_as_written_with_no_warning(orchard, saved, prepared):
    data = prepared(saved(orchard))
    expected = orchard.drop(columns="ripe").assign(pruned=orchard.pruned == "yes")
    expected = expected.astype({"apples": float, "pruned": float, "planted": "datetime64[us]"})
    assert_frame_equal(data.table.X, expected.astype({"soil": TEXT}))
    assert [data.task.classes[label] for label in data.table.y] == list(orchard.ripe)
    assert data.warnings == []
    assert prepared(orchard).fingerprint == data.fingerprint
    assert prepared(orchard.iloc[1:]).fingerprint != data.fingerprint


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1251", ["глинистая почва", "песчаная земля", "чернозём южный"]),
        ("cp932", ["粘土質の土です", "さらさらの砂地", "黒ぼく土の畑"]),
    ],
)
def test_legacy_encodings(encoding, words, orchard, saved, prepared, mentions):
    soil = orchard.soil.map(dict(zip(["clay", "loam", "sablé"], words, strict=True)))
    path = saved(text(orchard.assign(soil=soil)).encode(encoding))
    guessed, told = prepared(path), prepared(path, encoding=encoding)
    assert list(guessed.table.X.soil) == list(told.table.X.soil) == list(soil)
    assert mentions(guessed.warnings, "data.encoding")
    assert not told.warnings


def test_a_table_without_a_header(orchard, saved, prepared):
    path = saved(orchard.sort_values("apples").assign(apples=lambda f: -f.apples), header=False)
    with pytest.raises(InputError, match=r"data\.header=0"):
        prepared(path)
    data = prepared(path, "column_6", header=0)
    assert len(data.table) == len(data.schema.conform(data.schema.read(path))[0]) == len(orchard)


def test_ambiguous_dates_are_never_guessed_in_silence(orchard, saved, prepared, mentions):
    early = orchard[orchard.planted.dt.day <= 12]
    path = saved(early, date_format="%d/%m/%Y")
    assert mentions(prepared(path).warnings, "'planted'", "data.dates=day_first")
    assert list(prepared(path, dates="day_first").table.X.planted) == list(early.planted)
    with pytest.raises(InputError, match=r"data\.dates"):
        prepared(path, time="planted")
    unaware = prepared(orchard).schema
    with pytest.raises(InputError, match=r"data\.dates"):
        unaware.conform(unaware.read(path))
    aware = prepared(saved(orchard, "all.csv", date_format="%d/%m/%Y")).schema
    assert list(aware.conform(aware.read(path))[0].planted) == list(early.planted)


def test_ambiguous_numbers_are_never_guessed_in_silence(orchard, saved, prepared, mentions):
    apples = orchard.apples + 1000
    dotted = orchard[["soil", "ripe"]].assign(apples=(apples / 1000).map("{:.3f}".format))
    path = saved(dotted, sep=";")
    assert mentions(prepared(path).warnings, "'apples'", "data.decimal")
    assert list(prepared(path, decimal="comma").table.X.apples) == list(apples)
    assert list(prepared(path, decimal="point").table.X.apples) == list(apples / 1000)
    with pytest.raises(InputError, match=r"data\.decimal"):
        prepared(path, "apples")


def test_spellings_that_first_appear_far_down_the_file(saved, prepared):
    rows = [f"{n % 900};{n % 7},5;{n % 5};{'ab'[n % 3 == 0]}" for n in range(3000)]
    data = prepared(saved("\n".join(["n;x;k;y", *rows, "2.000;1,5;?;a"])), "y")
    assert data.table.X.n.iloc[-1] == 2000
    assert data.table.X.k.isna().sum() == 1


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ('a\tb\tc\n"Hi\tx\t1\n"No" he said\ty\t2\n', ['"Hi', '"No" he said']),
        ('a,b,c\n"say \\"x, y\\"",p,1\nplain,q,2\n', ['say "x, y"', "plain"]),
        ('a,b,c\n"two\nlines, here",p,1\n5" nail,q,2\n', ["two\nlines, here", '5" nail']),
        ("a b   c\n 1.5  2 3\n4.5 5  6 \n", [1.5, 4.5]),
        ("a\n1,5\n\n2,5\n", ["1,5", "", "2,5"]),
        ("a,b\n,\n1,\n,2\n", [None, 1, None]),
        ("@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n{1 y}\n{0 2}\n", ["0", "2"]),
        ("@relation r\n@attribute a string\n@data\n'5% {x}' % y\n'?'\n?\n", ["5% {x}", "?", None]),
        (
            "@relation r\n@attribute a string\n@attribute b real\n@data\nx y,1\nz,2,{5}",
            ["x y", "z"],
        ),
        ('["a", "b"]\n["x", 1]\n["y", 2]\n', ["x", "y"]),
        ("a,b\né,1\nñ,2\n東京 да,3\n", ["é", "ñ", "東京 да"]),
    ],
)
def test_rows_and_cells_stay_whole(content, cells, saved):
    column = read_table(saved(content)).frame["a"]
    assert [None if pd.isna(cell) else cell for cell in column] == cells


def test_short_rows_are_reported(orchard, saved, prepared, mentions):
    assert mentions(prepared(saved(inserted(orchard, 40, "5.5,300"))).warnings, "line 41", "fewer")


def test_options_override_detection(orchard, saved, prepared):
    clean = prepared(orchard).fingerprint
    path = saved("ripe:a:b:c:d:e\n" + text(orchard, sep=":"))
    assert prepared(path, separator=":", header=2).fingerprint == clean
    book = saved(workbook(orchard), "trees.xlsx")
    assert prepared(book, sheet="Trees", header=3).fingerprint == clean
    with pytest.raises(InputError, match="'Notes', 'Trees'"):
        prepared(book, sheet="Pears")


def test_a_partitioned_parquet_folder_keeps_its_partition_columns(orchard, tmp_path):
    frame = orchard.assign(plot=["007", "a/b", None] * 40, year=pd.array([2023, 2024] * 60))
    frame.to_parquet(tmp_path / "trees", partition_cols=["year", "plot"])
    found = read_table(tmp_path / "trees").frame.sort_values(["apples", "height"])
    expected = frame.astype({"year": "str"}).sort_values(["apples", "height"])
    assert_frame_equal(
        *(f[list(frame)].reset_index(drop=True) for f in (found, expected)), check_column_type=False
    )


def test_parts_that_hold_their_partition_column_and_a_folder_of_tables(orchard, tmp_path):
    for ripe, part in orchard.groupby("ripe"):
        (tmp_path / "trees" / f"ripe={ripe}").mkdir(parents=True)
        part.to_parquet(tmp_path / "trees" / f"ripe={ripe}" / "data_0.parquet", index=False)
        part.to_parquet(tmp_path / f"{ripe}.parquet")
    assert list(read_table(tmp_path / "trees").frame.ripe) == sorted(orchard.ripe)
    with pytest.raises(InputError, match="is a folder"):
        read_table(tmp_path)


def test_one_json_row_with_a_list_in_it_is_no_wrapper(saved):
    path = saved('{"a": 1, "b": [{"c": 2}]}')
    assert read_table(path, hints=Hints(("a", "b"))).frame.to_numpy().tolist() == [
        [1, '[{"c": 2}]']
    ]


def test_new_rows_are_read_in_the_encoding_of_training(saved):
    path = saved("a,b\nŁódź,1\n".encode("cp1250"))
    assert list(read_table(path, hints=Hints(encoding="windows-1250")).frame.a) == ["Łódź"]
    with pytest.raises(InputError, match="not in ascii: see line 2"):
        read_table(path, ReadOptions(encoding="ascii"))
    marked = saved("a,b\nŁódź,1\n".encode("utf-16"))
    assert list(read_table(marked, ReadOptions(encoding="cp1252")).frame.a) == ["Łódź"]
