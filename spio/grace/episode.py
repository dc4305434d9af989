"""The one loop: ask the agent, apply the regime's rules, step the environment."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from spio.grace.environment import Environment
from spio.grace.limits import MODELLING
from spio.grace.prompts import STOP, read_reply, receipt, system_prompt, turn_prompt
from spio.grace.records import EpisodeResult, EpisodeStep, Feedback, families, validated
from spio.grace.regimes import Regime
from spio.llm.messages import Reply, TooLong


@dataclass(frozen=True)
class Turn:
    """What an agent is given. The fields after `prompt` repeat it, for scripted agents."""

    number: int
    system: str
    prompt: str
    regime: Regime
    expected: str | None
    kind: str
    metric: str
    done: tuple[tuple[str, bool], ...]  # the agent's actions so far, and whether each worked


Player = Callable[[Turn], Reply]


@dataclass
class Tally:
    # "stopped", "forced" (a budget ended it), "token_exhausted" or "violated"
    ending: str = "forced"
    violation: str | None = None
    calls: int = 0
    tokens: int = 0
    redirects: int = 0
    rewards: list[float] = field(default_factory=list)  # by turn


@dataclass(frozen=True)
class Episode:
    tally: Tally
    steps: list[EpisodeStep]
    result: EpisodeResult


def play(environment: Environment, regime: Regime, agent: Player, paraphrase: int = 0) -> Episode:
    task, system = environment.reset(regime.limits), system_prompt(regime, paraphrase)
    tally, deadline = Tally(), time.monotonic() + regime.seconds
    past: list[tuple[str, list[Feedback]] | str] = []
    stages = list(regime.order or regime.opening)
    while tally.calls < regime.calls and time.monotonic() < deadline:
        expected = stages[0] if stages else None
        done = tuple((s.action, not s.error) for s in environment.steps if s.action != "VALIDATE")
        history = [
            turn if isinstance(turn, str) else receipt(regime, *turn, latest=turn is past[-1])
            for turn in past
        ]
        prompt = turn_prompt(task, history, regime.calls - tally.calls, expected)
        facts = environment.kind, environment.metric, done
        try:
            reply = agent(Turn(tally.calls, system, prompt, regime, expected, *facts))
        except TooLong:
            tally.ending = "token_exhausted"
            break
        tally.calls += 1
        tally.tokens += reply.input_tokens + reply.output_tokens
        if tally.tokens > regime.tokens:
            tally.ending = "token_exhausted"
            break
        action, payload = read_reply(reply.text, regime) or (None, "")
        if action == "CODE_FIX" and done and not done[-1][1]:
            expected = action  # a repair costs a turn, but no stage
        if violation := _violation(action, expected, regime, environment):
            tally.ending, tally.violation = "violated", violation
            break
        if action is None or (redirect := _redirect(action, expected, regime, environment)):
            tally.redirects += 1
            past.append(redirect if action and redirect else "No action could be read in it.")
            continue
        if action == STOP:
            tally.ending = "stopped"
            break
        if stages and action == stages[0]:
            stages.pop(0)
        feedbacks = _apply(environment, regime, action, payload)
        past.append((payload, feedbacks))
        tally.rewards.append(feedbacks[-1].reward)
        if feedbacks[-1].done or len(validated(environment.steps)) >= regime.candidates:
            break
    return Episode(tally, environment.steps, environment.finish())


def _apply(environment: Environment, regime: Regime, action: str, payload: str) -> list[Feedback]:
    if regime.restarts:
        environment.restart()
    first = environment.step(action, payload)
    if action in MODELLING and environment.has_candidate and not (first.error or first.done):
        return [first, environment.step("VALIDATE")]
    return [first]


def _violation(
    action: str | None, expected: str | None, regime: Regime, environment: Environment
) -> str | None:
    if action is None:
        return "malformed reply" if regime.code_only else None
    if action == "FINAL_SUBMIT":
        return "own submission"
    if action in regime.forbidden:
        return "forbidden action"
    if regime.order and action != expected:
        return "wrong stage"
    if action == STOP and not regime.persistent and environment.best is None:
        return "stopped with no candidate"
    return None


def _redirect(
    action: str, expected: str | None, regime: Regime, environment: Environment
) -> str | None:
    if expected and action != expected:
        return f"You sent {action}, but {expected} comes first."
    candidates = validated(environment.steps)
    enough = len(candidates) >= 3 and len(families(candidates)) >= 2
    if action == STOP and regime.persistent and not enough:
        return "You may stop after three candidates of two model families."
    return None
