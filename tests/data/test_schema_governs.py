"""What fit learnt decides how later rows are read, and how predictions are written."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from spio.data.submission import Submission
from spio.runtime.errors import InputError
from spio.runtime.io.writing import write_table
from spio.runtime.schema import Schema


def test_schema_survives_json(orchard, prepared):
    schema = prepared(orchard, time="planted", weight="apples").schema
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_columns_are_found_by_name(orchard, saved, prepared, mentions):
    data = prepared(orchard)
    new = orchard.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()} ").assign(lot=1)
    X, warnings = data.schema.conform(data.schema.read(saved(new)))
    assert_frame_equal(X, data.table.X)
    assert len(warnings) == 1
    assert mentions(warnings, "'lot'")


def test_a_missing_column_is_an_error(orchard, prepared):
    schema = prepared(orchard).schema
    with pytest.raises(InputError, match=r"lacks: 'height'\. Did you mean 'hieght'"):
        schema.conform(orchard.rename(columns={"height": "hieght"}))
    with pytest.raises(InputError, match="'apples' should be a number"):
        schema.conform(orchard.assign(apples=orchard.soil))


def test_new_categories_and_blanks(orchard, prepared, mentions):
    new = orchard.head(3).assign(soil=["peat", "CLAY", "peat"], apples=[np.nan, 5, 6])
    X, warnings = prepared(orchard).schema.conform(new)
    assert list(X.soil) == ["peat", "clay", "peat"]
    assert mentions(warnings, "'soil'", "'peat'", "2 rows")
    assert mentions(warnings, "'apples' (1 row)")


def test_new_blanks_in_a_column_whose_original_cells_a_plan_reads(orchard, prepared, mentions):
    schema = replace(prepared(orchard).schema, originals=("apples",))
    _, warnings = schema.conform(orchard.head(3).assign(apples=[None, "5 dozen", "6"]))
    assert len(warnings) == 1 and mentions(warnings, "New blanks", "'apples' (1 row)")


def test_kinds_are_not_inferred_again(orchard, saved, prepared):
    data = prepared(orchard.assign(soil=np.resize(["007", "1.50", "B2"], len(orchard))))
    # A spreadsheet has made numbers of the codes and the dates, and one column is blank.
    path = saved("height,apples,soil,planted,pruned\n,1,7,45366,1\n,2,1.5,45367.5,FALSE\n")
    X, _ = data.schema.conform(data.schema.read(path))
    assert X.dtypes.equals(data.table.X.dtypes)
    assert list(X.soil) == ["007", "1.50"]
    assert list(X.planted) == [pd.Timestamp("2024-03-15"), pd.Timestamp("2024-03-16 12:00")]
    assert list(X.pruned) == [1, 0]


def test_a_row_is_read_alike_alone_and_among_others(orchard, saved, prepared):
    form = {"sep": ";", "decimal": ",", "date_format": "%d/%m/%Y"}
    trees = orchard.assign(apples=orchard.apples.map(lambda n: f"{n:,}".replace(",", ".")))
    data = prepared(saved(trees, **form))
    for row in range(12):
        X, _ = data.schema.conform(data.schema.read(saved(trees.iloc[[row]], **form)))
        assert_frame_equal(X, data.table.X.iloc[[row]].reset_index(drop=True))


def test_a_frame_keeps_every_row_and_is_not_changed(orchard, prepared):
    new = orchard.head(3).reindex([2, 99, 0])
    before = new.copy()
    X, _ = prepared(orchard).schema.conform(new)
    assert list(X.isna().all(axis=1)) == [False, True, False]
    assert_frame_equal(new, before)


def test_labelled_rows(orchard, prepared, mentions):
    schema = prepared(orchard, weight="apples").schema
    rows = schema.labelled(orchard.head(4).assign(ripe=["READY", None, "rotten", "green"]))
    assert (list(rows.rows), list(rows.y)) == ([0, 3], [1, 0])
    assert list(rows.weights) == list(orchard.apples[[0, 3]])
    assert mentions(rows.warnings, "1 row", "'rotten'")
    assert mentions(rows.warnings, "1 row with no 'ripe'")


def test_probabilities_are_named_by_label(orchard, prepared, capfd):
    schema = prepared(orchard.assign(ripe=orchard.ripe.replace("ready", "mûr"))).schema
    write_table(schema.predictions_frame(np.array([[0.25, 0.75]]), np.array([1]), True), None)
    assert capfd.readouterr().out == "green,mûr\n0.25,0.75\n"


@pytest.mark.parametrize(
    ("sample", "expected", "warning"),
    [
        (None, "tree_id,ripe\n01,ready\n02,green\n", None),
        ("Tree Id,Ripe\n02,green\n01,green\n", "Tree Id,Ripe\n02,green\n01,ready\n", None),
        ("tree_id,ripe\n01,0.5\n02,0.5\n", "tree_id,ripe\n01,0.75\n02,0.125\n", None),
        ("n,answer\n1,green\n2,green\n", "n,answer\n1,ready\n2,green\n", None),
        (
            "tree_id,p_ready,p_green\n01,0,1\n02,0,1\n",
            "tree_id,p_ready,p_green\n01,0.75,0.25\n02,0.125,0.875\n",
            None,
        ),
        (
            "tree_id,sick,ripe\n01,0.5,green\n02,0.5,green\n",
            "tree_id,sick,ripe\n01,0.5,ready\n02,0.5,green\n",
            "'sick'",
        ),
        ("tree_id,ripe\n77,green\n", "tree_id,ripe\n01,ready\n02,green\n", "other rows"),
        ("tree_id,a,b\n01,0,0\n02,0,0\n", "tree_id,ripe\n01,ready\n02,green\n", "no column"),
    ],
)
def test_submission(sample, expected, warning, orchard, saved, prepared, mentions):
    trees = orchard.assign(tree_id=[f"{row:02}" for row in range(1, len(orchard) + 1)])
    schema, path = prepared(trees).schema, saved(trees.head(2).drop(columns="ripe"), "test.csv")
    if sample:
        saved(sample, "sample_submission.csv")
    proba = np.array([[0.25, 0.75], [0.875, 0.125]])
    submission = Submission(schema, proba, proba.argmax(1), True, positive="ready")
    frame, warnings = submission.frame(schema.read(path), path), submission.warnings
    assert frame.to_csv(index=False, lineterminator="\n") == expected
    assert mentions(warnings, warning) if warning else not warnings
