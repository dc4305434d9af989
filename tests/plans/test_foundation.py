"""TabICL through its real library, with tiny untrained weights. They say nothing of accuracy."""

import json

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow
SMALL = {"embed_dim": 16, "col_num_blocks": 1, "col_nhead": 2, "col_num_inds": 4, "row_nhead": 2}
SMALL |= {"row_num_blocks": 1, "row_num_cls": 2, "icl_num_blocks": 1, "icl_nhead": 2}


@pytest.fixture
def weights(tmp_path, monkeypatch):
    tabicl, torch = pytest.importorskip("tabicl"), pytest.importorskip("torch")
    from tabicl._model.tabicl import TabICL

    torch.manual_seed(0)
    for kind, classes in ((tabicl.TabICLClassifier, 10), (tabicl.TabICLRegressor, 0)):
        config = SMALL | {"max_classes": classes, "zero_init": False}
        checkpoint = {"config": config, "state_dict": TabICL(**config).state_dict()}
        torch.save(checkpoint, tmp_path / kind().checkpoint_version)
    monkeypatch.setenv("SPIO_WEIGHTS", str(tmp_path))
    return list(tmp_path.glob("*.ckpt"))


@pytest.mark.parametrize("kind", ["multiclass", "regression"])
def test_a_worker_loads_the_weights_once(weights, kind, make_table, monkeypatch):
    from spio.harness import fitting
    from spio.modules.template import render
    from spio.runtime.pipeline import Labels, Recipe
    from spio.workers import launch
    from spio.workers.executor import Input, Job, Output
    from spio.workers.local import LocalExecutor

    table, classes = make_table(kind, 120), 3 * (kind == "multiclass")
    X, y = table[["age", "income"]].astype(float), table.target
    y = pd.factorize(y)[0] if classes else y.to_numpy()
    code = {
        "preprocessing": render("preprocessing/plans/clean.py"),
        "feature_engineering": render("feature_engineering/plans/plain.py"),
        "model_selection": render("model_selection/plans/foundation.py"),
    }
    recipe = Recipe(kind, classes, "", dict.fromkeys(X, "numeric"), 0, code, {})
    monkeypatch.setattr(launch, "_shared", {})  # started now, so that it is told of the folder
    with LocalExecutor(1) as executor:
        executor.put("rows", (X[:100], Labels(y[:100]), X[100:]))
        given = {"recipe": recipe, "fold": Input("rows"), "cache": Output("x"), "describe": False}
        executor.run(Job(f"{fitting.__name__}:prepare_features", given))
        given = {"recipe": recipe, "cache": Input("x"), "seconds": 60}
        job = Job(f"{fitting.__name__}:train_model", given, lasting=True)
        first = executor.run(job).value["predictions"]
        for file in weights:
            file.unlink()
        assert np.array_equal(executor.run(job).value["predictions"], first)
    assert first.shape == ((20, 3) if classes else (20,)) and np.ptp(first) > 0


def test_a_fit_races_it(weights, make_table, run_spio, tmp_path):
    make_table("binary", 150).to_csv(tmp_path / "train.csv", index=False)
    keys = ["data.path=train.csv", "data.target=target", "search.rounds=1", "budget.seconds=200"]
    keys += ["modules.candidates=4", "modules.tuning.enabled=false", "out=run"]
    assert run_spio("fit", *keys).returncode == 0
    plans = json.loads((tmp_path / "run/summary.json").read_text())["plans"]
    assert [plan["status"] for plan in plans if plan["name"] == "foundation"] in (
        ["dropped"],
        ["kept"],
    )
