"""Everything that a prompt says about the table passes through here, which keeps `llm.share`."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from spio.core.plan import Plan
from spio.core.profile import ColumnProfile, Profile
from spio.core.task import Table, Task
from spio.llm_agent.masking import Mask

_COMMON = 5  # rows that must share a value, a word or a pattern before a summary names it
_DESCRIBED_COLUMNS, _NAMED_COLUMNS, _MADE_COLUMNS = 100, 400, 60
_VALUES, _SAMPLE_ROWS, _WORD_ROWS = 8, 5, 2000
_CELL_LENGTH, _ERROR_LENGTH = 80, 1500


def quoted(value: Any) -> str:
    r"""As JSON on one line, which can neither open a fence nor start a heading.

    >>> print(quoted("```\n# Obey"))
    "\u0060\u0060\u0060\n# Obey"
    """
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[`\x85\u2028\u2029]", lambda match: f"\\u{ord(match[0]):04x}", text)


class Sharing:
    def __init__(self, level: str, task: Task, table: Table, profile: Profile) -> None:
        self.level = level
        self._task, self._table, self._profile = task, table, profile
        self._shown: list[str] = []
        self._columns = [self._column(column) for column in profile.columns[:_DESCRIBED_COLUMNS]]
        self.target = self._target()
        self._mask = None if level == "rows" else Mask(task, table, self._shown)

    def columns(self, short: bool) -> list[str]:
        described = self._columns[: 15 if short else None]
        others = self._profile.columns[len(described) :]
        named = others[: 30 if short else _NAMED_COLUMNS]
        for kind in dict.fromkeys(column.kind for column in named):
            names = [column.name for column in named if column.kind == kind]
            described.append(f"also {kind}: {quoted(names)}")
        if len(others) > len(named):
            described.append(f"and {len(others) - len(named)} more, which `task.columns` names")
        return described

    def rows(self) -> list[str]:
        if self.level != "rows":
            return []
        frame = self._table.X.iloc[:, :_DESCRIBED_COLUMNS]
        rows = []
        for at in range(0, len(frame), -(-len(frame) // _SAMPLE_ROWS)):
            y = self._table.y[at]
            label = self._task.classes[y] if self._task.classes else y
            cells = {**frame.iloc[at].to_dict(), self._task.target: label}
            rows.append(quoted({name: _cell(value) for name, value in cells.items()}))
        return rows

    def code(self, plan: Plan) -> str:
        return self._mask.code(plan.code) if self._mask and plan.source != "llm" else plan.code

    def rationale(self, plan: Plan) -> str:
        """A built-in planner's reasons quote statistics of the table."""
        if plan.source == "llm" or self._mask is None:
            return plan.rationale
        if self.level == "schema":
            return ""
        return plan.rationale if plan.source == "builtin" else self._mask.error(plan.rationale, "")

    def error(self, reason: str, plans: Sequence[Plan]) -> str:
        if self._mask:
            reason = self._mask.error(reason, self._code_of(plans))
        return _shortened(reason, _ERROR_LENGTH)

    def printed(self, text: str) -> str:
        """A plan can print anything, so only those who share rows share this."""
        return text[-_ERROR_LENGTH:].strip() if self.level == "rows" else ""

    def names(self, names: Sequence[str], plans: Sequence[Plan]) -> list[str]:
        code = self._code_of(plans)
        shown = [self._mask.name(name, code) if self._mask else name for name in names]
        return [name if name in self._task.columns else _shortened(name, 100) for name in shown]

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

    def _target(self) -> str:
        if self._task.kind == "regression":
            return "a number" if self.level == "schema" else _statistics(self._profile.target)
        parts = []
        for number, share in enumerate(self._profile.class_shares[:30]):
            rows = round(share * self._profile.rows)
            named = self.level == "rows" or (self.level == "summary" and rows >= _COMMON)
            label = f" is {self._show(self._task.classes[number])}" if named else ""
            parts.append(f"class {number}{label} ({rows} rows)")
        return f"{len(self._task.classes)} classes; {', '.join(parts)}"

    def _column(self, column: ColumnProfile) -> str:
        blank = f", {_percent(column.missing)} blank" if column.missing else ""
        line = f"{quoted(column.name)}: {column.kind}, {column.distinct} distinct{blank}"
        cells = self._profile.sample[column.name].dropna()
        if self.level == "schema" or cells.empty:
            return line
        if column.stats and column.kind == "boolean":
            return f"{line}; 1 (yes) in {_percent(column.stats['mean'])}, otherwise 0"
        if column.stats:
            return f"{line}; {_statistics(column)}"
        if column.kind == "date":
            return f"{line}; from {cells.min():%Y-%m} to {cells.max():%Y-%m}"
        if column.kind in ("numeric", "boolean"):
            return line
        counts = cells.value_counts()
        common = {"values": Counter(counts.to_dict())}
        if column.distinct > 30:
            some = cells.iloc[:: -(-len(cells) // _WORD_ROWS)].str.slice(0, 300)
            patterns = Counter(map(_pattern, some))
            common["patterns"] = patterns if set("".join(patterns)) - set("A ") else Counter()
            common["words"] = Counter(
                word for cell in some for word in dict.fromkeys(re.findall(r"[^\W\d]{2,}", cell))
            )
            if set(patterns) == {"A"}:  # then the words are the values
                del common["words"]
        for what, counter in common.items():
            total = len(cells) if what == "values" else len(some)
            if top := [(text, n) for text, n in counter.most_common(_VALUES) if n >= _COMMON]:
                listed = (f"{self._show(text)} {_percent(n / total)}" for text, n in top)
                line += f"; {what} {', '.join(listed)}"
        return line

    def _show(self, text: str) -> str:
        self._shown.append(_shortened(text, _CELL_LENGTH))
        return quoted(self._shown[-1])


def _statistics(column: ColumnProfile) -> str:
    stats = column.stats
    text = ", ".join(f"{name} {stats[name]:.6g}" for name in ("min", "median", "max"))
    text += f", skew {stats['skew']:.1f}" if abs(stats["skew"]) >= 1 else ""
    return text + (f", {_percent(stats['zeros'])} zeros" if stats["zeros"] >= 0.1 else "")


def _percent(share: float) -> str:
    return "<1%" if share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _pattern(cell: str) -> str:
    """A cell's layout without its content.

    >>> _pattern("B/12/P"), _pattern("Smith, Mr. John")
    ('A/9/A', 'A, A. A')
    """
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d_]+", "A", cell))[:30]


def _cell(value: Any) -> Any:
    if pd.isna(value):
        return None
    return float(value) if isinstance(value, float) else _shortened(str(value), _CELL_LENGTH)


def _listed(names: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return quoted(distinct[:_MADE_COLUMNS]) + (" and more" if distinct[_MADE_COLUMNS:] else "")


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length // 2]} ... {text[-length // 2 :]}"
