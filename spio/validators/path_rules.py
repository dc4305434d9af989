"""Applies an organisation's rules to one of SPIO's own paths."""

from collections.abc import Callable

import pandas as pd

from spio.core.plan import Module, PlanPath
from spio.core.settings.checks import CheckSettings
from spio.runtime.model import Model
from spio.validators import rules
from spio.validators.finding import Finding
from spio.workers.executor import Job, Stopped
from spio.workers.local import LocalExecutor

_JOB = "spio.validators.probes.custom_rules:measure_model"
_ROWS, _SECONDS = 500, 60.0


def path_findings(
    checks: CheckSettings,
    path: PlanPath,
    model: Callable[[], Model],
    X: pd.DataFrame,
    workers: LocalExecutor,
) -> list[tuple[Finding, Module | None]]:
    """Each with the module at fault, where one plan is. `model` gives one fit of the path.

    A rule is never skipped for lack of time, since then nothing could be selected.
    """
    used = {plan.module: rules.imports(plan.code) for plan in path.plans[:3]}
    culprit = next((name for name in used if rules.disallowed(checks.libraries, used[name])), None)
    found: list[tuple[Finding, Module | None]] = []
    found += [(each, culprit) for each in rules.library_rule(checks, set().union(*used.values()))]
    found += [(each, None) for each in rules.column_rule(checks, X.columns)]
    if rules.needs_running(checks) and all(finding.passed for finding, _ in found):
        given = {
            "model": model(),
            "X": X.iloc[:_ROWS],
            "validators": rules.own_validators(checks),
            "timed": checks.latency_ms is not None,
        }
        ending = workers.run(Job(_JOB, given, _SECONDS, path.generated))
        measured = ending.reason if isinstance(ending, Stopped) else ending.value
        found += [(each, None) for each in rules.measured_rules(checks, measured)]
    return found
