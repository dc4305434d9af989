"""The metrics: those that any file of this package lists in its `METRICS`.

The formulas are NumPy rather than scikit-learn's, whose import takes a second of every run and
whose input checks dominate the thousands of calls that choosing an ensemble makes. The tests hold
each one to scikit-learn's value.
"""

from importlib import import_module
from pkgutil import iter_modules

from spio.harness.metrics.custom import custom_metric
from spio.harness.metrics.metric import Metric
from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean

METRICS: dict[str, Metric] = {
    metric.name: metric
    for file in iter_modules(__path__)
    for metric in getattr(import_module(f"{__name__}.{file.name}"), "METRICS", ())
}
_DEFAULTS = {"binary": "roc_auc", "multiclass": "log_loss", "regression": "rmse"}


def get_metric(name: str | None, kind: str) -> Metric:
    name = name or _DEFAULTS[kind]
    if ":" in name:
        return custom_metric(name, kind)
    suitable = ", ".join(known for known, metric in METRICS.items() if kind in metric.kinds)
    if name not in METRICS:
        raise InputError(
            f"There is no metric '{name}'.{did_you_mean(name, METRICS)} A {kind} task takes "
            f"{suitable}, or package.module:function."
        )
    if kind not in METRICS[name].kinds:
        raise InputError(f"metric={name} does not suit a {kind} task. Choose from {suitable}.")
    return METRICS[name]
