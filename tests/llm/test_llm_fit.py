"""Whole fits through the real SDKs, against a loopback server that misbehaves."""

import pytest
from llm_support import LINEAR, Fail, Hang, Say, of_kind, plans

from spio.cli import dispatch

MODELS_ONLY = [
    f"modules.{m}.enabled=false" for m in ("preprocessing", "feature_engineering", "tuning")
]


def connected(server, provider):
    return [f"llm={provider}", f"llm.base_url={server.address(provider)}"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [(None, "is not set"), (Fail(401), "rejected the key"), (Fail(404), "does not know the model")],
)
def test_a_wrong_key_or_model_is_status_2_before_any_training(
    server, provider, fault, said, tmp_path, monkeypatch, capsys, anywhere
):
    server.script = [fault or Fail(401)]
    if fault is None:
        monkeypatch.delenv(f"{provider.upper()}_API_KEY")
    keys = [f"out={tmp_path / 'run'}", "search.rounds=1"]
    assert dispatch(["fit", *keys, *connected(server, provider), *anywhere]) == 2
    errors = capsys.readouterr().err
    assert said in errors.splitlines()[-1] and "Traceback" not in errors
    assert len(server.requests) == 1 and not list(tmp_path.glob("run/[!.]*"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "keys", "calls", "said"),
    [
        (Fail(429, headers={"retry-after": "0"}), ["llm.retries=2"], 3, "limits the rate"),
        (Fail(529, headers={"retry-after": "0"}), ["llm.retries=1"], 2, "is overloaded"),
        (Hang(), ["llm.timeout=0.5", "llm.retries=0"], 1, "llm.timeout"),
        (Say("As a language model, I like turtles."), [], 2, "held no plan"),
        (Say(), ["budget.tokens=300"], 0, "budget.tokens=300"),
        (Say(), ["budget.usd=0.001", "llm.input_price=9", "llm.output_price=9"], 0, "budget.usd"),
    ],
)
def test_the_run_finishes_with_what_it_has(fit_with, server, fault, keys, calls, said):
    provider = "anthropic" if calls % 2 else "openai"  # test_llm_client.py gives each fault to both
    server.script = [fault]
    run = fit_with(*connected(server, provider), *MODELS_ONLY, *keys, "checks.gate=false")
    assert len(server.requests) == calls and run.summary["score"] > 0.7
    assert any(said in warning for warning in run.summary["warnings"])


@pytest.mark.slow
def test_a_run_resumed_after_a_failure_pays_for_no_call_twice(fit_with, server, monkeypatch):
    from spio.search.finalize import Finalizer

    server.script = [Say(plans(linear=LINEAR)), Say("[1]")]
    keys = [*connected(server, "openai"), *MODELS_ONLY, "llm.input_price=1", "llm.output_price=2"]
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Finalizer, "choose", lambda *_: 1 / 0)
        fit_with(*keys)
    run = fit_with(*keys, "resume=true")
    asked = [event["key"] for event in of_kind(run.events, "llm")]
    assert asked in (["model_selection-1"], ["model_selection-1", "ranking"])
    assert len(server.requests) == run.summary["llm"]["calls"] == len(asked)
    assert run.summary["llm"]["usd"] == pytest.approx(len(asked) * (11 + 2 * 7) / 1e6)
    assert any(m["plans"]["model_selection"].startswith("linear") for m in run.summary["members"])


@pytest.mark.slow
def test_the_paper_preset_falls_back_when_nothing_works(fit_with, server):
    run = fit_with(*connected(server, "openai"), "preset=paper", "budget.seconds=60")
    assert all(plan["source"] == "builtin" for plan in run.summary["plans"])
    assert any("No pipeline of the LLM's" in warning for warning in run.summary["warnings"])
