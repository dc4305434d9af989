"""Progress, in a real kernel and outside one."""

import pytest

from spio import SPIORegressor

QUICK = {"search.rounds": 1, "modules.candidates": 0}


def test_progress_is_shown_only_when_asked_for(make_table, capsys):
    X = make_table("regression")
    y = X.pop("target")
    for verbose in (0, 1):
        SPIORegressor(verbose=verbose, settings=QUICK).fit(X, y)
        assert ("best rmse" in capsys.readouterr().err) == bool(verbose)


@pytest.mark.slow
def test_a_notebook_gets_one_bar_that_is_updated(make_table, tmp_path):
    from jupyter_client.manager import KernelManager

    make_table("regression").to_csv(tmp_path / "t.csv", index=False)
    code = (
        f"import pandas, spio; X = pandas.read_csv({str(tmp_path / 't.csv')!r})\n"
        f"y = X.pop('target'); model = spio.SPIORegressor(verbose=1, settings={QUICK}).fit(X, y)"
    )
    messages, manager = [], KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    manager.start_kernel()
    try:
        (kernel := manager.client()).start_channels()
        kernel.wait_for_ready(60)
        reply = kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
        kernel.stop_channels()
    finally:
        manager.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
    shown = [m for m in messages if m["msg_type"].endswith("display_data")]
    assert [m["msg_type"] for m in shown].count("display_data") == 1 < len(shown) - 1
    last = shown[-1]["content"]["data"]["text/html"]
    assert ('<progress value="1.000">' in last, "best rmse" in last) == (True, True)
