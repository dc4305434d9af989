"""Sentence embeddings, with the real model from the hub where the extra `text` is installed."""

import shutil
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from spio import InputError, load
from spio.api.fit import fit
from spio.core.plan import Plan, PlanPath
from spio.modules.tuning.agent import DEFAULTS
from spio.output.export.folder import write_export
from spio.runtime import embeddings
from spio.validators.smoke_test import SmokeTest
from spio.workers.local import LocalExecutor

MODEL = "Xenova/all-MiniLM-L6-v2"
ANIMALS = "dog cat horse cow sheep goat pig rabbit tiger lion bear wolf fox deer monkey zebra"
FOODS = "bread cheese soup rice pasta salad cake butter pizza apple banana carrot onion jam pie tea"

needs_the_extra = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs spio[text]")


def sentences(seed, half):
    """Of nouns from one half of each list, so that only their meaning carries over to the other."""
    rng, nouns = np.random.default_rng(seed), [ANIMALS.split()[half::2], FOODS.split()[half::2]]
    y = rng.integers(2, size=300)
    notes = [f"we saw the {rng.choice(nouns[k])} there on day {rng.integers(999)}" for k in y]
    return pd.DataFrame({"note": notes, "y": np.where(rng.random(300) < 0.9, y, 1 - y)})


def fitted(table, folder, quick_settings, *more):
    table.to_csv(folder / "train.csv", index=False)
    keys = [f"data.path={folder / 'train.csv'}", "data.target=y", f"out={folder / 'run'}"]
    others = [f"modules.{name}.enabled=false" for name in ("model_selection", "tuning")]
    return fit(quick_settings(*keys, *others, "modules.candidates=1", "budget.seconds=200", *more))


def test_without_the_extra_the_error_names_the_model_and_the_libraries(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"model some/model@abc.*pip install onnxruntime"):
        embeddings.with_embeddings(pd.DataFrame({"note": ["a"]}), {"note": ("some/model@abc", 32)})


def test_an_llms_plan_may_not_name_a_model_to_fetch():
    code = "SPIO_EMBEDDINGS = {'note': ('some/model', 32)}\ndef build(task): ..."
    written = Plan("feature_engineering", "own", code, "", source="llm")
    path = PlanPath((replace(written, module="preprocessing", code=""), written, *[DEFAULTS] * 2))
    (fault,) = SmokeTest(None, LocalExecutor(1), 0, None).run([(path, ["feature_engineering"])], 9)
    assert "Only the built-in plan" in str(fault)


@pytest.mark.slow
@needs_the_extra
def test_meaning_carries_over_from_the_search_to_the_export(tmp_path, quick_settings, monkeypatch):
    computed, embed = [], embeddings.Embedder._embed
    embeddings.embedder(MODEL).seconds_for(["timed before the count begins"], 16)
    monkeypatch.setattr(
        embeddings.Embedder,
        "_embed",
        lambda self, batch: computed.extend(batch) or embed(self, batch),
    )
    train, new = sentences(0, 0), sentences(1, 1)
    run = fitted(train, tmp_path, quick_settings, "optimizer=s")
    assert len(computed) == train.note.nunique()
    (name,) = run.summary["text_models"]
    assert name.startswith(f"{MODEL}@") and not run.summary["warnings"]
    checks = [event for event in run.events if event["event"] == "checks"]
    assert all(
        each["checked"] and each["passed"] for each in checks[0]["validators"] if each["critical"]
    )

    model = load(run.folder)
    expected = model.predict_proba(new[["note"]])[:, 1]
    assert np.mean((expected > 0.5) == new.y) > 0.75
    assert list(model.explain(new.iloc[0]).table.column) == ["note"]

    # The export finds the model in a folder, and a row alone gets what it got in its batch.
    write_export(run, export := tmp_path / "export")
    assert name in (export / "README.md").read_text()
    assert "onnxruntime==" in (export / "requirements.txt").read_text()
    from huggingface_hub import hf_hub_download

    for file in ("tokenizer.json", "onnx/model.onnx"):
        (copy := tmp_path / "weights" / MODEL / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(hf_hub_download(MODEL, file), copy)
    for key, value in (("SPIO_WEIGHTS", "weights"), ("HF_HUB_CACHE", "empty")):
        monkeypatch.setenv(key, str(tmp_path / value))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    new[:1].to_csv(export / "new.csv", index=False)
    for command in (["predict", "new.csv", "out.csv", "--proba"], ["train", "../train.csv"]):
        subprocess.run([sys.executable, "pipeline.py", *command], cwd=export, check=True)
    assert pd.read_csv(export / "out.csv")["1"][0] == pytest.approx(expected[0], abs=1e-4)


@pytest.mark.slow
@needs_the_extra
def test_embeddings_find_no_signal_in_noise(tmp_path, quick_settings):
    losses = []
    for seed in range(4):
        (folder := tmp_path / str(seed)).mkdir()
        table = sentences(seed, 0).assign(y=np.random.default_rng(9 + seed).integers(2, size=300))
        folds = (e for e in fitted(table, folder, quick_settings).events if e["event"] == "fold")
        losses += [e["loss"] for e in folds if "embeddings" in e["plans"]["feature_engineering"]]
    assert len(losses) >= 16 and 1 - np.mean(losses) < 0.56


@pytest.mark.slow
@needs_the_extra
def test_a_folder_that_holds_no_model_is_refused(tmp_path, quick_settings):
    with pytest.raises(InputError, match=r"cannot be loaded.*tokenizer\.json"):
        fitted(sentences(0, 0), tmp_path, quick_settings, f"search.text_model={tmp_path}")
