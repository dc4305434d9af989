"""`predict`, a batch at a time."""

import csv
import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from spio.runtime.errors import InputError
from spio.runtime.io import batches
from spio.runtime.io.options import Hints
from spio.runtime.io.reading import read_table

NOTES = ["plain", "a, b", 'say "hi"', "two\nlines", "three\n\nlines,\n", "", "Total", "café"]
FORMS = {
    "plain": lambda t: t.to_csv(index=False).encode(),
    "windows": lambda t: t.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "german": lambda t: t.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "quoted": lambda t: t.to_csv(index=False, quoting=csv.QUOTE_ALL).encode(),
    "titled": lambda t: f"Sales\n\n{t.to_csv(index=False)}End of the report\n".encode(),
    "inches": lambda t: t.assign(note="5 nail").to_csv(index=False).replace("5 n", '5" n').encode(),
    "one column": lambda t: t[["amount"]].to_csv(index=False).replace('""', "").encode() + b"1\n",
    "gzip": lambda t: gzip.compress(t.to_csv(index=False).encode()),
    "parquet": lambda t: t.set_index("code").to_parquet(row_group_size=7),
}


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    for name, value in {"BATCH_BYTES": 300, "BATCH_CELLS": 80, "_LEAST_ROWS": 10}.items():
        monkeypatch.setattr(batches, name, value)


def table(seed):
    rng = np.random.default_rng(seed)
    amounts = np.where(rng.random(400) < 0.2, np.nan, rng.normal(50, 9, 400).round(2))
    codes = [f"{n:05}" for n in rng.integers(0, 999, 400)]
    return pd.DataFrame({"note": rng.choice(NOTES, 400), "code": codes, "amount": amounts})


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(4))
def test_the_batches_are_the_rows_of_the_whole_file(tmp_path, form, seed):
    (file := tmp_path / "rows").write_bytes(FORMS[form](table(seed)))
    hints = Hints(("amount",), ("note", "code"))
    parts = [raw.frame for raw in batches.read_batches(file, None, hints)]
    assert len(parts) > 3
    whole = read_table(file, None, hints).frame
    assert pd.concat(parts).to_csv(index=False) == whole.to_csv(index=False)


def test_a_folder_of_parquet_keeps_its_partition_columns(tmp_path):
    table(0).assign(shop=np.resize(["007", "12"], 400)).to_parquet(
        tmp_path, partition_cols=["shop"]
    )
    parts = [raw.frame for raw in batches.read_batches(tmp_path, None, Hints())]
    assert len(parts) > 3
    assert pd.concat(parts).to_csv(index=False) == read_table(tmp_path).frame.to_csv(index=False)


def test_a_late_fault_has_its_line_in_the_file(tmp_path):
    (file := tmp_path / "rows.csv").write_text("a,b\n" + "1,2\n" * 500 + "1,2,3\n" + "1,2\n" * 50)
    with pytest.raises(InputError, match="line 502 has 3 fields"):
        list(batches.read_batches(file, None, Hints()))


def test_kept_cells_stay_as_written_and_a_warning_is_given_once(call, fitted_run, make_table):
    new = make_table(rows=200, seed=4).replace("east", "west")
    new = new.assign(id=range(200), code=[*map(str, range(199)), "007"])
    new.to_csv("new.csv", index=False)
    given = f"run={fitted_run().folder}", "data.path=new.csv", "keep=code,id,income,target"
    status, _, err = call("predict", *given, "out=p.parquet")
    assert (status, err.count("never saw"), err.count("Ignored")) == (0, 1, 1)
    found = pd.read_parquet("p.parquet")
    assert list(found)[-1] == "predicted target"
    pd.testing.assert_frame_equal(found.iloc[:, :4], new[list(found)[:4]], check_dtype=False)
    assert (found["target"] == found["predicted target"]).mean() > 0.7
    call("predict", *given, "out=p.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("p.csv", dtype={"code": str}), found, check_dtype=False
    )


def test_a_fault_in_a_late_batch_leaves_the_earlier_file(call, fitted_run, make_table):
    Path("new.csv").write_text(make_table().to_csv(index=False) + "1,2,3,4,5,6,7\n")
    Path("p.csv").write_text("earlier")
    assert call("predict", f"run={fitted_run().folder}", "data.path=new.csv", "out=p.csv")[0] == 2
    assert sorted(file.name for file in Path().iterdir()) == ["new.csv", "p.csv"]
    assert Path("p.csv").read_text() == "earlier"
