"""The libraries that an export needs, pinned to the versions that trained its model."""

import ast
import sys
from collections.abc import Iterable, Mapping
from importlib import metadata

from spio.runtime.compatibility import pip_name
from spio.runtime.source import parsed

# Needed whether or not a file imports them: the pickles hold their objects.
_ALWAYS = ("numpy", "pandas", "pyarrow", "scipy", "scikit-learn")
_OF_RELATED_TABLES = {"duckdb", "sqlglot"}
_LAST = ("pytest>=8  # for the tests alone", "# pyspark>=3.5  # for predict_spark alone", "")


def requirements(
    sources: Iterable[str], trained_with: Mapping[str, str], related: bool = False
) -> tuple[str, list[str]]:
    """requirements.txt, and the imports that no installed library accounts for."""
    owners = metadata.packages_distributions()
    versions = {pip_name(name): version for name, version in trained_with.items()}
    wanted, unknown = set(_ALWAYS), []
    unused = {"pyspark", *(() if related else _OF_RELATED_TABLES)}
    for module in sorted({name for source in sources for name in imported(source)} - unused):
        if module in owners and module != "spio":
            names = set(map(pip_name, owners[module]))
            wanted |= names & versions.keys() or names
        else:
            unknown.append(module)
    lines = [f"# The model was trained under Python {trained_with['python']}."]
    for name in sorted(wanted):
        if version := versions.get(name) or _installed(name):
            lines.append(f"{name}=={version}")
    return "\n".join([*lines, *_LAST]), unknown


def imported(source: str) -> set[str]:
    """Top-level modules outside the standard library.

    >>> sorted(imported("import os, scipy.stats\\nfrom . import a\\nfrom sklearn.svm import SVC"))
    ['scipy', 'sklearn']
    """
    names = []
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            names.append(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
