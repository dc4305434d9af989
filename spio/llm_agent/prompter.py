"""Fills the templates of `prompts/` from the task and the evidence."""

import ast
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from spio.core.evidence import Evidence, Failed, Scored
from spio.core.plan import MODULES, Module, Plan, PlanPath
from spio.llm.replies import syntax_tree
from spio.llm_agent.sharing import Sharing, quoted
from spio.modules.agent import Context
from spio.runtime.compatibility import library_versions

_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "lightgbm", "xgboost")
_HISTORY, _IMPORTANT = 24, 15
_LONGEST_CODE = {False: 2500, True: 7000}  # characters, by whether the LLM wrote it


@dataclass(frozen=True)
class Prompt:
    system: str
    text: str
    short: str  # for a model whose context, or a cap, does not take `text`


class Prompter:
    """`score` turns a loss into the metric's own units."""

    def __init__(self, sharing: Sharing, score: Callable[[float], float], weighted: bool) -> None:
        self._sharing, self._score = sharing, score
        self._templates = Environment(
            loader=PackageLoader("spio.llm_agent", "prompts"),
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {"quoted": quoted, "fenced": _fenced}
        self._templates.globals |= {"versions": _versions(), "weighted": weighted}

    def prompt(self, template: str, context: Context, **values: Any) -> Prompt:
        values |= {
            "task": context.task,
            "metric": context.metric,
            "higher_is_better": self._score(0.1) > self._score(0.2),
            "rows": context.profile.rows,
            "fit_seconds": f"{context.time.written_fit:.1f}",
            "sharing": self._sharing,
        }
        text, short = (self._render(template, short=short, **values) for short in (False, True))
        return Prompt(self._render("system"), text, short)

    def steps(
        self, plans: Sequence[Plan], evidence: Evidence, whole: Plan | None = None
    ) -> list[dict[str, Any]]:
        """Each plan's code, and what it gave when it ran. Long code is outlined, but `whole`'s."""
        steps = []
        for at, plan in enumerate(plans):
            chain = plans[: at + 1]
            codes = _codes(chain)
            ran = [s for s in evidence.scored if _codes(s.path.steps.values())[: at + 1] == codes]
            output = [*ran[0].outputs.values(), None, None][at] if ran else None
            code = self._sharing.code(plan)
            if len(code) > _LONGEST_CODE[plan.source == "llm"] and plan != whole:
                code = _outline(code)
            steps.append(
                {
                    "module": plan.module,
                    "name": plan.name,
                    "yours": plan.source == "llm",
                    "whole": plan == whole,
                    "code": code,
                    "output": self._sharing.output(output, chain) if output else [],
                    "score": self.score(ran[0]) if ran and plan.module not in MODULES[:2] else "",
                }
            )
        return steps

    def history(self, evidence: Evidence) -> list[str]:
        """A line for each plan that has been judged, the latest last."""
        lines = {}
        for plan in evidence.plans.values():
            status = evidence.status[plan.id]
            outcomes = [o for o in evidence.outcomes.values() if o.path[plan.module].id == plan.id]
            if status in ("proposed", "skipped"):
                continue
            author = "yours" if plan.source == "llm" else "not yours"
            line = f"{plan.module} `{plan.name}` ({author}): {status}"
            if plan.id in evidence.gains:
                gain = evidence.gains[plan.id]
                line += f", loss {abs(gain):.1%} {'below' if gain > 0 else 'above'} the best then"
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


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}python\n{code.rstrip()}\n{fence}"


def _versions() -> str:
    known = library_versions()
    found = [f"{name} {known[name]}" for name in _LIBRARIES if name in known]
    return ", ".join([f"Python {known['python']}", *found])
