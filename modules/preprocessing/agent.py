"""Plans how the table and the target are prepared."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from spio.core.plan import Plan, PlanPath
from spio.core.task import SMALL, VERY_WIDE
from spio.modules.agent import BuiltinAgent, Context
from spio.modules.preprocessing import recodings
from spio.modules.preprocessing.recodings import Recoding
from spio.modules.template import render
from spio.runtime.source import declared

# These thresholds only decide what is worth a race. They were set by hand, and not measured singly.
_WIDE = 150  # columns
_SKEWED = 0.7
_SMOOTH = ("gaussian_process", "mlp", "additive", "discriminant")
_RECODE = declared(render("preprocessing/plans/recode.py")).keys()


class PreprocessingAgent(BuiltinAgent):
    @staticmethod
    def baseline(context: Context) -> Plan:
        name = template = "clean"
        values: dict[str, Any] = {}
        why = "Leaves blanks and categories to the models."
        if context.metric == "rmsle":
            name, template = "log_target", "power_target"
            values = {"TARGET": {"power": 0.0, "shift": 1.0}}
            why = "The metric compares logarithms, so the models learn log(1 + target)."
        elif len(context.task.columns) > VERY_WIDE:
            name = template = "univariate_filter"
            why = "So many columns would take the whole budget, so only the strongest 150 go on."
        code = _code(template, values)
        return Plan("preprocessing", name, code, why, baseline=True, shared=name == "clean")

    def candidates(self, context: Context) -> list[Plan]:
        if context.metric == "rmsle" or not context.base["preprocessing"].baseline:
            return []  # these are alternatives to the baseline; they do not add up
        plans = [
            Plan("preprocessing", name, _code(template, values), why, round=context.round)
            for name, template, values, why in _ideas(context)
        ]
        # They seldom win, so they must cost little. Later, the features would be fitted again too.
        if context.round == 1 and (context.rows < SMALL or context.can_gamble(times=4)):
            plans += _recodings(context, recodings.for_any_model(context))
        return [plan for plan in plans if plan.id not in context.evidence.plans]

    def variants(self, context: Context) -> list[Plan]:
        """Recodings for the best model that is not made of trees."""
        evidence = context.evidence
        smooth = (p for p in evidence.finished if p["model_selection"].name in _SMOOTH)
        judge = next((path for path in smooth if path.builtin), None)
        if judge is None or context.round == 1 or not context.can_gamble(judge):
            return []
        earlier = [plan for plan in evidence.plans_of("preprocessing") if not plan.baseline]
        tried = {plan.name for plan in earlier if plan.judge}
        plans = _recodings(context, recodings.for_smooth_models(context), judge)
        room = self._count - sum(plan.round == context.round for plan in earlier)
        return self._reviewed([plan for plan in plans if plan.name not in tried][: max(0, room)])


def _recodings(
    context: Context, ideas: Iterable[Recoding], judge: PlanPath | None = None
) -> list[Plan]:
    """Each is added to what the path's preprocessing does already, if that is of its kind."""
    present = declared((judge or context.base)["preprocessing"].code)
    if not present.keys() <= _RECODE or len(context.task.columns) > _WIDE:
        return []
    kept = {name: value for name, value in present.items() if value and name != "FEW_ROWS"}
    plans = (
        Plan("preprocessing", name, _code("recode", kept | values), why, round=context.round)
        for name, values, why in ideas
        if not kept.keys() & values.keys()
    )
    return [replace(plan, judge=judge) for plan in plans]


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
        room = {"headroom": 3.0} if context.time_column else {}  # for a trend to go on
        if target["skew"] > 1.2 and target["min"] > 0.03 * target["median"]:
            why += "; on a log scale, effects that multiply add up."
            yield "log_target", "power_target", {"TARGET": {"power": 0.0, **room}}, why
        else:
            why += "; its square root is more even."
            yield "root_target", "power_target", {"TARGET": {"power": 0.5, **room}}, why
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
            f"In {len(codes)} of the columns that the baseline uses, a few scattered whole "
            "numbers may be codes."
        )
        yield "codes_as_labels", "codes", {"COLUMNS": codes}, why
