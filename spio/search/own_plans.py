"""The user's plan files, which compete like any others."""

import ast
import re
from pathlib import Path

from spio.core.plan import MODULES, Module, Plan
from spio.runtime.errors import InputError
from spio.search.lab import Lab


def read_plan(module: Module, file: str) -> str:
    key = f"modules.{module}.plans"
    try:
        code = Path(file).expanduser().read_text(encoding="utf-8-sig")
        ast.parse(code)
    except OSError as error:
        raise InputError(f"{key}: {file} cannot be read ({error.strerror}).") from error
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{key}: {file} is not valid Python: {error}.") from error
    return code


def own_plans(lab: Lab, module: Module) -> list[Plan]:
    """Those that have not been tried yet, each placed under the best path so far."""
    above = lab.leader if module == "tuning" else lab.base
    parent = above.plans[MODULES.index(module) - 1].id if module != MODULES[0] else None
    tried = {plan.code for plan in lab.evidence.plans_of(module) if plan.source == "user"}
    plans = []
    for file in getattr(lab.settings.modules, module).plans:
        if (code := read_plan(module, file)) not in tried:
            name = re.sub(r"[^a-z0-9]+", "_", Path(file).stem.lower()).strip("_") or "own"
            why = ast.get_docstring(ast.parse(code)) or "The user's own plan."
            plans.append(Plan(module, name, code, why, parent, lab.round, source="user"))
    return plans
