"""The OpenML loader, through the real client, against a stand-in on loopback."""

import hashlib
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest

from spio.core.settings import Settings
from spio.data.sources import apply_card, load_card, load_suite
from spio.runtime.errors import InputError

ROWS = 90
NAMESPACE = 'xmlns:oml="http://openml.org/openml"'
SIZES = np.random.default_rng(0).normal(size=ROWS).round(3)
ARFF = "\n".join(
    [
        "@relation parts\n@attribute serial numeric\n@attribute size numeric",
        "@attribute plant {1,2,3}\n@attribute grade {good,bad}\n@data",
        *(
            f"{row},{'?' if row == 5 else size},{row % 3 + 1},"
            f"{'good' if (size > 0) != (row % 7 == 0) else 'bad'}"
            for row, size in enumerate(SIZES)
        ),
    ]
)
FOLDS = "\n".join(
    [
        "@relation folds\n@attribute type {TRAIN,TEST}\n@attribute rowid numeric",
        "@attribute repeat numeric\n@attribute fold numeric\n@data",
        *(
            f"{'TEST' if row // 30 == fold else 'TRAIN'},{row},0,{fold}"
            for fold in range(3)
            for row in range(ROWS)
        ),
    ]
)


def tags(**values):
    return "".join(f"<oml:{name}>{value}</oml:{name}>" for name, value in values.items())


def document(root, body):
    return f"<oml:{root} {NAMESPACE}>{body}</oml:{root}>"


def task(number, kind, address):
    procedure = tags(id=1, type="crossvalidation", data_splits_url=f"{address}/folds.arff") + (
        '<oml:parameter name="number_repeats">1</oml:parameter>'
        '<oml:parameter name="number_folds">3</oml:parameter>'
    )
    inputs = {
        "source_data": tags(data_set=tags(data_set_id=7, target_feature="grade")),
        "estimation_procedure": tags(estimation_procedure=procedure),
        "evaluation_measures": tags(
            evaluation_measures=tags(evaluation_measure="predictive_accuracy")
        ),
    }
    body = "".join(f'<oml:input name="{name}">{text}</oml:input>' for name, text in inputs.items())
    return document("task", tags(task_id=number, task_type_id=kind, task_type="any") + body)


def study(kind):
    return document(
        "study",
        tags(id=5, main_entity_type=kind, name="s", description="d", status="active")
        + tags(creation_date="2020-01-01", creator=1, tasks=tags(task_id=11)),
    )


def pages(address):
    columns = [("serial", []), ("size", []), ("plant", [1, 2, 3]), ("grade", ["good", "bad"])]
    features = "".join(
        tags(
            feature=tags(index=index, name=name, data_type="nominal" if labels else "numeric")
            + "".join(tags(nominal_value=label) for label in labels)
        )
        for index, (name, labels) in enumerate(columns)
    )
    about = tags(id=7, name="parts", version=1, format="ARFF", description="Machined parts.")
    about += tags(licence="CC0", url=f"{address}/parts.arff", default_target_attribute="grade")
    about += tags(row_id_attribute="serial", md5_checksum=hashlib.md5(ARFF.encode()).hexdigest())
    return {
        "/api/v1/xml/data/7": document("data_set_description", about),
        "/api/v1/xml/data/features/7": document("data_features", features),
        "/api/v1/xml/data/8": document("error", tags(code=112, message="No access granted")),
        "/api/v1/xml/task/11": task(11, 1, address),
        "/api/v1/xml/task/12": task(12, 5, address),
        "/api/v1/xml/study/5": study("task"),
        "/api/v1/xml/study/6": study("run"),
        "/parts.arff": ARFF,
        "/folds.arff": FOLDS,
    }


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.server.down:
            return  # the connection closes with no answer
        unknown = document("error", tags(code=151, message="Unknown id"))
        page = self.server.pages.get(self.path.partition("?")[0], unknown)
        self.send_response(412 if page.startswith("<oml:error") else 200)
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in ("SPIO_CACHE", "OPENML_CACHE_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    openml = pytest.importorskip("openml")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        server.pages, server.asked, server.down = pages(address), [], False
        monkeypatch.setattr(openml.config, "server", f"{address}/api/v1/xml")
        monkeypatch.setattr(openml.config, "apikey", "")
        monkeypatch.setattr(openml.config, "connection_n_retries", 1)
        # The client's own warnings would otherwise give the root logger a handler for good.
        monkeypatch.setattr(logging.root, "handlers", [logging.NullHandler()])
        openml.config.set_root_cache_directory(tmp_path / "client")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_data_set_brings_its_target_task_and_nominal_columns(server):
    data = apply_card("openml:7", Settings()).data
    assert (data.target, data.task, data.description) == ("grade", "binary", "Machined parts.")
    assert data.types == {"plant": "categorical"}
    frame = pd.read_csv(data.path)
    assert list(frame) == ["size", "plant", "grade"]  # without the declared row number
    assert frame["size"].isna().tolist() == [row == 5 for row in range(ROWS)]
    np.testing.assert_allclose(frame["size"].dropna(), np.delete(SIZES, 5))


def test_another_target_drops_what_was_said_of_the_default_one(server):
    settings = Settings()
    settings.data.target = "plant"
    filled = apply_card("openml-task:11", settings)
    assert (filled.data.target, filled.data.task, filled.metric) == ("plant", None, None)
    assert "plant" not in filled.data.types


def test_a_suite_gives_tasks_with_their_official_folds_and_metric(server):
    (card,) = load_suite("openml:5")
    dataset = card.load()
    assert (card.name, dataset.card.metric) == ("openml-task-11", "accuracy")
    assert [test.tolist() for _, test in dataset.folds] == np.arange(ROWS).reshape(3, 30).tolist()
    assert all(sorted([*train, *test]) == list(range(ROWS)) for train, test in dataset.folds)


def test_a_cached_suite_needs_no_server(server):
    first = load_suite("openml:5")[0].load()
    server.down, server.asked = True, []
    assert load_suite("openml:5")[0].load().path == first.path
    assert server.asked == []


def test_no_network_says_so_and_caches_nothing(server):
    server.down = True
    with pytest.raises(InputError, match=r"Cannot reach OpenML.*Check the network"):
        load_card("openml:7").load()
    server.down = False
    assert load_card("openml:7").load().path.is_file()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("openml:8", "is private"),
        ("openml:9", "Unknown id.*numbered separately"),
        ("openml-task:12", "neither classification nor regression"),
    ],
)
def test_refusals_say_what_to_do(server, name, message):
    with pytest.raises(InputError, match=message):
        load_card(name).load()


def test_a_study_of_runs_is_no_suite(server):
    with pytest.raises(InputError, match="not a suite of tasks"):
        load_suite("openml:6")


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("/parts.arff", ARFF[:-40]),
        ("/api/v1/xml/data/7", "<html><body>Sign in to this network</body></html>"),
        ("/api/v1/xml/data/7", "Bad gateway"),
    ],
    ids=["cut off", "portal", "not xml"],
)
def test_a_broken_answer_is_not_taken_for_data_and_not_kept(server, page, text):
    whole, server.pages[page] = server.pages[page], text
    with pytest.raises(InputError, match="broken answer"):
        load_card("openml:7").load()
    server.pages[page] = whole
    assert len(pd.read_csv(load_card("openml:7").load().path)) == ROWS


@pytest.mark.slow
def test_a_sweep_scores_each_seed_on_its_official_fold(server, tmp_path):
    from spio.cli import dispatch

    out = tmp_path / "out"
    assert dispatch(["bench", "suite=openml:5", f"out={out}", "system=xgboost", "seed=1"]) == 0
    (row,) = pd.read_csv(out / "results.csv").itertuples()
    tested = pd.read_csv(out / row.run / "test_predictions.csv")
    assert tested.row.tolist() == list(range(30, 60))
    assert row.metric == "accuracy"
    assert row.score == pytest.approx((tested.actual == tested.prediction).mean())


def test_a_sparse_data_set_is_read(server):
    head = ARFF[: ARFF.index("@data")]
    sparse = head + "@data\n{0 1, 1 2.5, 3 bad}\n{0 2, 2 3}\n{0 3, 1 ?}\n"
    digests = [hashlib.md5(text.encode()).hexdigest() for text in (ARFF, sparse)]
    about = server.pages["/api/v1/xml/data/7"].replace(">ARFF<", ">Sparse_ARFF<").replace(*digests)
    server.pages |= {"/api/v1/xml/data/7": about, "/parts.arff": sparse}
    data = apply_card("openml:7", Settings()).data
    assert (data.task, data.types) == ("binary", {"plant": "categorical"})
    expected = {"size": [2.5, 0, None], "plant": [1, 3, 1], "grade": ["bad", "good", "good"]}
    pd.testing.assert_frame_equal(pd.read_csv(data.path), pd.DataFrame(expected))
