"""Stacking on out-of-fold predictions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from spio.api.fit import fit
from spio.ensembles.stacking import predict, stack
from spio.output.export.folder import write_export

HALF = """\
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

def build(task):
    return make_pipeline(make_column_transformer(("passthrough", {columns})), LinearRegression())
"""


def test_members_that_each_know_a_part_are_added_and_not_averaged():
    a, b = np.random.default_rng(0).normal(size=(2, 5000))
    members, blend = [a, b, 0 * a], np.array([0.5, 0.5, 0.0])
    weights, stacker = stack(members, blend, a + b + 0.5, np.ones(5000))
    assert weights == pytest.approx(blend, abs=0.01)
    assert predict(members, weights, stacker) == pytest.approx(a + b + 0.5, abs=0.1)


@pytest.mark.parametrize("classes", [2, 4])
def test_timid_probabilities_are_sharpened(classes):
    rng = np.random.default_rng(classes)
    logits = rng.normal(0, 2, (4000, classes))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    timid = [softmax(logits / 3, axis=1)]
    weights, stacker = stack(timid, np.ones(1), y, np.ones(4000))
    best = log_loss(y, softmax(logits, axis=1))
    assert log_loss(y, predict(timid, weights, stacker)) < 1.02 * best < log_loss(y, timid[0])


def test_rows_without_weight_teach_the_stacker_nothing():
    x = np.random.default_rng(0).normal(size=1000)
    held = np.arange(1000) % 4 == 0
    stackers = [stack([x], np.ones(1), 2 * x + 1 + wrong * held, 1.0 * ~held) for wrong in (0, 50)]
    assert stackers[0][1] == stackers[1][1]


@pytest.mark.slow
def test_a_stacker_that_gains_reaches_the_run_and_its_export(tmp_path, quick_settings, run_spio):
    rng, names = np.random.default_rng(0), [f"x{n}" for n in range(30)]
    table = pd.DataFrame(rng.normal(size=(600, 30)), columns=names)
    table["y"] = table.sum(axis=1) + rng.normal(0, 0.5, 600)
    table.to_csv(train := tmp_path / "train.csv", index=False)
    for name, columns in (("left", names[:15]), ("right", names[15:])):
        (tmp_path / f"{name}.py").write_text(HALF.format(columns=columns))
    plans = f"modules.model_selection.plans=[{tmp_path}/left.py,{tmp_path}/right.py]"
    keys = [f"data.path={train}", "data.target=y", f"out={tmp_path}/run", "budget.seconds=120"]
    run = fit(quick_settings(*keys, plans), report=False)
    assert run.summary["stacked"]
    assert run.summary["score"] < 0.4 * run.summary["trivial_score"]  # their average leaves half

    assert run_spio("predict", "run=run", "data.path=train.csv", "out=own.csv").returncode == 0
    write_export(run, tmp_path / "export")

    def exported(*command):
        subprocess.run([sys.executable, "export/pipeline.py", *command], cwd=tmp_path, check=True)

    exported("predict", "train.csv", "stored.csv")
    exported("train", "train.csv")
    exported("predict", "train.csv", "trained.csv")
    own, stored, trained = (
        pd.read_csv(tmp_path / f"{n}.csv").y for n in ("own", "stored", "trained")
    )
    assert np.allclose(own, stored)
    assert max((own - table.y).std(), (trained - table.y).std()) < 0.4 * table.y.std()
