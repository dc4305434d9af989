"""The LLM as the feature agent: it gives many small ideas, and those that help become one plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from spio.core.evidence import Outcome
from spio.core.plan import Plan
from spio.llm.messages import Reply
from spio.llm_agent import answers
from spio.llm_agent.agent import LLMAgent
from spio.llm_agent.conversation import Conversation
from spio.llm_agent.ideas import Idea, Ideas, code_of_ideas
from spio.llm_agent.planner import Planner
from spio.llm_agent.quoting import quoted
from spio.llm_agent.repair import Draft, Repair
from spio.modules.agent import Context
from spio.runtime.source import declared
from spio.validators.idea_trial import Broken, IdeaTrial, Measured, Result

_DOUBT = 0.25  # standard errors by which an idea may lose alone, and still be stacked
# Every later fit pays for an idea: one that takes all of a fit's seconds must gain this share.
_PRICE = 0.02
_ANOTHER_TURN = 4  # times the seconds of the last one, which must be left


class IdeaAgent(LLMAgent):
    template = "ideas"

    def __init__(
        self, llm: Conversation, repair: Repair, planner: Planner, trial: IdeaTrial
    ) -> None:
        super().__init__("feature_engineering", llm, repair, planner)
        self._trial = trial
        self._results: list[tuple[Idea, Result]] = []  # of all turns
        self._stacks: dict[str, list[Idea]] = {}  # by the code of their plan
        self._left = 0  # plans that this round may still have
        self._began = self._took = 0.0  # its last turn, in seconds of the budget

    def propose(self, context: Context) -> list[Plan]:
        self._left = self._llm.settings.modules.candidates
        return self._turn(context)

    def revise(self, context: Context, outcomes: Sequence[Outcome]) -> list[Plan]:
        self._took = self._llm.budget.spent - self._began
        if plans := super().revise(context, outcomes):
            return plans
        # Against the clock, its next turn comes at once, or the models would be paid for twice.
        return self._turn(context) if self._left > 0 and self._timed else []

    def _turn(self, context: Context) -> list[Plan]:
        self._began = self._llm.budget.spent
        self.prepare(context)
        return super().propose(context)

    def _wanted(self, context: Context) -> bool:
        if not (self._timed and self._turns):
            return True
        gains, spreads = context.evidence.gains, context.evidence.spreads
        won = [p.id for p in context.base.stack if p.source == "llm" and p.id in gains]
        gaining = len(won) >= self._turns and gains[won[-1]] > spreads[won[-1]]
        return gaining and _ANOTHER_TURN * self._took < self._llm.left(context)

    def _values(self, context: Context) -> dict[str, Any]:
        taken = [idea for plan in context.base.stack for idea in self._stacks.get(plan.code, ())]
        return super()._values(context) | {
            "tried": [self._told(idea, result, idea in taken) for idea, result in self._results],
            "rescaled": _rescales(context.base["preprocessing"].code),
            "segments": self._llm.prompter.segments(context.base),
        }

    def _drafts(self, context: Context, reply: Reply, key: str) -> list[Draft] | str:
        if answers.has_plan(reply.text, self._module):  # whole plans are welcome too
            self._left = 0
            return super()._drafts(context, reply, key)
        try:
            ideas = Ideas(code_of_ideas(reply.text))
            if ideas.ideas:
                if (reviewed := self._reviewed(context, ideas)) is None:
                    return []
                ideas = Ideas(reviewed.code)
        except SyntaxError as error:
            return f"SyntaxError: {error.msg}\nline {error.lineno}: {(error.text or '').strip()}"
        if not ideas.ideas:
            return "" if not answers.declines(reply.text) else []
        results = self._measure(context, ideas, key)
        errors = [result.error for result in results if isinstance(result, Broken)]
        if len(errors) == len(results):
            return self._llm.sharing.error_in(errors[0], ideas.code)
        pairs = zip(ideas.ideas, results, strict=True)
        measured = [(idea, result) for idea, result in pairs if isinstance(result, Measured)]
        if not (helpful := _worth_stacking(measured, context.time.written_fit)):
            return []
        self._left -= 1
        return [Draft(self._stack(context, ideas, helpful), f"{key}-plan1", proven=True)]

    def _reviewed(self, context: Context, ideas: Ideas) -> Plan | None:
        written = answers.Written("ideas", "Each public function or class is an idea.", ideas.code)
        return self._repair.plan(
            context, self._module, written, context.base["feature_engineering"]
        )

    def _measure(self, context: Context, ideas: Ideas, key: str) -> list[Result]:
        llm = self._llm
        singles = [self._stack(context, ideas, [idea]) for idea in ideas.ideas]
        seconds = min(context.time.ideas, llm.left(context) / 2)
        results = self._trial.run(singles, seconds, 4 * context.time.written_fit)
        for idea, result in zip(ideas.ideas, results, strict=True):
            gain = result.gain if isinstance(result, Measured) else None
            llm.journal.append(
                "idea",
                key=key,
                name=idea.name,
                rationale=idea.why,
                gain=gain and gain.mean,
                spread=gain and gain.noise,
                error=result.error if isinstance(result, Broken) else None,
            )
            if isinstance(result, Broken):
                result = Broken(llm.sharing.error_in(result.error, ideas.code))
            self._results.append((idea, result))
        return results

    def _stack(self, context: Context, source: Ideas, ideas: list[Idea]) -> Plan:
        why = " ".join(f"{idea.name}: {idea.why or 'no reason given.'}" for idea in ideas)
        name = answers.name_of(ideas[0].name) + f"_and_{len(ideas) - 1}_more" * (len(ideas) > 1)
        plan = Plan(self._module, name, source.plan_code(ideas), why, source="llm")
        self._stacks[plan.code] = ideas
        return replace(
            context.stacked(plan), presumed=True, baseline=not self._llm.settings.modules.candidates
        )

    @staticmethod
    def _told(idea: Idea, result: Result, taken: bool) -> str:
        line = f"`{idea.name}` {quoted(idea.why[:120])}: "
        if isinstance(result, Broken):
            return f"{line}failed with {quoted(result.error[:200])}"
        if result is None:
            return f"{line}not measured, for lack of time"
        gain = f"{result.gain.mean:+.1%} ± {result.gain.noise:.1%}"
        return f"{line}{gain}, {'in the pipeline' if taken else 'left out'}"


def _worth_stacking(measured: list[tuple[Idea, Measured]], fit_seconds: float) -> list[Idea]:
    """The best first, as long as a fit of them all takes at most twice the seconds allowed."""
    left, ideas = 2 * fit_seconds, list[Idea]()
    for idea, result in sorted(measured, key=lambda pair: -pair[1].gain.mean):
        worth = result.gain.mean + _DOUBT * result.gain.noise
        if worth > _PRICE * result.seconds / fit_seconds and (result.seconds < left or not ideas):
            left -= result.seconds
            ideas.append(idea)
    return ideas


def _rescales(code: str) -> bool:
    """Whether a preprocessing plan gives later plans the target on another scale."""
    return "def build_target" in code and declared(code).get("TARGET") != {}
