"""Plans how the table and the target are prepared."""

from collections.abc import Iterator
from typing import Any

from spio.core.plan import Plan
from spio.core.task import VERY_WIDE
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.template import render

# These thresholds only decide what is worth a race. They were set by hand, and not measured singly.
_WIDE = 150  # columns
_SKEWED = 0.7


class PreprocessingAgent(BuiltinAgent):
    @staticmethod
    def baseline(context: Context) -> Plan:
        name = template = "clean"
        values: dict[str, Any] = {}
        why = "Drops constant columns, and leaves blanks and categories to the models."
        if context.metric == "rmsle":
            name, template, values = "log_target", "power_target", {"POWER": 0.0, "SHIFT": 1.0}
            why = "The metric compares logarithms, so the models learn log(1 + target)."
        elif len(context.task.columns) > VERY_WIDE:
            name = template = "univariate_filter"
            why = "So many columns would take the whole budget, so only the strongest 150 go on."
        return Plan("preprocessing", name, _code(template, values), why, baseline=True)

    def candidates(self, context: Context) -> list[Plan]:
        if context.metric == "rmsle" or not context.base["preprocessing"].baseline:
            return []  # these are alternatives to the baseline; they do not add up
        plans = [
            Plan("preprocessing", name, _code(template, values), why, round=context.round)
            for name, template, values, why in _ideas(context)
        ]
        return [plan for plan in plans if plan.id not in context.evidence.plans]


def _code(template: str, values: dict[str, Any]) -> str:
    return render(f"preprocessing/plans/{template}.py", **values)


def _ideas(context: Context) -> Iterator[tuple[str, str, dict[str, Any], str]]:
    width, target = len(context.task.columns), context.profile.target.stats
    if width > _WIDE:
        for count in (40, 120):
            if count > 40 and not context.can_gamble():
                break
            why = f"The table has {width} columns; a quick model picks the {count} that matter."
            yield f"strongest_{count}", "narrow", {"COUNT": count}, why
    if width > VERY_WIDE and context.time.pace * context.folds > 0.25 * width:
        yield "all_columns", "clean", {}, "There is time to try the columns that were filtered out."
    if target.get("skew", 0) > _SKEWED and target["min"] >= 0:
        why = f"The target is never negative and has a long tail (skew {target['skew']:.1f})"
        room = {"HEADROOM": 3.0} if context.time_column else {}  # for a trend to go on
        if target["skew"] > 1.2 and target["min"] > 0.03 * target["median"]:
            why += "; on a log scale, effects that multiply add up."
            yield "log_target", "power_target", {"POWER": 0.0, **room}, why
        else:
            why += "; its square root is more even."
            yield "root_target", "power_target", {"POWER": 0.5, **room}, why
    gains = context.features
    codes = [
        column.name
        for column in context.profile.of_kind("numeric")
        if column.stats.get("whole") == 1
        and 4 <= column.distinct <= min(60, context.rows / 40)
        and column.stats["max"] - column.stats["min"] > 2 * column.distinct
        and gains.get(column.name, 0) > 0.005
    ]
    if codes and width <= _WIDE and context.can_gamble():
        why = (
            f"{len(codes)} of the columns that the baseline uses hold a few scattered whole "
            "numbers, which may be codes."
        )
        yield "codes_as_labels", "codes", {"COLUMNS": codes}, why
