"""The export's README and its pull-request description."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from spio.output.report import wording
from spio.output.report.history import plans_tried
from spio.output.report.verdict import comparison
from spio.output.summary import rows_in_words
from spio.runtime.phrases import counted

TEMPLATES = Path(__file__).with_name("template")


def write_note(name: str, summary: Mapping[str, Any], files: Mapping[str, str], **more: Any) -> str:
    """`files` gives the file of each exported plan, by id."""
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
    }
    environment.tests["known"] = wording.known
    tried = plans_tried(summary, [])
    plans: Sequence[Any] = list({file: tried[plan_id] for plan_id, file in files.items()}.items())
    return environment.get_template(f"{name}.j2").render(
        summary=summary,
        metric=wording.metric_title(summary["metric"]),
        verdict=comparison(summary),
        plans=plans,
        **more,
    )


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
