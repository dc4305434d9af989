"""A run with related tables, from the fit to each command and its export."""

import html
import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from spio import InputError, SPIOClassifier, SPIORegressor
from spio.cli import dispatch
from spio.harness.folds import make_folds
from spio.output.run_folder import Run


@pytest.fixture
def given(shop_run):
    """The overrides that name the run, its rows and the tables that it uses."""
    folder = shop_run.folder.parent
    tables = [f"data.tables.{n}.path={folder / n}.csv" for n in shop_run.schema.tables_used]
    return [f"run={shop_run.folder}", f"data.path={folder / 'main.csv'}", *tables]


def test_the_model_learns_from_the_tables_and_the_report_says_what(shop_run):
    summary, page = shop_run.summary, (shop_run.folder / "report.html").read_text("utf-8")
    assert max(summary["score"], summary["holdout_score"]) < 0.45 * summary["trivial_score"]
    assert "uses no related table" not in page
    assert "people: age" in page and "mean amount" in page
    assert all(sql in html.unescape(page) for sql in shop_run.schema.related.values())


def test_a_model_that_leaves_the_tables_unused_says_so():
    X = pd.DataFrame({"shop": np.arange(200) % 50, "x": np.random.default_rng(0).normal(size=200)})
    shops = pd.DataFrame({"shop": range(50), "country": "Chile"})
    keys = {f"modules.{m}.enabled": False for m in ("preprocessing", "model_selection", "tuning")}
    keys |= {"search.rounds": 1, "modules.candidates": 1, "data.tables.shops.key": "shop"}
    with pytest.warns(UserWarning, match="uses no related table"):
        SPIORegressor(settings=keys).fit(X, X["x"] ** 2, tables={"shops": shops})


def test_predict_evaluate_and_explain_take_the_tables(shop_run, given, tmp_path, capsys):
    assert dispatch(["predict", *given, f"out={tmp_path / 'out.csv'}"]) == 0
    expected = pd.read_csv(shop_run.folder / "submission.csv")["spend"]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv")["spend"], expected, rtol=1e-6)
    assert dispatch(["evaluate", *given]) == dispatch(["explain", given[0], "row=0"]) == 0
    shown = capsys.readouterr()
    assert "people: age" in shown.out and "warning" not in shown.err
    assert dispatch(["predict", *given[:-1]]) == 2
    assert given[-1].partition("=")[0] + "=FILE" in capsys.readouterr().err


def test_a_run_that_was_cut_short_resumes_to_the_same_model(shop_run, call, tmp_path):
    cut = shutil.copytree(shop_run.folder, tmp_path / "cut")
    events = (cut / "journal.jsonl").read_bytes()
    (cut / "journal.jsonl").write_bytes(events[: events.index(b'{"event": "chosen"')])
    for name in ("summary.json", "submission.csv"):
        (cut / name).unlink()
    status, _, err = call("fit", "out=cut", "resume=true")
    assert status == 0, err
    assert Run.open(cut).schema.related == shop_run.schema.related
    ours, theirs = (pd.read_csv(folder / "submission.csv") for folder in (cut, shop_run.folder))
    pd.testing.assert_frame_equal(ours, theirs)


@pytest.mark.slow
@pytest.mark.parametrize(("sql", "status"), [("MAX(amount)", 0), ("MAX(amont)", 2)])
def test_your_own_sql_can_be_tried(given, tmp_path, capsys, sql, status):
    code = f"RELATED_FEATURES = {{'most': 'SELECT {sql} FROM orders'}}\n"
    code += "from sklearn.preprocessing import FunctionTransformer as F\n"
    code += "def halved(X): return X.assign(most=X['most'] / 2)\ndef build(task): return F(halved)"
    (tmp_path / "plan.py").write_text(code)
    assert dispatch(["try", *given, f"plan={tmp_path / 'plan.py'}"]) == status
    assert ("Did you mean 'amount'" in capsys.readouterr().err) == bool(status)


@pytest.mark.slow
def test_an_export_predicts_and_trains_and_its_own_tests_pass(shop_run, given, tmp_path):
    assert dispatch(["export", given[0], f"out={tmp_path / 'out'}"]) == 0
    assert "duckdb==" in (tmp_path / "out" / "requirements.txt").read_text()
    folder = shop_run.folder.parent
    tables = [f"--table={name}={folder / name}.csv" for name in shop_run.schema.tables_used]

    def python(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path / "out", capture_output=True, text=True)

    assert (
        "--table orders=FILE" in python("pipeline.py", "predict", folder / "main.csv", "p").stderr
    )
    assert not python("pipeline.py", "predict", folder / "main.csv", "p.csv", *tables).stderr
    expected = pd.read_csv(shop_run.folder / "submission.csv")["spend"]
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out" / "p.csv")["spend"], expected, rtol=1e-6
    )
    assert not python("pipeline.py", "train", folder / "main.csv", *tables).stderr
    tested = python("-m", "pytest", "-q")
    assert tested.returncode == 0, tested.stdout


@pytest.mark.slow
def test_a_sweep_gives_a_cards_tables_to_spio_and_not_to_a_baseline(shop_run, call, tmp_path):
    folder = shop_run.folder.parent
    orders = {"name": "orders", "file": "orders.csv", "on": {"customer": "customer"}}
    card = {"file": "main.csv", "target": "spend", "time": "day"}
    people = {"name": "people", "file": "people.csv", "on": {"customer": "id"}}
    card["tables"] = [orders | {"time": "placed"}, people]
    (folder / "suite.json").write_text(json.dumps([card]))
    keys = [f"modules.{m}.enabled=false" for m in ("preprocessing", "model_selection", "tuning")]
    keys += ["search.rounds=1", "modules.candidates=1", "-m", "system=spio,xgboost"]
    status, _, err = call("bench", f"suite={folder / 'suite.json'}", "out=sweep", *keys)
    assert status == 0, err
    scores = pd.read_csv(tmp_path / "sweep" / "results.csv").set_index("system")["score"]
    assert scores["spio"] < 0.8 * scores["xgboost"]


@pytest.mark.parametrize("timed", [True, False])
def test_over_a_third_of_the_rows_are_kept_from_validation_for_the_screen(
    make_shop, linked, links, timed
):
    main, tables = make_shop()
    lookup = {key: value for key, value in links.items() if ".people." in key}
    data = linked(main, tables) if timed else linked(main, {"people": tables["people"]}, lookup)
    folds = make_folds(data.task, data.table, 1e9, 0)
    screened, held = folds.never_validated(), np.concatenate([h for _, h in folds.splits.values()])
    assert sorted([*screened, *held]) == list(range(len(main)))
    assert 0.35 < len(screened) / len(main) < 0.45


@pytest.mark.slow
def test_related_features_find_no_signal_in_noise(make_shop, links):
    keys = {f"modules.{m}.enabled": False for m in ("preprocessing", "model_selection", "tuning")}
    keys |= {"search.rounds": 1, "modules.candidates": 2}
    areas = []
    for seed in range(6):
        main, tables = make_shop(seed)
        y = np.random.default_rng(seed).integers(2, size=len(main))
        model = SPIOClassifier(metric="roc_auc", settings=links | keys)
        board = model.fit(main.drop(columns="spend"), y, tables=tables).leaderboard_
        areas.append(board.groupby(board["feature_engineering"].str[:-7])["score"].first())
    means = pd.DataFrame(areas)[["related", "more_related"]].mean()
    assert means.max() < 0.55, areas  # a mean's standard error is about 0.02


@pytest.mark.slow
def test_an_estimator_takes_frames_and_reads_only_what_its_model_uses(make_shop, links):
    main, tables = make_shop()
    X, y = main.drop(columns="spend"), main["spend"]
    tables["idle"] = pd.DataFrame({"shop": ["north", "south"], "open": 1})
    keys = {"data.tables.idle.key": "shop", "search.rounds": 1, "modules.candidates": 1}
    model = SPIORegressor(settings=links | keys).fit(X, y, tables=tables)
    del tables["idle"]
    assert pickle.loads(pickle.dumps(model)).score(X, y, tables=tables) > 0.85
    assert "people: age" in model.features(X, tables=tables)
    with pytest.raises(InputError, match="related table"):
        model.predict(X)


@pytest.mark.slow
def test_a_prompt_has_the_links_and_an_llms_sql_is_measured_like_any_idea(
    make_shop, links, tmp_path
):
    reply = """```python
RELATED_FEATURES = {
    "typical order": "SELECT AVG(LN(amount)) FROM orders",
    "years": "SELECT age FROM people",
    "peeking": "SELECT (SELECT MAX(c2) FROM t0) FROM orders",
}
def estimate(X):
    return {"estimate": X["typical order"] + X["years"] / 40}
```"""
    (tmp_path / "feature_engineering-1.reply.md").write_text(reply)
    keys = {"llm": "manual", "llm.folder": tmp_path, "llm.share": "schema", "llm.unconfined": True}
    keys |= {f"modules.{m}.enabled": False for m in ("preprocessing", "model_selection", "tuning")}
    keys |= {"search.rounds": 1, "modules.candidates": 0, "out": tmp_path / "run"}
    (main, tables), model = make_shop(), SPIORegressor(settings=links | keys)
    X, y = main.drop(columns="spend"), main["spend"]
    assert model.fit(X, y, tables=tables).score(X, y, tables=tables) > 0.9
    assert {"estimate", "years"} <= set(model.features(X, tables=tables))
    events = Run.open(tmp_path / "run").events
    assert [e["name"] for e in events if e["event"] == "idea" and e["error"]] == ["peeking"]
    [prompt] = [event["prompt"] for event in events if event["event"] == "llm"]
    assert 'linked to "lines" by "sku" = "product"' in prompt and '"channel"' in prompt
    assert "phone" not in prompt and "gold" not in prompt
