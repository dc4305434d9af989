"""Libraries that only an extra installs."""

import importlib
from types import ModuleType

from spio.runtime.errors import InputError


def optional_library(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        name = name.replace(".", "-")
        raise InputError(
            f"This needs the package {name} (SPIO's extra '{extra}'). Try: pip install {name}"
        ) from None
