"""Tables with more rows than the budget can use."""

import numpy as np
import pandas as pd

from spio.api import fit as fitting
from spio.cli.closing import closing_summary
from spio.core.settings.data import DataSettings
from spio.data.prepare import prepare


def test_a_sample_keeps_rare_classes_and_each_rows_place_and_cells(saved):
    rng, rows = np.random.default_rng(0), 5000
    y = np.where(np.arange(rows) % 500 == 7, "rare", rng.choice(["a", "b", ""], rows))
    frame = pd.DataFrame({"x": rng.normal(size=rows).round(3), "y": y})
    data = prepare(str(saved(frame)), DataSettings(target="y"), most_rows=500)
    table, labels = data.table, np.array(data.task.classes)[data.table.y]
    assert data.rows == (y != "").sum() and 400 < len(table) < 600
    assert (labels == y[table.rows]).all() and (labels == "rare").sum() == 10
    assert np.array_equal(table.X.x, frame.x[table.rows])
    cells = table.for_plans(['ORIGINAL_CELLS = ["x"]']).X["x (original)"]
    assert np.array_equal(cells.astype(float), table.X.x)


def test_a_run_says_how_few_rows_it_learnt_from(tmp_path, make_table, quick_settings, monkeypatch):
    monkeypatch.setattr(fitting, "usable_rows", lambda seconds: 200)
    keys = ["data.target=target", f"out={tmp_path}"]
    run = fitting.fit(quick_settings(*keys), source=make_table(rows=1000), report=False)
    trained = run.summary["rows_trained"]
    assert run.summary["rows"] == 1000 and trained == len(pd.read_csv(tmp_path / "oof.csv")) < 250
    assert any(f"only {trained} of the 1,000 rows" in text for text in run.summary["warnings"])
    assert f"trained on {trained} of 1,000 rows" in closing_summary(run)
