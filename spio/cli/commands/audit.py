"""`spio audit`."""

import textwrap
from typing import Any

from spio.output.terminal import number, plain

HELP = """
usage: spio audit script=FILE data.path=FILE data.target=COLUMN [out=FILE.json] [KEY=VALUE ...]

Runs a pipeline in many ways and judges what it does. The exit status is 1 on leakage,
irreproducible fits, predictions that depend on the batch, invalid output, no gain over a
constant, or a broken rule of yours.

  script=FILE               defines build(), which returns an unfitted scikit-learn-style
                            estimator that takes the raw feature frame
  data.path=FILE            the table
  data.target=COLUMN        the column to predict
  data.task=KIND            binary, multiclass or regression (inferred)
  data.drop=[A,B]           columns that the pipeline is not given
  data.keep=[A,B]           columns that may predict the target perfectly
  data.group=, data.time=   columns that splits must respect, the pipeline's own too
  metric=NAME               roc_auc for classes and rmse for a quantity, unless set
  out=FILE.json             also write the findings there
  budget.seconds=300        for each probe; budget.memory_gb caps memory
  confine=false             true denies the script files, the network and new processes
  jobs=N, seed=0

Your own rules
  checks.forbidden_columns=[A,B]
  checks.libraries=[sklearn,lightgbm]
  checks.latency_ms=N
  checks.validators=[package.module:function]
  config=FILE               a YAML file whose `checks` section holds them

The script runs with your rights unless confine=true. docs/validators.md has the details.
"""


def run(overrides: list[str]) -> int:
    from spio.workers.local import warm_up

    warm_up()

    from spio.cli.config import parse
    from spio.core.settings.files import with_policy
    from spio.grace.audit import AuditSettings, audit

    settings = parse(overrides, AuditSettings)
    settings.checks = with_policy(settings.checks, settings.config)
    report = audit(settings)
    print(_text(report))
    return 0 if report["passed"] else 1


def _text(report: dict[str, Any]) -> str:
    findings = report["validators"]
    failures = [each for each in findings if not each["passed"]]
    # When nothing ran, one cause explains every probe that was not checked.
    if report["held_out_score"] is None:
        failures = [each for each in failures if each["checked"]] or failures
    lines = []
    for finding in sorted(failures, key=lambda each: not each["critical"]):
        lines.append(f"{'FAIL' if finding['critical'] else 'note'}  {plain(finding['name'])}")
        for text in finding["evidence"].splitlines():
            lines.append(
                textwrap.fill(plain(text), 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
            )
    if sound := [plain(each["name"]) for each in findings if each["passed"] and each["checked"]]:
        lines.append(
            textwrap.fill(", ".join(sound), 100, initial_indent="ok    ", subsequent_indent=" " * 6)
        )
    ending = "passed" if report["passed"] else "failed"
    lines.append(
        f"\nThe audit {ending}. Score {report['score']:.2f} of 1; "
        f"{plain(report['metric'])} {number(report['held_out_score'])} on "
        f"{report['rows']['held_out']:,} held-out rows."
    )
    return "\n".join(lines)
