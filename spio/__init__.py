"""AutoML for tables: agents plan pipelines, a harness measures them, and you keep the code."""

import os
from typing import TYPE_CHECKING, Any

from spio.core import __version__ as __version__

if TYPE_CHECKING:
    from spio.api.estimators import SPIOClassifier, SPIORegressor, load
    from spio.runtime.errors import InputError

__all__ = ["InputError", "SPIOClassifier", "SPIORegressor", "load"]

# In a checkout without symbolic links, `spio/modules` and its like are small files.
if not os.path.isdir(os.path.join(__path__[0], "modules")):
    __path__.append(os.path.dirname(__path__[0]))


def __getattr__(name: str) -> Any:
    """Exports load on first use, so that workers and `--help` do not pay for them."""
    if name not in __all__:
        raise AttributeError(f"module 'spio' has no attribute {name!r}")
    from importlib import import_module

    home = "spio.runtime.errors" if name == "InputError" else "spio.api.estimators"
    return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
