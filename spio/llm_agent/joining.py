"""Joins an LLM's features to the built-in ones, so that the search need not choose between them."""

import ast
import re

from spio.core.plan import Plan
from spio.core.source import bound_name
from spio.llm.replies import syntax_tree

_JOIN = '''
class JoinedFeatures(TransformerMixin, BaseEstimator):
    """The first transformer's columns, and those that the second adds or recodes."""

    def __init__(self, first, second):
        self.first = first
        self.second = second

    def fit(self, X, y=None):
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X, y=None):
        first = self.first.fit_transform(X.copy(), y)
        second = pd.DataFrame(self.second.fit_transform(X.copy(), y)).reset_index(drop=True)
        given = X.reset_index(drop=True)
        self.names_ = {
            name: f"{name} (llm)" if name in first.columns else str(name)
            for name in second.columns
            if name not in given.columns or not second[name].equals(given[name])
        }
        return self._joined(first, second)

    def transform(self, X):
        second = pd.DataFrame(self.second.transform(X.copy()))
        return self._joined(self.first.transform(X.copy()), second)

    def _joined(self, first, second):
        added = second[list(self.names_)].rename(columns=self.names_).set_axis(first.index)
        return pd.concat([first, added], axis=1)


def build(task):
    return JoinedFeatures(build_builtin(task), build_written(task))
'''
_IMPORTS = "import pandas as pd\nfrom sklearn.base import BaseEstimator, TransformerMixin\n"


def joined(builtin: Plan, written: Plan) -> Plan | None:
    """One file that does both. None if the two give one imported name different meanings."""
    ours, theirs = _names(builtin.code + _IMPORTS), _names(written.code)
    code = builtin.code
    for name in sorted(ours.keys() & theirs.keys()):
        if ours[name] is None:
            code = re.sub(rf"(?<![.'\"`])\b{name}\b(?!['\"])", f"{name}_builtin", code)
        elif ours[name] != theirs[name]:
            return None
    parts = [
        written.code.rstrip(),
        "build_written = build",
        _IMPORTS + code.rstrip(),
        _JOIN.lstrip(),
    ]
    return Plan(
        "feature_engineering",
        f"{written.name}_and_builtin",
        "\n\n\n".join(parts),
        f"The best built-in features, together with these: {written.rationale}",
        written.parent,
        max(builtin.round, written.round),
        source="llm",
    )


def _names(code: str) -> dict[str, str | None]:
    """Top-level names: what each import stands for, and None for a definition."""
    names: dict[str, str | None] = {}
    for node in syntax_tree(code).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = getattr(node, "module", "")
            names |= {alias.asname or alias.name: f"{origin}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] = None
        elif name := bound_name(node):
            names[name] = None
    return names
