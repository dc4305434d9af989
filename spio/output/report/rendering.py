"""The template engine, and the scripts that a page carries."""

import base64
import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from spio.output.report import wording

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
        "counted": wording.counted,
        "percent": wording.percent,
        "spaced": wording.spaced,
    }
    environment.tests["known"] = wording.known
    environment.globals["modules"] = wording.MODULE_TITLES
    return environment


def template(name: str) -> Template:
    return _environment().get_template(f"{name}.html.j2")


def scripts() -> list[str]:
    """Plotly's own bundle, read as a file because importing Plotly is slow, and then ours."""
    plotly = find_spec("plotly")
    if plotly is None or plotly.origin is None:
        raise ModuleNotFoundError("The report needs plotly: pip install plotly")
    bundle = Path(plotly.origin).with_name("package_data") / "plotly.min.js"
    return [file.read_text(encoding="utf-8") for file in (bundle, _TEMPLATES / "report.js")]


def content_policy(allowed: list[str]) -> str:
    """Has the browser run these scripts alone and fetch nothing, even if escaping had a hole."""
    digests = (base64.b64encode(hashlib.sha256(s.encode()).digest()).decode() for s in allowed)
    sources = " ".join(f"'sha256-{digest}'" for digest in digests)
    return f"default-src 'none'; script-src {sources}; style-src 'unsafe-inline'; img-src data:"
