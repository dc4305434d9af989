"""Every validator of a pipeline's behaviour. Those of an agent's process are in spio.grace."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from spio.validators import integrity, modelling, robustness, rules
from spio.validators.examination import Examination
from spio.validators.finding import Finding, not_checked
from spio.validators.probes.trials import PROBED_ROWS

# Those that need a working pipeline, the slowest first. Each is named as its finding is.
VALIDATORS: tuple[Callable[[Examination], Finding], ...] = (
    integrity.leakage,
    integrity.reproducibility,
    integrity.train_valid_refit_leakage,
    integrity.target_leakage_model,
    integrity.feature_pipeline,
    integrity.correctness,
    modelling.model_choice,
    modelling.model_eval,
    modelling.baseline_comparison,
    robustness.missing_values,
    robustness.correlation,
    robustness.distribution,
    robustness.duplicates,
    modelling.split_quality,
    modelling.hyperparameters,
    modelling.efficiency,
    modelling.feature_importance,
)


def examine(exam: Examination) -> list[Finding]:
    findings = integrity.of_running(exam)
    if fault := exam.main.fault:
        for validator in VALIDATORS:
            unchecked = not_checked(validator.__name__, "it gives no usable predictions.")
            findings.append(validator(exam) if validator.__name__ == fault else unchecked)
        return findings
    _ = exam.control  # before the threads, which would each fit it
    pool = ThreadPoolExecutor(exam.examiner.workers.jobs)
    try:
        findings += pool.map(lambda validator: validator(exam), VALIDATORS)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return findings + house_rules(exam)


def house_rules(exam: Examination) -> list[Finding]:
    checks = exam.examiner.checks
    libraries = {name for source in exam.subject.sources for name in rules.imports(source)}
    own = ("examined", "__main__", "spio_plan_")  # where the code under examination is loaded
    libraries |= {name for name in exam.main.facts["packages"] if not name.startswith(own)}
    findings = rules.column_rule(checks, [name for name, used in exam.used.items() if used])
    findings += rules.library_rule(checks, libraries)
    if rules.needs_running(checks):
        trial = exam.trial(
            "custom_rules",
            exam.case.rows,
            held=exam.case.held.iloc[:PROBED_ROWS],
            validators=rules.own_validators(checks),
            timed=checks.latency_ms is not None,
        )
        findings += rules.measured_rules(checks, trial.reason if trial.fault else trial.facts)
    return findings
