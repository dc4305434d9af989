"""Settings that did well together on other tables, in the order of trying."""

from pathlib import Path
from typing import Any

from spio.core.settings.files import read_config
from spio.modules.model_selection.families import space_of

_PORTFOLIO = read_config(Path(__file__).with_suffix(".yaml"))


def starts_of(family: str, rows: int) -> list[dict[str, Any]]:
    """Cut down to what a table of this size can fill."""
    highs = {name: span["high"] for name, span in space_of(family, rows).items() if "high" in span}
    return [
        {name: min(value, highs[name]) if name in highs else value for name, value in start.items()}
        for start in _PORTFOLIO.get(family, [])
    ]
