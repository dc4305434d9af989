"""The export's README and its pull-request description."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from spio.output.report import wording
from spio.output.report.history import Tried, plans_tried
from spio.output.report.verdict import comparison
from spio.output.summary import rows_in_words
from spio.runtime.phrases import counted

TEMPLATES = Path(__file__).with_name("template")


@dataclass(frozen=True)
class Part:
    """One target's share of an export."""

    summary: Mapping[str, Any]
    folder: Path  # within the export
    files: Mapping[str, str]  # of each plan, by id

    @property
    def plans(self) -> list[tuple[str, Tried]]:
        tried = plans_tried(self.summary, [])
        return list(
            {(self.folder / f).as_posix(): tried[plan] for plan, f in self.files.items()}.items()
        )


def write_note(name: str, summary: Mapping[str, Any], parts: Sequence[Part], **more: Any) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "text": text,
        "code": code,
        "figure": wording.figure,
        "counted": counted,
        "rows_in_words": rows_in_words,
        "percent": wording.percent,
        "metric_title": wording.metric_title,
        "verdict": comparison,
    }
    environment.tests["known"] = wording.known
    return environment.get_template(f"{name}.j2").render(summary=summary, parts=parts, **more)


def text(words: object) -> str:
    r"""One line that Markdown shows as it is. A word joiner keeps `@name` from paging anyone.

    >>> print(text("![x](y) <b>\n| 1"))
    !\[x\](y) \<b\> \| 1
    """
    escaped = re.sub(r"[\\`*_\[\]<>|#&~$]", r"\\\g<0>", one_line(words))
    return escaped.replace("@", "@\u2060")


def code(words: object) -> str:
    """A code span, fenced by more backticks than it holds."""
    line = one_line(words)
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}" if len(fence) > 1 else f"`{line}`"


def one_line(words: object) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in str(words)).split())
