"""Every validator of a pipeline's behaviour. Those of an agent's process are in spio.grace."""

from collections.abc import Callable, Mapping
from pkgutil import resolve_name
from typing import Any

from spio.validators import integrity, rules
from spio.validators.driver import side_by_side
from spio.validators.examination import Examination
from spio.validators.finding import Finding, not_checked
from spio.validators.probes import trials

# Those that need a working pipeline, the slowest first. Each is named as its finding is.
_NAMES = (
    "integrity:leakage",
    "integrity:reproducibility",
    "integrity:train_valid_refit_leakage",
    "integrity:target_leakage_model",
    "integrity:feature_pipeline",
    "integrity:correctness",
    "modelling:model_choice",
    "modelling:model_eval",
    "modelling:baseline_comparison",
    "robustness:missing_values",
    "robustness:correlation",
    "robustness:distribution",
    "robustness:duplicates",
    "modelling:split_quality",
    "modelling:hyperparameters",
    "modelling:efficiency",
    "modelling:feature_importance",
)
VALIDATORS: list[Callable[[Examination], Finding]] = [
    resolve_name(f"spio.validators.{name}") for name in _NAMES
]


def examine(exam: Examination) -> list[Finding]:
    findings = integrity.of_running(exam)
    if fault := exam.main.fault:
        for validator in VALIDATORS:
            unchecked = not_checked(validator.__name__, "it gives no usable predictions.")
            findings.append(validator(exam) if validator.__name__ == fault else unchecked)
        return findings
    _ = exam.control  # before the threads, which would each fit it
    with side_by_side(exam.prober.executor) as pool:
        findings += pool.map(lambda validator: validator(exam), VALIDATORS)
    return findings + _custom_rules(exam)


def _custom_rules(exam: Examination) -> list[Finding]:
    def run(**options: Any) -> Mapping[str, Any] | str:
        X = exam.case.held.iloc[: trials.PROBED_ROWS]
        trial = exam.trial(trials.custom_rules, exam.case.rows, X=X, **options)
        return trial.reason if trial.fault else trial.facts

    checks = exam.prober.checks
    libraries = {name for source in exam.subject.sources for name in rules.imports(source)}
    own = ("examined", "__main__", "spio_plan_")  # where the code under examination is loaded
    libraries |= {name for name in exam.main.facts["packages"] if not name.startswith(own)}
    findings = rules.column_rule(checks, [name for name, used in exam.used.items() if used])
    return findings + rules.library_rule(checks, libraries) + rules.measured_rules(checks, run)
