"""An organisation's own rules and validators, from the `checks.*` keys. Each one blocks."""

import ast
import importlib
import math
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import pandas as pd

from spio.core.plan import PlanPath
from spio.core.settings.checks import CheckSettings
from spio.runtime.errors import InputError
from spio.runtime.model import Model
from spio.runtime.source import parsed
from spio.validators.driver import run_probe
from spio.validators.finding import Finding
from spio.validators.probes.custom_rules import measure
from spio.workers.executor import Executor, Stopped

_ALWAYS_ALLOWED = {*sys.stdlib_module_names, "numpy", "pandas"}  # the rows come as these
_IMPORT_NAMES = {"scikit-learn": "sklearn", "xgboost-cpu": "xgboost"}
_ROWS, _SECONDS = 500, 60.0


def check_rules(checks: CheckSettings) -> None:
    """Raises InputError for a rule that could never be applied."""
    if checks.latency_ms is not None and checks.latency_ms <= 0:
        raise InputError(f"checks.latency_ms must be more than 0, not {checks.latency_ms:g}.")
    _own_validators(checks)


def forbidden(checks: CheckSettings, columns: Iterable[str]) -> list[str]:
    """Those of `columns` that no model may use. One list serves many tables, in any case."""
    names = {name.casefold() for name in checks.forbidden_columns}
    return [column for column in columns if column.casefold() in names]


def imports(code: str) -> set[str]:
    """The packages that `code` imports, in whatever branch."""
    try:
        nodes = list(ast.walk(parsed(code)))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    names = []
    for node in nodes:
        match node:
            case ast.Import(names=aliases):
                names += [alias.name for alias in aliases]
            case ast.ImportFrom(module=str(name), level=0):
                names.append(name)
            case ast.Call(
                func=ast.Name(id="__import__" | "import_module")
                | ast.Attribute(attr="import_module"),
                args=[ast.Constant(value=str(name)), *_],
            ):
                names.append(name)
    return {name.partition(".")[0] for name in names}


def disallowed(libraries: Iterable[str], used: Iterable[str]) -> list[str]:
    allowed = {_IMPORT_NAMES.get(name, name.replace("-", "_")) for name in libraries}
    return sorted(set(used) - allowed - _ALWAYS_ALLOWED) if allowed else []


def _own_validators(checks: CheckSettings) -> dict[str, Callable[..., Any]]:
    if checks.validators and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    return {name: _imported(name) for name in checks.validators}


def any_rule(checks: CheckSettings) -> bool:
    return bool(checks.forbidden_columns or checks.libraries) or _needs_running(checks)


def _needs_running(checks: CheckSettings) -> bool:
    return bool(checks.validators) or checks.latency_ms is not None


def column_rule(checks: CheckSettings, used: Iterable[str]) -> list[Finding]:
    if not checks.forbidden_columns:
        return []
    names = ", ".join(map(repr, forbidden(checks, used)))
    problem = names and f"It uses {names}, which checks.forbidden_columns rules out."
    return [_rule("forbidden_columns", problem, "No forbidden column reaches the predictions.")]


def library_rule(checks: CheckSettings, used: Iterable[str]) -> list[Finding]:
    if not checks.libraries:
        return []
    names, allowed = ", ".join(disallowed(checks.libraries, used)), ", ".join(checks.libraries)
    problem = names and f"It uses {names}; checks.libraries allows only {allowed}."
    return [_rule("libraries", problem, "It uses allowed libraries only.")]


def measured_rules(
    checks: CheckSettings, run: Callable[..., Mapping[str, Any] | str]
) -> list[Finding]:
    """`run` has a worker call `measure` with these options, or says why that did not finish."""
    if not _needs_running(checks):
        return []
    measured = run(validators=_own_validators(checks), timed=checks.latency_ms is not None)
    if isinstance(measured, str):
        names = [*(["latency"] if checks.latency_ms is not None else []), *checks.validators]
        return [Finding(name, False, f"Not checked: {measured}", True, None) for name in names]
    findings = []
    if (limit := checks.latency_ms) is not None:
        took = f"A single row takes {measured['latency_ms']:.1f} ms; the limit is {limit:g} ms."
        findings.append(_rule("latency", took if measured["latency_ms"] > limit else None, took))
    for name in checks.validators:
        findings.append(_rule(name, measured["problems"][name], "It found nothing."))
    return findings


def path_findings(
    checks: CheckSettings,
    path: PlanPath,
    model: Callable[[], Model],
    X: pd.DataFrame,
    executor: Executor,
) -> list[tuple[Finding, str | None]]:
    """Each with the step at fault, where one plan is. `model` gives one fit of the path.

    A rule is never skipped for lack of time, since then nothing could be selected.
    """

    def run(**options: Any) -> Mapping[str, Any] | str:
        given = {"predict": partial(model().predict, threads=1), "X": X.iloc[:_ROWS], **options}
        ending = run_probe(executor, measure, given, _SECONDS, path.generated)
        return ending.reason if isinstance(ending, Stopped) else ending.value

    used = {step: imports(plan.code) for step, plan in path.steps.items() if step != "tuning"}
    culprit = next((step for step in used if disallowed(checks.libraries, used[step])), None)
    found = [(each, culprit) for each in library_rule(checks, set().union(*used.values()))]
    found += [(each, None) for each in column_rule(checks, X.columns)]
    if all(finding.passed for finding, _ in found):
        found += [(each, None) for each in measured_rules(checks, run)]
    return found


def latency_ms(model: Model, X: pd.DataFrame, executor: Executor) -> float:
    given = {"predict": partial(model.predict, threads=1), "X": X.iloc[:_ROWS]}
    given |= {"validators": {}, "timed": True}
    ending = run_probe(executor, measure, given, _SECONDS, model.generated)
    return math.inf if isinstance(ending, Stopped) else float(ending.value["latency_ms"])


def _rule(name: str, problem: str | None, otherwise: str) -> Finding:
    if problem:
        return Finding(name, False, problem, True, 0.0, 0.10)
    return Finding(name, True, otherwise, True, 1.0)


def _imported(name: str) -> Callable[..., Any]:
    module, colon, attribute = name.partition(":")
    if not (module and colon and attribute):
        raise InputError(f"checks.validators takes package.module:function, not '{name}'.")
    try:
        function: Callable[..., Any] = getattr(importlib.import_module(module), attribute)
    except Exception as error:  # importing runs the user's code
        raise InputError(f"checks.validators: '{name}' cannot be imported: {error}.") from None
    if not callable(function):
        raise InputError(f"checks.validators: '{name}' is not a function.")
    return function
