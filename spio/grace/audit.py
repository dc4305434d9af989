"""Runs the validators on anyone's pipeline."""

import json
import os
import tokenize
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from spio.core.settings.checks import CheckSettings
from spio.core.settings.data import DataSettings
from spio.core.settings.keys import PositiveAmount, PositiveCount, Seed
from spio.grace.table import read_rows
from spio.harness.metrics import get_metric
from spio.runtime.atomic import write_atomically
from spio.runtime.errors import InputError
from spio.runtime.splits import make_splits
from spio.validators import rules, suite
from spio.validators.case import Case
from spio.validators.driver import sample
from spio.validators.examination import CodeProber, Examination
from spio.validators.probes.subjects import Script
from spio.validators.reward import reward
from spio.workers import confine
from spio.workers.local import LocalExecutor

FORMAT = 1
_MOST_ROWS, _LEAST_ROWS = 40_000, 20


@dataclass
class AuditBudget:
    seconds: PositiveAmount = 300.0  # for each probe
    memory_gb: PositiveAmount | None = None


@dataclass
class AuditSettings:
    script: str | None = None
    data: DataSettings = field(default_factory=DataSettings)
    metric: str | None = None
    checks: CheckSettings = field(default_factory=CheckSettings)
    budget: AuditBudget = field(default_factory=AuditBudget)
    confine: bool = False
    jobs: PositiveCount | None = None
    seed: Seed = 0
    out: str | None = None
    config: str | None = None


def audit(settings: AuditSettings) -> dict[str, Any]:
    """The report, which also goes into `out` as JSON."""
    out = _destination(settings)
    _check(settings)
    script, case = _script(settings), _case(settings)
    with LocalExecutor(settings.jobs, settings.budget.memory_gb) as executor:
        checks, seconds = settings.checks, settings.budget.seconds
        prober = CodeProber(case, executor, checks, seconds, settings.confine)
        exam = Examination(prober, script)
        findings = suite.examine(exam)
    worked = exam.main.fault is None
    result = reward(findings, exam.skill, ran=worked, model=bool(exam.models), planned=False)
    report = {
        "format": FORMAT,
        "passed": not any(finding.blocks for finding in findings),
        "score": round(result.total, 4) if worked else 0.0,
        "critical_errors": list(result.critical_errors),
        "metric": case.metric.name,
        "held_out_score": exam.score,
        "rows": {"training": len(case.y), "held_out": len(case.held_y)},
        "validators": [finding.to_json() for finding in findings],
    }
    if out is not None:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(out, json.dumps(report, indent=2) + "\n")
    return report


def _destination(settings: AuditSettings) -> Path | None:
    if settings.out is None:
        return None
    out = Path(settings.out).expanduser()
    if out.is_dir():
        raise InputError(f"out={settings.out} is a folder. Name a file, such as audit.json.")
    inputs = filter(None, (settings.script, settings.data.path, settings.config))
    if out.resolve() in (Path(name).expanduser().resolve() for name in inputs):
        raise InputError(f"out={settings.out} would overwrite an input. Name another file.")
    return out


def _check(settings: AuditSettings) -> None:
    data = settings.data
    needed = {
        "script=FILE": settings.script,
        "data.path=FILE": data.path,
        "data.target=COLUMN": data.target,
    }
    if missing := [key for key, value in needed.items() if value is None]:
        raise InputError(f"An audit needs {' and '.join(missing)}.")
    for key in ("test", "holdout", "weight"):
        if getattr(data, key):
            raise InputError(f"data.{key} has no meaning in an audit. Leave it out.")
    if settings.confine and (obstacle := confine.obstacle()):
        raise InputError(f"confine=true cannot be honoured: {obstacle}.")
    rules.check_rules(settings.checks)


def _script(settings: AuditSettings) -> Script:
    file = Path(str(settings.script)).expanduser().absolute()
    try:
        with tokenize.open(file) as stream:
            code = stream.read()
    except OSError as error:
        raise InputError(f"Cannot read the script {settings.script}: {error.strerror}.") from None
    except (SyntaxError, ValueError):
        raise InputError(f"The script {settings.script} is not a Python source file.") from None
    return Script(code) if settings.confine else Script(code, str(file), os.getcwd())


def _case(settings: AuditSettings) -> Case:
    rows = read_rows(settings.data, settings.seed)
    if len(rows.y) < _LEAST_ROWS:
        raise InputError(
            f"An audit needs {_LEAST_ROWS} labelled rows, and there are {len(rows.y)}."
        )
    kept = sample(rows.y, _MOST_ROWS, settings.seed)
    if rows.times is not None:
        kept = kept[np.argsort(rows.times[kept], kind="stable")]
    groups, times = (None if part is None else part[kept] for part in (rows.groups, rows.times))
    splits = make_splits(rows.y[kept], 4 if times is None else 2, settings.seed, groups, times)
    if not splits:
        raise InputError("No rows can be held out: data.group or data.time has a single value.")
    train, held = (kept[part] for part in splits[0])
    held = np.random.default_rng(settings.seed).permutation(held)
    # Not log loss, under which a sound classifier that gives hard labels loses to a constant.
    metric = get_metric(settings.metric or ("roc_auc" if rows.classes else None), rows.kind)
    return rows.case(train, held, metric, settings.data.keep)
