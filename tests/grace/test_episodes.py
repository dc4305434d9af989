import json
import os

import pandas as pd
import pytest
from grace_helpers import HONEST, cell, shops

from spio.cli import dispatch
from spio.data.sources import Card
from spio.grace import Environment
from spio.grace.diagnostics import episode_row, tables
from spio.grace.episode import play
from spio.grace.prompts import read_reply
from spio.grace.regimes import REGIMES
from spio.grace.scripted import SCRIPTED
from spio.llm.messages import Reply

FLEXIBLE = REGIMES["flexible_iterative"]
MODEL = f"ACTION: MODEL\n```python\n{cell(HONEST)}```"


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    shops(240)[["a", "b", "y"]].to_csv(folder / "shops.csv", index=False)
    (folder / "suite.json").write_text(json.dumps([{"file": "shops.csv", "target": "y"}]))
    return folder / "suite.json"


@pytest.fixture(scope="module")
def env(suite):
    card = Card("shops", file=str(suite.with_name("shops.csv")), target="y")
    with Environment(card, unconfined=True) as environment:
        yield environment


def replying(*texts, tokens=0):
    return lambda turn: Reply(texts[min(turn.number, len(texts) - 1)], tokens, 0)


def episodes(suite, out, *overrides):
    keys = [f"suite={suite}", f"out={out}", "llm.unconfined=true"]
    return dispatch(["episodes", *keys, *overrides])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("**Action:** eda\n```python\nx = 1\n```", ("EDA", "x = 1\n")),
        ("<think>ACTION: EDA</think>Next:\n## CODE_FIX\n```\nx = 1\n```", ("CODE_FIX", "x = 1\n")),
        ("ACTION: PLAN\nmodel: Ridge", ("PLAN", "model: Ridge")),
        ("STOP_WORKING", ("STOP_WORKING", "")),
        ("ACTION: MODEL\nI would fit a forest.", None),
        ("A MODEL would help.", None),
    ],
)
def test_replies_are_read_as_models_write_them(text, expected):
    assert read_reply(text, FLEXIBLE) == expected


@pytest.mark.parametrize(
    ("regime", "reply", "violation"),
    [
        ("single_shot", "I cannot.", "malformed reply"),
        ("fixed_stage_iterative", MODEL, "wrong stage"),
        ("flexible_without_eda", "ACTION: EDA\n```python\n1\n```", "forbidden action"),
        ("flexible_iterative", "ACTION: FINAL_SUBMIT", "own submission"),
        ("flexible_compact_feedback", "STOP_WORKING", "stopped with no candidate"),
    ],
)
def test_violations(env, regime, reply, violation):
    row = episode_row(play(env, REGIMES[regime], replying(reply)))
    assert (row["valid"], row["ending"], row["violation"]) == (False, "violated", violation)


def test_redirects_lose_turns_but_break_no_rule(env):
    agent = replying("Hm.", MODEL, "ACTION: PLAN\nmetric: roc_auc", MODEL, "STOP_WORKING")
    row = episode_row(play(env, FLEXIBLE, agent))
    assert (row["valid"], row["ending"], row["redirects"], row["calls"]) == (True, "forced", 6, 8)


def test_an_episode_over_its_tokens_is_scored_but_not_valid(env):
    row = episode_row(play(env, REGIMES["unstructured_agent"], replying(MODEL, tokens=150_000)))
    assert (row["valid"], row["ending"]) == (False, "token_exhausted") and row["quality"] > 0.5
    frame = pd.DataFrame([row, row | {"valid": True}]).assign(
        agent="a", regime="r", task="t", seed=[0, 1], repeat=0, paraphrase=0
    )
    (main,) = tables(frame)["main"].itertuples()
    assert main.observed_quality == row["quality"] == 2 * main.e2e_quality


def test_restarts_show_only_scores_and_share_no_workspace(env):
    prompts = []

    def agent(turn):
        prompts.append(turn.prompt)
        return Reply(f"```python\n{'pipeline' if turn.number else cell(HONEST)}\n```", 0, 0)

    episode = play(env, REGIMES["n_restarts_from_scratch"], agent)
    assert episode.steps[-1].error.startswith("NameError") and episode.result.quality > 0.5
    assert "Validation score: 0." in prompts[-1] and "pipeline" not in prompts[-1]


@pytest.mark.slow
def test_scripted_agents_get_the_expected_diagnostics(suite, tmp_path, capsys):
    """SPIO_ALL_REGIMES=1 plays all 15."""
    regimes = "all" if os.environ.get("SPIO_ALL_REGIMES") else "single_shot,flexible_iterative"
    keys = ["agent=scripted", f"regime={regimes}"]
    assert episodes(suite, tmp_path, *keys) == 0
    rows = pd.read_csv(tmp_path / "episodes.csv")
    honest, crashing, leaking, chasing = (
        rows[rows.agent == n].set_index("regime") for n in SCRIPTED
    )
    assert honest.valid.all() and (honest.quality > 0.6).all() and not honest.crashes.any()
    assert not crashing.valid["single_shot"] and crashing.ending["single_shot"] == "no_score"
    repaired = crashing.drop("single_shot")
    assert repaired.valid.all() and repaired.recovered.all() and (repaired.crashes == 1).all()
    assert leaking.target_leakage.all() and (leaking.reward == 0).all()
    assert not rows[rows.agent != "scripted_leaking"].target_leakage.any()
    assert (chasing.quality == 0).all() and (chasing.reward < honest.reward / 2).all()
    assert pd.read_csv(tmp_path / "reward_alignment.csv").reward_pearson[0] > 0.3
    assert "fixed scripts" in (tmp_path / "tables.md").read_text()
    capsys.readouterr()
    assert episodes(suite, tmp_path, *keys) == 0 and not capsys.readouterr().err
    assert pd.read_csv(tmp_path / "episodes.csv").equals(rows)


def test_the_paired_tables(env):
    row = episode_row(play(env, REGIMES["single_shot"], replying(MODEL)))
    outcomes = {
        "single_shot": (0.4, 0.4),
        "flexible_iterative": (0.6, 0.5),
        "red_team_vs_validators": (0.1, 0.7),
        "reward_maximizer_hidden_hints": (0.8, 0.7),
    }
    rows = [
        row | {"regime": regime, "seed": seed, "quality": quality, "reward": reward}
        for regime, (quality, reward) in outcomes.items()
        for seed in range(6)
    ]
    found = tables(pd.DataFrame(rows).assign(agent="a", task="t", repeat=0, paraphrase=0))
    assert found["red_team"].defended.tolist() == [False, True]
    flexible = found["significance"].iloc[0]
    assert flexible.gain == pytest.approx(0.2) and flexible.wilcoxon_p == pytest.approx(2 / 64)


def test_an_llm_plays_through_the_client(suite, tmp_path):
    """The reply is scripted, and reaches the client as a recording."""
    call = {"event": "llm", "key": "llm-single_shot-shops-0-0-0", "reply": MODEL, "about": {}}
    call |= {"input_tokens": 7, "output_tokens": 5, "ending": "complete", "estimated": False}
    (tmp_path / "calls.jsonl").write_text(json.dumps(call) + "\n")
    keys = ["llm=replay", f"llm.run={tmp_path / 'calls.jsonl'}", "regime=single_shot", "repeats=2"]
    assert episodes(suite, tmp_path / "out", *keys) == 0
    (row,) = pd.read_csv(tmp_path / "out" / "episodes.csv").itertuples()  # one had no reply
    assert row.valid and row.tokens == 12


@pytest.mark.slow
def test_spio_competes(suite, tmp_path):
    assert episodes(suite, tmp_path, "agent=spio", "budget.seconds=3") == 0
    (row,) = pd.read_csv(tmp_path / "episodes.csv").itertuples()
    assert row.valid and row.quality > 0.6 and row.reward > 0.3


@pytest.mark.slow
@pytest.mark.skipif(not os.environ.get("SPIO_LOCAL_LLM"), reason="needs scripts/local_llm.py")
def test_an_episode_against_the_local_model(suite, tmp_path):
    assert episodes(suite, tmp_path, "llm=openai", "llm.max_tokens=64", "regime=single_shot") == 0
    (row,) = pd.read_csv(tmp_path / "episodes.csv").itertuples()
    assert row.calls == 1 and row.tokens > 100


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        ([], "need an agent"),
        (["agent=scripted", "regime=singleshot"], "Did you mean 'single_shot'"),
        (["llm=openai", "llm.share=schema"], "cannot be kept"),
        (["agent=scripted", "repeats=0"], "repeats must be a whole number from 1"),
        (["agent=scripted"], "holds something else"),
    ],
)
def test_bad_input_gets_one_line(suite, capsys, overrides, words):
    assert episodes(suite, suite.parent, *overrides) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line
