"""A file that is broken, too large or no table is refused with its cause."""

import bz2
import gzip
import re
import sqlite3
import tracemalloc
from contextlib import closing

import pandas as pd
import pytest
from saved_forms import workbook, zipped

from spio.runtime.errors import InputError
from spio.runtime.io.options import Hints
from spio.runtime.io.reading import ReadOptions, read_table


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


def test_a_database_and_a_url_are_called_what_they_are(tmp_path):
    with closing(sqlite3.connect(tmp_path / "trees.db")) as database:
        database.execute("create table trees (height)")
    with pytest.raises(InputError, match="SQLite database"):
        read_table(tmp_path / "trees.db")
    with pytest.raises(InputError, match="is a URL"):
        read_table("https://example.invalid/trees.csv")
