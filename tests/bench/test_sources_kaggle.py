"""The Kaggle loader, through the real client, against a stand-in on loopback."""

import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pandas as pd
import pytest

from spio.core.settings import Settings
from spio.data.sources import apply_card, load_card
from spio.runtime.errors import InputError

TOKEN = "made-up-token"
TRAIN, TEST, SAMPLE = "id,x,label\n1,2,a\n2,3,b\n", "id,x\n3,4\n", "id,label\n3,a\n"


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ANSWERS = {
    "plain": zipped({"train.csv": TRAIN, "test.csv": TEST, "gender_submission.csv": SAMPLE}),
    "nested": zipped({"data/train.csv.zip": zipped({"train.csv": TRAIN, "__MACOSX/x.csv": ""})}),
    "pictures": zipped({"cat.jpg": "meow"}),
    "garbled": b"<html>Sign in to this network</html>",
    "torn": zipped({"train.csv.zip": "not a zip file"}),
    "rules": 403,
    "busy": 503,
    "from a notebook": b'{"wasSuccessful": false, "errors": ["Cannot attach in a batch run"]}',
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        slug = request.get("competitionName", "from a notebook")
        self.server.asked.append(slug)
        if self.server.down:
            return  # the connection closes with no answer
        known = f"Bearer {TOKEN}" in self.headers.values()
        answer = self.server.answers.get(slug, 404) if known else 401
        body = answer if isinstance(answer, bytes) else b""
        self.send_response(200 if body else answer)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    for name in ("SPIO_CACHE", "KAGGLEHUB_CACHE", "KAGGLE_CONFIG_DIR", "HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    for name in ("KAGGLE_USERNAME", "KAGGLE_KEY", "KAGGLE_API_ENVIRONMENT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("KAGGLE_API_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    pytest.importorskip("kagglehub")
    from kagglesdk import kaggle_env

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.asked, server.down = dict(ANSWERS), [], False
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setitem(kaggle_env._env_to_endpoint, kaggle_env.KaggleEnv.PROD, address)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_competition_gives_its_files_and_its_target(server, capsys):
    dataset = load_card("kaggle:plain").load()
    assert dataset.card.target == "label"
    assert (dataset.path.read_text(), dataset.test.read_text()) == (TRAIN, TEST)
    assert dataset.test.with_name("sample_submission.csv").read_text() == SAMPLE
    assert capsys.readouterr().out == ""


def test_a_second_load_needs_neither_server_nor_account(server, monkeypatch):
    first = load_card("kaggle:plain").load()
    monkeypatch.delenv("KAGGLE_API_TOKEN")
    assert load_card("kaggle:plain").load() == first
    assert server.asked == ["plain"]


def test_the_clients_own_cache_serves_without_an_account(server, monkeypatch, tmp_path):
    monkeypatch.delenv("KAGGLE_API_TOKEN")
    folder = tmp_path / "KAGGLEHUB_CACHE" / "competitions" / "titanic"
    folder.mkdir(parents=True)
    (folder / "train.csv").write_text(TRAIN)
    folder.with_suffix(".complete").touch()
    assert load_card("titanic").load().path.read_text() == TRAIN
    assert server.asked == []


def test_zipped_tables_are_unpacked_and_an_unknown_target_is_asked_for(server):
    assert load_card("kaggle:nested").load().path.read_text() == TRAIN
    with pytest.raises(InputError, match=r"Add data\.target"):
        apply_card("kaggle:nested", Settings())


@pytest.mark.parametrize(
    ("slug", "message"),
    [
        ("rules", "Accept the rules at .*/competitions/rules/rules"),
        ("unheard-of", "no competition"),
        ("busy", "status 503"),
        ("pictures", "has no train.csv"),
        ("garbled", "Cannot download"),
        ("torn", "damaged"),
        ("a/b", "not a Kaggle competition's name"),
    ],
)
def test_refusals_say_what_to_do(server, slug, message):
    with pytest.raises(InputError, match=message):
        load_card(f"kaggle:{slug}").load()


def test_missing_and_wrong_credentials(server, monkeypatch):
    monkeypatch.setenv("KAGGLE_API_TOKEN", "another-made-up-token")
    with pytest.raises(InputError, match=r"rejected your credentials.*KAGGLE_API_TOKEN") as caught:
        load_card("kaggle:plain").load()
    assert "made-up" not in str(caught.value)
    monkeypatch.delenv("KAGGLE_API_TOKEN")
    with pytest.raises(InputError, match=r"needs an account.*KAGGLE_API_TOKEN"):
        load_card("kaggle:plain").load()


def test_a_refusal_inside_a_kaggle_notebook(server, monkeypatch):
    monkeypatch.setenv("KAGGLE_KERNEL_RUN_TYPE", "Batch")
    monkeypatch.setenv("KAGGLE_DATA_PROXY_URL", f"http://127.0.0.1:{server.server_port}")
    for name in ("KAGGLE_USER_SECRETS_TOKEN", "KAGGLE_DATA_PROXY_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    with pytest.raises(InputError, match=r"Cannot attach in a batch run.*Add Input"):
        load_card("kaggle:plain").load()


def test_no_network_says_so_and_caches_nothing(server):
    server.down = True
    with pytest.raises(InputError, match="Cannot reach Kaggle"):
        load_card("kaggle:plain").load()
    server.down = False
    assert load_card("kaggle:plain").load().path.read_text() == TRAIN


@pytest.mark.slow
def test_fit_with_a_competition_writes_its_submission(server, make_table, tmp_path):
    from spio.cli import dispatch

    rows = make_table("binary", 240).rename_axis("Id")
    sample = pd.DataFrame({"target": "no"}, index=rows.index[200:])
    parts = {
        "train": rows[:200],
        "test": rows[200:].drop(columns="target"),
        "sample_submission": sample,
    }
    server.answers["shop"] = zipped({f"{name}.csv": part.to_csv() for name, part in parts.items()})
    # The command's clock started with this process. One round ends long before the budget does.
    quick = ["search.rounds=1", "modules.candidates=0", "metric=accuracy", "budget.seconds=3600"]
    assert dispatch(["fit", "dataset=kaggle:shop", f"out={tmp_path / 'run'}", *quick]) == 0
    submission = pd.read_csv(tmp_path / "run" / "submission.csv", index_col="Id")
    assert submission.index.tolist() == list(range(200, 240))
    assert (submission.target == rows.target[200:]).mean() > 0.7
