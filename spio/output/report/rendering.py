"""The template engine, and what a page may run."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from spio.output.report import wording
from spio.runtime.phrases import counted

_TEMPLATES = Path(__file__).with_name("templates")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # a template is filled once, and optimising it takes longer than that
    )
    environment.filters |= {
        "figure": wording.figure,
        "counted": counted,
        "percent": wording.percent,
        "spaced": wording.spaced,
        "shown_gain": wording.shown_gain,
        "content_policy": _content_policy,
    }
    environment.tests["known"] = wording.known
    environment.globals["modules"] = wording.MODULE_TITLES
    return environment


def template(name: str) -> Template:
    return _environment().get_template(f"{name}.html.j2")


def load_templates() -> None:
    """Those of one target's report, so that filling it takes little time."""
    for name in ("page", "report", "parts", "results", "plans", "checks", "llm"):
        template(name)


def _content_policy(script: str) -> str:
    """Has the browser run this script alone and fetch nothing, even if escaping had a hole."""
    source = f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
    return f"default-src 'none'; script-src {source}; style-src 'unsafe-inline'; img-src data:"
