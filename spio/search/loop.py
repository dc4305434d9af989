"""The method: the modules' agents plan in turn, the harness measures, the optimizer chooses."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from spio.core.evidence import Evidence, Failed
from spio.core.journal import Journal
from spio.core.plan import Module, Plan, module_of
from spio.modules.agent import Agent, Context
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
    studies: Studies
    context: Callable[[], Context]  # the task, the evidence and the time, as they are now
    evidence: Evidence
    race: Race
    scheduler: Scheduler
    finalizer: Finalizer
    journal: Journal

    def run(self) -> SearchResult:
        self._prepare("preprocessing")  # it needs no evidence
        self.race.baseline()
        self.studies.open(self._lasting_plans)
        for round in self.scheduler.rounds(self.evidence, self.race.blend_loss):
            for module in self._turns(round):
                self._prepare(module)
                for agent in self.agents[module]:
                    plans = agent.propose(self.context())
                    self.measure(agent, plans)
            for agent in self.agents.get("preprocessing", ()):
                self.measure(agent, agent.variants(self.context()))
        self.studies.run()
        return self.finalizer.choose(self.rank, self.mend)

    def measure(self, agent: Agent, plans: list[Plan]) -> None:
        """Race an agent's plans, and then whatever it makes of their outcomes."""
        while plans:
            outcomes = self.race.run(plans)
            plans = agent.revise(self.context(), outcomes)

    def mend(self, rejected: Failed) -> None:
        """Give the agents a chance to answer the gate's finding on a chosen path."""
        for agent in self.agents.get(module_of(rejected.step), ()):
            self.measure(agent, agent.revise(self.context(), [rejected]))

    def _prepare(self, module: Module) -> None:
        for agent in self.agents.get(module, ()):
            agent.prepare(self.context())

    def _turns(self, round: int) -> Iterator[Module]:
        """The modules that the scheduler lets act in this round."""
        scheduler, known = self.scheduler, len(self.evidence.plans)
        for module in self.order(round):
            if scheduler.free <= 0:
                return
            if scheduler.too_late_for(module):
                continue
            models = module == "model_selection"
            gaining = any(plan.round == round for plan in self.evidence.base.stack[1:])
            early = models and len(self.evidence.plans) > known
            early = early and scheduler.features_come_first(gaining)
            if early and self._preview("feature_engineering"):
                return
            self.journal.append("stage", round=round, module=module)
            # While a model learns its settings on one core, the others can begin the tuning.
            tuning = self._preview("tuning")[:1] if models else []
            scheduler.expect(
                need for plan in tuning for need in first_fits(self.race.evaluator, plan)
            )
            yield module
            scheduler.stacked(len(self.evidence.base.stack) - 1)
            self.finalizer.forecast()

    def _lasting_plans(self) -> list[Plan]:
        agents = self.agents.get("tuning", ())
        return [plan for agent in agents for plan in agent.studies(self.context())]

    def _preview(self, module: Module) -> list[Plan]:
        agents = self.agents.get(module, ())
        return [plan for agent in agents for plan in agent.preview(self.context())]
