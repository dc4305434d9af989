"""Progress, in a real kernel and outside one."""

import json
import subprocess
import sys

import pytest

from spio import SPIORegressor

QUICK = {"search.rounds": 1, "modules.candidates": 0}
# A kernel takes over the process that it runs in.
NOTEBOOK = """
import json, pathlib, sys
from ipykernel.inprocess.manager import InProcessKernelManager
(manager := InProcessKernelManager()).start_kernel()
(client := manager.client()).start_channels()
client.execute(sys.argv[1])
assert client.get_shell_msg(timeout=1)["content"]["status"] == "ok"
messages = [(m["msg_type"], m["content"]) for m in client.iopub_channel.get_msgs()]
pathlib.Path("messages.json").write_text(json.dumps(messages))
"""


def test_progress_is_shown_only_when_asked_for(make_table, capsys):
    X = make_table("regression")
    y = X.pop("target")
    for verbose in (0, 1):
        SPIORegressor(verbose=verbose, settings=QUICK).fit(X, y)
        assert ("best rmse" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.slow
def test_a_notebook_gets_one_bar_that_is_updated(make_table, tmp_path):
    make_table("regression").to_csv(tmp_path / "t.csv", index=False)
    cell = (
        "import pandas, spio; X = pandas.read_csv('t.csv'); y = X.pop('target')\n"
        f"model = spio.SPIORegressor(verbose=1, settings={QUICK}).fit(X, y)"
    )
    subprocess.run([sys.executable, "-c", NOTEBOOK, cell], cwd=tmp_path, check=True, timeout=180)
    messages = json.loads((tmp_path / "messages.json").read_text())
    shown = [(kind, content) for kind, content in messages if kind.endswith("display_data")]
    assert [kind for kind, _ in shown].count("display_data") == 1 < len(shown) - 1
    last = shown[-1][1]["data"]["text/html"]
    assert ('<progress value="1.000">' in last, "best rmse" in last) == (True, True)
