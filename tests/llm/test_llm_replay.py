"""Replays a model-written transcript on the bundled table."""

from pathlib import Path

import pytest
from llm_support import of_kind, recording

from spio.api.fit import fit

TRANSCRIPT = Path(__file__).with_name("penguins_transcript")


@pytest.mark.slow
def test_the_transcript_replays_and_its_plans_reach_the_model(tmp_path, quick_settings, anywhere):
    replies = {
        file.name.removesuffix(".reply.md"): file.read_text(encoding="utf-8")
        for file in TRANSCRIPT.glob("*.reply.md")
    }
    keys = ["modules.candidates=1", "modules.tuning.enabled=false", "budget.seconds=120"]
    keys += [*recording(tmp_path, replies), *anywhere, f"out={tmp_path / 'run'}"]
    run = fit(quick_settings(*keys), report=False)
    assert {call["key"]: call["reply"] for call in of_kind(run.events, "llm")} == replies
    written = {plan["id"]: plan for plan in run.summary["plans"] if plan["source"] == "llm"}
    assert len(written) >= 4
    assert all(plan["status"] in ("kept", "dropped") for plan in written.values())
    assert any(member["plans"]["model_selection"] in written for member in run.summary["members"])
    assert run.summary["score"] > 0.95
