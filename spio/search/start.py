"""`start=DIR`: what an earlier run hands on to a new one."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from spio.core.journal import Event, Journal, read_events
from spio.core.plan import Plan, PlanPath
from spio.runtime.errors import InputError
from spio.runtime.storage import check_format


@dataclass(frozen=True)
class Start:
    chosen: tuple[Plan, ...] = ()  # the tuning plans of its members, with their ancestors
    trials: tuple[Event, ...] = ()
    fingerprint: str = ""  # of its table
    members: tuple[tuple[PlanPath, float], ...] = ()  # with the settings that tuning gave them
    stacked: bool = False
    plans: dict[str, Plan] = field(default_factory=dict)  # all that were proposed, by id

    @classmethod
    def read(cls, folder: str | None) -> Self:
        if folder is None:
            return cls()
        file = Path(folder, "journal.jsonl").expanduser()
        events = read_events(file) if file.is_file() else []
        plans: dict[str, Plan] = {}
        members, fingerprint, stacked, params = [], "", False, {}
        for event in events:
            match event["event"]:
                case "start":
                    check_format(file, event["format"])
                    fingerprint = event["fingerprint"]
                case "plan":
                    keys: tuple[str, ...] = (
                        "module",
                        "name",
                        "code",
                        "rationale",
                        "baseline",
                        "source",
                    )
                    keys += "selects", "shared"
                    facts = {key: event[key] for key in keys if key in event}
                    plans[event["id"]] = Plan(**facts, parent=plans.get(event["parent"]))
                case "fold":
                    params[event["path"]] = event["params"]
                case "stacking":
                    stacked = event["kept"]
                case "chosen":
                    members = event["members"]
        if not members:
            raise InputError(f"start={folder} holds no run with a model. Give a run's folder.")
        chosen = tuple(plans[member["plans"]["tuning"]] for member in members)
        paths = tuple(
            (PlanPath(last.lineage, params[member["path"]]), member["weight"])
            for last, member in zip(chosen, members, strict=True)
        )
        trials = tuple(event for event in events if event["event"] == "trial")
        return cls(chosen, trials, fingerprint, paths, stacked, plans)

    @property
    def generated(self) -> bool:
        return any(plan.source == "llm" for last in self.chosen for plan in last.lineage[:-1])

    def hand_on(self, journal: Journal) -> None:
        """Copy its trials into a new run's journal, from which they reach the studies."""
        same = any(event.get("fingerprint") == self.fingerprint for event in journal.events)
        for trial in self.trials if not journal.earlier else ():
            facts = {key: trial[key] for key in ("family", "point", "loss")}
            journal.append("trial", **facts, same_table=same and trial["same_table"])
