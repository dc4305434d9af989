"""Fills the templates of `prompts/` from the task and the evidence."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from spio.core.evidence import Evidence, Failed, Scored
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.core.settings.data import DataSettings
from spio.harness.evaluator import Evaluator
from spio.harness.folds import same_kind
from spio.harness.segments import worst_segments
from spio.llm.messages import tokens_in
from spio.llm.replies import syntax_tree
from spio.llm_agent.ideas import is_stack
from spio.llm_agent.quoting import fenced, percent, quoted
from spio.llm_agent.sharing import Sharing
from spio.modules.agent import Context
from spio.runtime.compatibility import library_versions

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "lightgbm", "xgboost")
_HISTORY, _IMPORTANT, _SEGMENTS, _SEGMENT_COLUMNS = 24, 20, 6, 100
_LONGEST_CODE = {False: 2500, True: 7000}  # characters, by whether the LLM wrote it
_LONGEST_PROMPT = 8000  # tokens


@dataclass(frozen=True)
class Prompt:
    system: str
    text: str
    fixed: int  # so many of its first characters are the same in every prompt of the run
    short: str  # for a model whose context, or a cap, does not take `text`


class Prompter:
    def __init__(self, sharing: Sharing, evaluator: Evaluator, data: DataSettings) -> None:
        self._sharing, self._evaluator = sharing, evaluator
        self._score = evaluator.trainer.metric.from_loss
        self._templates = Environment(
            loader=PackageLoader("spio.llm_agent", "prompts"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {"quoted": quoted, "fenced": fenced}
        self._templates.globals |= {
            "versions": _versions(),
            "weighted": evaluator.trainer.table.weights is not None,
            "table": sharing.table,
            "time": data.time,
            "group": data.group,
            "higher_is_better": evaluator.trainer.metric.higher_is_better,
        }

    def prompt(self, template: str, context: Context, **values: Any) -> Prompt:
        values |= {
            "task": context.task,
            "metric": context.metric,
            "rows": context.profile.rows,
            "fit_rows": context.rows,
            "fit_seconds": f"{context.time.written_fit:.1f}",
        }
        fixed, short_fixed, rest, short_rest = (
            self._render(name, short=short, **values)
            for name in ("fixed", template)
            for short in (False, True)
        )
        if tokens_in(fixed + rest) > _LONGEST_PROMPT:
            rest = short_rest
        short = f"{short_fixed}\n\n{short_rest}"
        return Prompt(self._render("system"), f"{fixed}\n\n{rest}", len(fixed), short)

    def steps(
        self, plans: Sequence[Plan], evidence: Evidence, whole: Plan | None = None
    ) -> list[dict[str, Any]]:
        """Each plan's code, and what it gave when it ran. Long code is outlined, but `whole`'s.

        Of built-in steps and of stacked ideas, the reasons and the columns say more than the code.
        """
        steps = []
        for at, plan in enumerate(plans):
            chain = plans[: at + 1]
            codes = _codes(chain)
            ran = [s for s in evidence.scored if _codes(s.path.steps.values())[: at + 1] == codes]
            output = [*ran[0].outputs.values(), None, None][at] if ran else None
            code = self._sharing.code(plan)
            if plan != whole:
                if (plan.source == "builtin" and plan.module in MODULES[:2]) or is_stack(code):
                    code = ""
                elif len(code) > _LONGEST_CODE[plan.source == "llm"]:
                    code = _outline(code)
            following = plans[at + 1].module if plans[at + 1 :] else None
            shown = output if following != plan.module else None
            steps.append(
                {
                    "module": plan.module,
                    "name": plan.name,
                    "yours": plan.source == "llm",
                    "whole": plan == whole,
                    "code": code,
                    "why": "" if code else self._sharing.rationale(plan)[:1500],
                    "output": self._sharing.output(shown, chain) if shown else [],
                    "score": self.score(ran[0]) if ran and plan.module not in MODULES[:2] else "",
                }
            )
        return steps

    def segments(self, path: PlanPath) -> list[str]:
        """A line for each of the parts of the table in which this path errs most."""
        evaluator = self._evaluator
        if (scored := evaluator.evidence.score_of(path)) is None:
            return []
        folds = same_kind(scored.losses)
        scorer, predictions = evaluator.scorer(folds), evaluator.oof(path, folds)
        X = evaluator.trainer.table.X.iloc[scorer.positions, :_SEGMENT_COLUMNS]
        lines = []
        for segment in worst_segments(X, scorer, predictions)[:_SEGMENTS]:
            line = f"{quoted(segment.column)} {self._sharing.table.part(segment.part)}: "
            line += f"{percent(segment.share)} of the rows, {segment.loss:.1f} times the mean loss"
            if segment.bias is not None and self._sharing.level != "schema":
                line += f", predicted {segment.bias:+.2g} on average from the truth"
            lines.append(line)
        return lines

    def history(self, evidence: Evidence) -> list[str]:
        """A line for each plan that has been judged, the latest last."""
        lines = {}
        for plan in evidence.plans.values():
            status = evidence.status[plan.id]
            outcomes = [o for o in evidence.outcomes.values() if o.path[plan.module].id == plan.id]
            if status in ("proposed", "skipped") or (plan.baseline and plan.source == "builtin"):
                continue
            author = "yours" if plan.source == "llm" else "not yours"
            line = f"{plan.module} `{plan.name}` ({author}): {status}"
            if plan.id in evidence.gains:
                line += f", {evidence.gains[plan.id]:+.1%} ± {evidence.spreads[plan.id]:.1%}"
            failures = [outcome for outcome in outcomes if isinstance(outcome, Failed)]
            if status == "failed" and failures:
                error = self._sharing.error(failures[-1].reason, failures[-1].path.plans)
                line += f" with {quoted(error[:200])}"
            if why := self._sharing.rationale(plan):
                line += f". Its idea: {quoted(why[:240])}"
            lines[plan.module, plan.name, plan.source] = line
        return list(lines.values())[-_HISTORY:]

    def standing(self, path: PlanPath, evidence: Evidence) -> Mapping[str, Any] | None:
        """The path to beat: its score, and the features that its model leant on."""
        if (outcome := evidence.score_of(path)) is None:
            return None
        top = sorted(outcome.importance.items(), key=lambda item: -item[1])[:_IMPORTANT]
        names = self._sharing.names([name for name, _ in top], outcome.path.prefix)
        shares = [f"{quoted(n)} {share:.0%}" for n, (_, share) in zip(names, top, strict=True)]
        return {
            "label": outcome.path.label,
            "params": dict(outcome.path.params),
            "score": self.score(outcome),
            "important": shares,
        }

    def described(self, path: PlanPath, evidence: Evidence) -> Mapping[str, Any]:
        outcome = evidence.score_of(path)
        return {
            "plans": [(p.module, p.name, self._sharing.rationale(p)[:240]) for p in path.plans],
            "params": dict(path.params),
            "score": self.score(outcome) if outcome else "",
            "seconds": f"{outcome.seconds:.1f}" if outcome else "",
        }

    def score(self, outcome: Scored) -> str:
        folds = len(outcome.losses)
        return f"{self._score(outcome.loss):.5g} on {folds} fold{'s' * (folds > 1)}"

    def _render(self, template: str, **values: Any) -> str:
        return self._templates.get_template(f"{template}.md").render(values).strip()


def _codes(plans: Iterable[Plan]) -> list[tuple[Module, str]]:
    return [(plan.module, plan.code) for plan in plans]


def _outline(code: str) -> str:
    """Without imports, and without the bodies of any functions but `build`."""
    try:
        tree = syntax_tree(code)
    except SyntaxError:
        return code
    tree.body = [node for node in tree.body if not isinstance(node, ast.Import | ast.ImportFrom)]
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            node.body = [
                part for part in node.body if getattr(part, "name", "__init__") == "__init__"
            ]
            node.body = node.body or [ast.Expr(ast.Constant(...))]
    for part in ast.walk(tree):
        if isinstance(part, ast.FunctionDef) and not part.name.startswith("build"):
            part.body = [*part.body[: bool(ast.get_docstring(part))], ast.Expr(ast.Constant(...))]
    return (
        "# An outline: imports and most methods and function bodies are left out.\n"
        + ast.unparse(tree)
    )


def _versions() -> str:
    known = library_versions()
    found = [f"{name} {known[name]}" for name in _LIBRARIES if name in known]
    return ", ".join([f"Python {known['python']}", *found])
