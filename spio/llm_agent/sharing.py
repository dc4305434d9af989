"""Everything that a prompt says about the table passes through here, which keeps `llm.share`."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from spio.core.plan import Plan
from spio.core.profile import Profile
from spio.core.task import Table, Task
from spio.llm_agent.description import Description
from spio.llm_agent.masking import Mask
from spio.llm_agent.quoting import quoted, shortened

_MADE_COLUMNS, _ERROR_LENGTH = 60, 1500


class Sharing:
    def __init__(self, level: str, task: Task, table: Table, profile: Profile) -> None:
        self.level, self._task = level, task
        self.table = Description(level, task, table, profile)
        self._mask = None if level == "rows" else Mask(task, table, self.table.shown)

    def code(self, plan: Plan) -> str:
        if self._mask is None or plan.source == "llm":
            return plan.code
        return (self._mask.constants if plan.source == "builtin" else self._mask.code)(plan.code)

    def rationale(self, plan: Plan) -> str:
        """A built-in planner's reasons quote statistics of the table."""
        if plan.source == "llm" or self._mask is None:
            return plan.rationale
        if self.level == "schema":
            return ""
        return plan.rationale if plan.source == "builtin" else self._mask.error(plan.rationale, "")

    def error(self, reason: str, plans: Sequence[Plan]) -> str:
        return self.error_in(reason, self._code_of(plans))

    def error_in(self, reason: str, code: str) -> str:
        """Of `code` that the LLM has seen."""
        return shortened(self._mask.error(reason, code) if self._mask else reason, _ERROR_LENGTH)

    def printed(self, text: str) -> str:
        """A plan can print anything, so only those who share rows share this."""
        return text[-_ERROR_LENGTH:].strip() if self.level == "rows" else ""

    def names(self, names: Sequence[str], plans: Sequence[Plan]) -> list[str]:
        code = self._code_of(plans)
        shown = [self._mask.name(name, code) if self._mask else name for name in names]
        return [name if name in self._task.columns else shortened(name, 100) for name in shown]

    def output(self, columns: Mapping[str, Mapping[str, Any]], plans: Sequence[Plan]) -> list[str]:
        """What a step gave, as a difference from the table."""
        lines = [f"{len(columns)} columns in all"]
        if gone := [name for name in self._task.columns if name not in columns]:
            lines.append(f"table columns that it leaves out: {_listed(gone)}")
        kinds: dict[tuple[str, str], list[str]] = {}
        for name, facts in columns.items():
            dtype = str(facts["dtype"])
            dtype = dtype if re.fullmatch(r"[\w\[\]]{1,16}", dtype) else "object"
            blanks = "with blanks" if facts["missing"] else "no blanks"
            origin = "table columns" if name in self._task.columns else "new columns"
            kinds.setdefault((origin, f"{dtype}, {blanks}"), []).append(name)
        for (origin, kind), names in sorted(kinds.items(), reverse=True):
            if origin == "table columns" and len(names) > 12:
                lines.append(f"{origin} ({kind}): {len(names)} of them")
            else:
                shown = self.names(names[: 10 * _MADE_COLUMNS], plans)
                lines.append(f"{origin} ({kind}): {_listed(shown)}")
        return lines

    def _code_of(self, plans: Sequence[Plan]) -> str:
        return "\n".join(map(self.code, plans))


def _listed(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return quoted(distinct[:_MADE_COLUMNS]) + (" and more" if distinct[_MADE_COLUMNS:] else "")
