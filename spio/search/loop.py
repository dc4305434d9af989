"""The method: the modules' agents plan in turn, the harness measures, the optimizer chooses."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from spio.core.evidence import Evidence, Failed
from spio.core.journal import Journal
from spio.core.plan import Module, Plan, module_of
from spio.modules.agent import Agent, Context
from spio.search import monotone
from spio.search.attribution import Attribution
from spio.search.finalize import Finalizer, Ranker
from spio.search.race import Race
from spio.search.result import SearchResult
from spio.search.scheduler import Scheduler
from spio.search.studies import Studies
from spio.search.tune import first_fits


@dataclass(frozen=True)
class Loop:
    agents: Mapping[Module, Sequence[Agent]]  # of the modules that are enabled
    order: Callable[[int], Iterable[Module]]  # of a round's turns
    rank: Ranker | None  # for finalists that measuring cannot tell apart
    attribution: Attribution | None  # if there is an LLM
    studies: Studies
    context: Callable[[], Context]  # the task, the evidence and the time, as they are now
    evidence: Evidence
    race: Race
    scheduler: Scheduler
    finalizer: Finalizer
    journal: Journal

    def run(self) -> SearchResult:
        self._prepare(self.agents.get("preprocessing", ()))  # they need no evidence
        self.race.baseline()
        self.studies.open(self._lasting_plans)
        for round in self.scheduler.rounds(self.evidence, self.race.blend_loss):
            for agents in self._turns(round):
                self._prepare(agents)
                for agent in agents:
                    with self.scheduler.awaiting(self._awaited(but=agent)):
                        self.measure(agent, agent.propose(self.context()))
            for agent in self.agents.get("preprocessing", ()):
                self.measure(agent, agent.variants(self.context()))
        self.studies.run()
        if self.attribution:
            self.attribution.measure()
        result = self.finalizer.choose(self.rank, self.mend)
        if self.attribution:
            self.attribution.report(result.paths, result.score)
        return result

    def measure(self, agent: Agent, plans: list[Plan]) -> None:
        """Race an agent's plans, and then whatever it makes of their outcomes."""
        while plans := monotone.allowed(plans, self.race, self.journal):
            outcomes = self.race.run(plans)
            plans = agent.revise(self.context(), outcomes)

    def mend(self, rejected: Failed) -> None:
        """Give the agents a chance to answer the gate's finding on a chosen path."""
        for agent in self.agents.get(module_of(rejected.step), ()):
            self.measure(agent, agent.revise(self.context(), [rejected]))

    def _prepare(self, agents: Iterable[Agent]) -> None:
        for agent in agents:
            agent.prepare(self.context())

    def _awaited(self, but: Agent) -> list[Module]:
        """The modules for which other agents' plans are yet to arrive."""
        return [
            module
            for module, agents in self.agents.items()
            if any(agent is not but and agent.awaited(self.context()) for agent in agents)
        ]

    def _turns(self, round: int) -> Iterator[Sequence[Agent]]:
        """The agents of each module that the scheduler lets act in this round."""
        scheduler, known = self.scheduler, len(self.evidence.plans)
        for module in self.order(round):
            if scheduler.free <= 0:
                return
            if scheduler.too_late_for(module):
                continue
            agents, late = self.agents[module], self._late()
            if module == "model_selection":
                gaining = any(plan.round == round for plan in self.evidence.base.stack[1:])
                early = len(self.evidence.plans) > known and scheduler.features_come_first(gaining)
                if early and self._preview("feature_engineering"):
                    return
                if late:
                    yield from self._turn(round, "feature_engineering", late)
            yield from self._turn(round, module, [agent for agent in agents if agent not in late])

    def _turn(self, round: int, module: Module, agents: list[Agent]) -> Iterator[Sequence[Agent]]:
        self.journal.append("stage", round=round, module=module)
        # While a model learns its settings on one core, the others can begin the tuning.
        tuning = self._preview("tuning")[:1] if module == "model_selection" else []
        evaluator = self.race.evaluator
        self.scheduler.expect(need for plan in tuning for need in first_fits(evaluator, plan))
        yield agents
        self.scheduler.keep_for(self.evidence.base, self.evidence.finished)
        self.finalizer.forecast()

    def _late(self) -> list[Agent]:
        """An LLM's features come just before the models, when it can be told what ours gained."""
        if not (self.scheduler.orders_turns and "model_selection" in self.agents):
            return []
        agents = self.agents.get("feature_engineering", ())
        return [agent for agent in agents if agent.awaited(self.context())]

    def _lasting_plans(self) -> list[Plan]:
        agents = self.agents.get("tuning", ())
        return [plan for agent in agents for plan in agent.studies(self.context())]

    def _preview(self, module: Module) -> list[Plan]:
        agents = self.agents.get(module, ())
        return [plan for agent in agents for plan in agent.preview(self.context())]
