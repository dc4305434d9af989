"""However a table was saved, fit and predict see what they see in the clean file."""

import bz2
import gzip
import io
import json
import lzma
import re
import sqlite3
import tarfile
import tracemalloc
import zipfile
from contextlib import closing

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from spio.runtime.errors import InputError
from spio.runtime.io.options import Hints
from spio.runtime.io.reading import ReadOptions, read_table
from spio.runtime.text import TEXT


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def inserted(frame, place, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[:place], line, *lines[place:]])


def written(method, **options):
    def write(frame):
        stream = io.BytesIO()
        getattr(frame, method)(stream, **options)
        return stream.getvalue()

    return write


def changed(name, change, **options):
    return lambda frame: text(frame.assign(**{name: frame[name].map(change)}), **options)


def zipped(frame):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._trees.csv", "junk")
        archive.writestr("README.md", "Trees.")
        archive.writestr("trees.csv", text(frame))
    return stream.getvalue()


def tarred(frame):
    stream, content = io.BytesIO(), text(frame).encode()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        member = tarfile.TarInfo("trees.csv")
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def zstandard(frame):
    import pyarrow

    return pyarrow.compress(text(frame).encode(), "zstd", asbytes=True)


def workbook(frame):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream) as book:
        pd.DataFrame({"Read me": ["Counted in autumn"]}).to_excel(book, sheet_name="Notes")
        pd.DataFrame(columns=["Orchard"]).to_excel(book, sheet_name="Trees", index=False)
        frame.to_excel(book, sheet_name="Trees", index=False, startrow=2, startcol=1)
    return stream.getvalue()


def hidden_first(frame):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as book:
        frame.head(50).to_excel(book, sheet_name="Old", index=False)
        frame.to_excel(book, sheet_name="Trees", index=False)
        book.sheets["Old"].sheet_state = "hidden"
    return stream.getvalue()


def as_json(frame, orient):
    return frame.to_json(orient=orient, date_format="iso")


def wrapped(frame):
    rows = json.loads(as_json(frame, "records"))
    return json.dumps({"count": 120, "links": [{"next": None}], "page": {"results": rows}})


def arff(frame):
    head = """% Trees
@RELATION orchard
@ATTRIBUTE height REAL
@attribute 'apples' integer
@attribute soil {clay, loam, 'sablé'}
@attribute planted date "yyyy-MM-dd"
@attribute pruned {yes,no}
@attribute ripe {ready,green}
@data
"""
    return head + text(frame, header=False, na_rep="?").replace("sablé", "'sablé'")


def respelled(frame):
    odd = {3: str.upper, 4: "  {} ".format, 5: "{}.".format, 6: lambda t: t.replace("é", "e\u0301")}
    soil = [odd.get(row % 20, str)(cell) for row, cell in enumerate(frame.soil)]
    ripe = [odd.get(row % 30, str)(cell) for row, cell in enumerate(frame.ripe)]
    return text(frame.assign(soil=soil, ripe=ripe))


FORMS = {
    "semicolons": lambda f: text(f, sep=";"),
    "tabs": lambda f: text(f, sep="\t"),
    "pipes": lambda f: text(f, sep="|"),
    "decimal comma": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal comma": lambda f: text(f, decimal=","),
    "all quoted": lambda f: text(f, quoting=1),
    "lines as cells": lambda f: text(pd.Series(text(f, quoting=2).splitlines()), header=False),
    "padded": lambda f: text(f).replace(",", " , "),
    "trailing separator": lambda f: text(f).replace("\n", ",\n"),
    "crlf": lambda f: text(f).replace("\n", "\r\n"),
    "cr": lambda f: text(f).replace("\n", "\r"),
    "sep line": lambda f: "sep=;\n" + text(f, sep=";"),
    "utf-8 mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "utf-16 unmarked": lambda f: text(f).encode("utf-16-le"),
    "windows": lambda f: text(f).encode("cp1252"),
    "title": lambda f: "Trees, autumn count,,,,\n,,,,,\n" + text(f),
    "comments": lambda f: "# by: us; when: today\n# rows: 120\n" + text(f),
    "grouped header": lambda f: "Size,Size,Site,Site,Care,Crop\n" + text(f),
    "units": lambda f: inserted(f, 1, "m,count,,,,"),
    "empty rows": lambda f: inserted(f, 9, "\n,,,,,\n   ") + "\n,,,,,\n\n",
    "repeated header": lambda f: inserted(f, 60, ",".join(f)),
    "total": lambda f: text(f) + f"Total,{f.apples.sum()},,,,\n",
    "footnote": lambda f: text(f) + "Source: our count,,,,,\n",
    "code fence": lambda f: f"```csv\n{text(f)}```\n",
    "row names of R": lambda f: f.to_csv(index_label=False),
    "index of pandas": lambda f: f.to_csv(),
    "markers": lambda f: text(f, na_rep="#N/A"),
    "respelled values": respelled,
    "true and false": changed("pruned", {"yes": "WAHR", "no": "FALSCH"}),
    "thousands commas": changed("apples", "{:,}".format),
    "thousands points": changed(
        "apples", lambda n: f"{n:,}".replace(",", "."), sep=";", decimal=","
    ),
    "thousands spaces": changed("apples", lambda n: f"{n:,}".replace(",", "\u202f")),
    "money": changed("apples", "${:,.2f}".format),
    "exponents": lambda f: text(f, float_format="%.5E"),
    "day first": lambda f: text(f, date_format="%d/%m/%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%y %I:%M %p"),
    "month names": lambda f: text(f, date_format="%A, %B %d, %Y"),
    "compact dates": lambda f: text(f, date_format="%Y%m%d"),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode(), 5),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zstandard": zstandard,
    "zip": zipped,
    "tar": tarred,
    "parquet": written("to_parquet"),
    "feather": written("to_feather"),
    "excel": workbook,
    "json lines": lambda f: f.to_json(orient="records", lines=True, date_format="iso"),
    "json array": lambda f: f.to_json(orient="records", indent=1, date_format="iso"),
    "json in a wrapper": wrapped,
    "json with its schema": lambda f: f.to_json(orient="table", index=False),
    "json split": lambda f: f.to_json(orient="split", date_format="iso"),
    "json arrays": lambda f: f"[{json.dumps(list(f))}, {as_json(f, 'values')[1:]}",
    "excel with a hidden sheet": hidden_first,
    "arff": arff,
    "arff with comments": lambda f: arff(f).replace("\n", " % it's so, {1}\n"),
    "arff with tabs": lambda f: arff(f).replace(",", "\t").replace("bute ", "bute\t"),
    "arff with its own dates": lambda f: arff(
        f.assign(planted=f.planted.dt.strftime("%y.%d.%mT%H"))
    ).replace("yyyy-MM-dd", "yy.dd.MM'T'HH"),
}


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


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"a,ripe\n", "no rows"),
        (b"a,ripe\n1,x\n2,y\n3,x,9\n4,y\n", "line 4 has 3 fields"),
        (b'a,ripe\n1,x\n2,"y, z\n3,x\n4,y\n', "line 3 opens a quotation mark"),
        (gzip.compress(b"a,ripe\n1,x\n" * 99)[:-12], "cannot be unpacked"),
        (b"PAR1\x15broken", "not a readable Parquet"),
        (b"\xd0\xcf\x11\xe0broken", "not a readable Excel"),
        (b'{"a": 1}\n{"a": \n', "is not JSON"),
        (b'```json\n[{"a": 1}]\n```', "is not JSON"),
        (b"<!DOCTYPE html><p>Sign in</p>", "web page"),
        (bytes(range(256)) * 9, "not a table"),
        (b'{"a":' * 985 + b"1" + b"}" * 985, "the limit is 100 levels"),
        (b'{"a":' * 101 + b"1" + b"}" * 101, "the limit is 100 levels"),
        (b"[" * 50_000 + b"]" * 50_000, "the limit is 100 levels"),
        (b'[{"a": 1}, 2]', "one JSON object for each row"),
        (b'@relation r\n@attribute a date "yyyy"\n@data\nsoon', "declares dates as 'yyyy'"),
        (b"@relation r\n@attribute a real\n@data\n{3 1}", "Line 4"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(content, message, saved, prepared):
    with pytest.raises(InputError, match=re.escape(message)):
        prepared(saved(content))


def test_a_missing_file_suggests_its_neighbour(orchard, saved):
    with pytest.raises(InputError, match=r"Did you mean .*table\.csv"):
        read_table(saved(orchard).with_name("tabel.csv"))


@pytest.mark.parametrize("key", ["separator", "decimal", "encoding", "dates"])
def test_a_bad_option_is_named(key):
    with pytest.raises(InputError, match=f"data.{key}"):
        ReadOptions(**{key: "whatever"})


def test_options_override_detection(orchard, saved, prepared):
    clean = prepared(orchard).fingerprint
    path = saved("ripe:a:b:c:d:e\n" + text(orchard, sep=":"))
    assert prepared(path, separator=":", header=2).fingerprint == clean
    book = saved(workbook(orchard), "trees.xlsx")
    assert prepared(book, sheet="Trees", header=3).fingerprint == clean
    with pytest.raises(InputError, match="'Notes', 'Trees'"):
        prepared(book, sheet="Pears")


def test_limits(orchard, saved, prepared):
    with pytest.raises(InputError, match="100,001 columns, and the limit is 100,000"):
        prepared(saved("ripe," + ",".join(f"c{n}" for n in range(100_000)) + "\n"), header=1)
    with pytest.raises(InputError, match=r"'soil' has a cell of 1,000,001 characters"):
        prepared(saved(orchard.assign(soil=["x" * 1_000_001, *orchard.soil[1:]])))
    with pytest.raises(InputError, match="1,001 classes, and the limit is 1,000"):
        prepared(pd.DataFrame({"x": 1.5, "ripe": [f"c{n % 1001}" for n in range(4004)]}))
    with pytest.raises(InputError, match=r"too large.*budget\.memory_gb"):
        prepared(saved(gzip.compress(b"a,ripe\n" + b"1,x\n" * 500_000)), memory_gb=0.001)


@pytest.mark.parametrize(
    ("pack", "message"), [(gzip.compress, "too large"), (bz2.compress, "5,000 times its size")]
)
def test_a_bomb_is_refused_in_little_memory(pack, message, saved):
    path = saved(pack(b"0" * 8_000_000) * 1000)  # 8 GB, as streams end to end
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read_table(path, hints=Hints(memory=30e9 if pack is gzip.compress else 1e12))
        assert tracemalloc.get_traced_memory()[1] < 400e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("pack", [zipped, workbook])
def test_an_archive_is_judged_by_its_unpacked_size(pack, saved):
    path = saved(pack(pd.DataFrame({"a": ["x" * 30_000 + str(n) for n in range(50)]})))
    with pytest.raises(InputError, match="too large"):
        read_table(path, hints=Hints(memory=1e6))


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


def test_a_database_and_a_url_are_called_what_they_are(tmp_path):
    with closing(sqlite3.connect(tmp_path / "trees.db")) as database:
        database.execute("create table trees (height)")
    with pytest.raises(InputError, match="SQLite database"):
        read_table(tmp_path / "trees.db")
    with pytest.raises(InputError, match="is a URL"):
        read_table("https://example.invalid/trees.csv")


def test_new_rows_are_read_in_the_encoding_of_training(saved):
    path = saved("a,b\nŁódź,1\n".encode("cp1250"))
    assert list(read_table(path, hints=Hints(encoding="windows-1250")).frame.a) == ["Łódź"]
    with pytest.raises(InputError, match="not in ascii: see line 2"):
        read_table(path, ReadOptions(encoding="ascii"))
    marked = saved("a,b\nŁódź,1\n".encode("utf-16"))
    assert list(read_table(marked, ReadOptions(encoding="cp1252")).frame.a) == ["Łódź"]
