"""One feature's SQL, read and checked.

It is a SELECT of one value from one related table. It can name no other table, subquery or file, so
it sees only the rows that `statements.py` gives it. What it may use computes the same in DuckDB and
in Spark.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NoReturn

import sqlglot
from sqlglot import exp

from ..errors import PlanError
from ..phrases import did_you_mean
from .links import Links

AGE, RANK = "row_age", "row_rank"

# sqlglot 25 lacks these two.
_PAIR = {"this": True, "expression": True}
_Median: Any = getattr(exp, "Median", None) or type("Median", (exp.AggFunc,), {})
_RegrSlope: Any = getattr(exp, "RegrSlope", None) or type(
    "RegrSlope", (exp.AggFunc,), {"arg_types": _PAIR}
)

_AGGREGATES = (
    *(exp.Count, exp.CountIf, exp.Sum, exp.Avg, exp.Min, exp.Max, _Median, _RegrSlope),
    *(exp.Stddev, exp.StddevSamp, exp.StddevPop),
)
_TESTS = (
    *(exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Is, exp.In, exp.Between, exp.Like),
    *(exp.And, exp.Or, exp.Not),
)
_OTHERS = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.Neg, exp.Pow, exp.Abs, exp.Exp, exp.Ln),
    *(exp.Sqrt, exp.Floor, exp.Ceil, exp.Greatest, exp.Least, exp.Coalesce, exp.Nullif),
    *(exp.Lower, exp.Upper, exp.Length, exp.Case, exp.If, exp.Paren, exp.Literal, exp.Null),
    *(exp.Boolean, exp.Column, exp.Identifier, exp.Star, exp.Distinct, exp.Filter, exp.Where),
)


@dataclass(frozen=True)
class Feature:
    """Its SQL names columns as `t0_c3`. Treat the trees as read-only."""

    table: int
    value: Any  # with no FILTER left in it
    rows: Any  # the condition, or None
    columns: frozenset[str]
    horizon: float  # the greatest age that the condition lets through


@lru_cache(maxsize=4096)
def read_feature(sql: str, links: Links) -> Feature:
    """Raises PlanError."""
    try:
        return _read(sql, links)
    except PlanError:
        raise
    except Exception as error:  # the parser lets many malformed trees through
        why = str(error).partition("\n")[0]
        raise PlanError(
            "feature_engineering", f"The SQL cannot be read: {why}\nIn: {sql}"
        ) from None


def _read(sql: str, links: Links) -> Feature:
    def refuse(why: str) -> NoReturn:
        raise PlanError("feature_engineering", f"{why}\nIn: {sql}")

    trees: list[Any] = [tree for tree in sqlglot.parse(sql, dialect="duckdb") if tree]
    tree = trees[0]
    source = tree.find(exp.From)
    clauses = {name.rstrip("_") for name, part in tree.args.items() if part}
    simple = isinstance(tree, exp.Select) and clauses <= {"expressions", "from", "where"}
    if not (
        simple
        and len(trees) == len(tree.expressions) == 1
        and source
        and type(source.this) is exp.Table
    ):
        refuse("A feature is SELECT one value FROM one related table, with at most a WHERE.")
    names = [link.name for link in links.tables]
    if (name := source.this.name) not in names:
        refuse(f"There is no related table {name!r}.{did_you_mean(name, names)}")
    table, columns = names.index(name), set[str]()
    chain = {names[at]: at for at in reversed(links.chain(table))}
    chain |= {source.this.alias: table} if source.this.alias else {}

    def portable(node: Any) -> Any:
        if type(node) is exp.Column:
            if not (found := _column(node, links, chain)):
                known = [c.name for at in chain.values() for c in links.tables[at].columns]
                refuse(f"There is no column {node.name!r} to use.{did_you_mean(node.name, known)}")
            columns.add(found)
            return exp.column(found)
        if type(node) is exp.Cast and (_is_test(node.this) or node.to.is_type("double", "float")):
            return _double(portable(node.this))
        node = _as_in_later_releases(node)
        if type(node) not in (*_AGGREGATES, *_TESTS, *_OTHERS):
            refuse(f"A feature cannot use {node.sql('duckdb')[:60]}.")
        exp.replace_children(node, portable)
        return _as_in_both(node)

    value, where = portable(tree.expressions[0].unalias()), tree.args.get("where")
    horizon = _horizon(where.this) if where else float("inf")
    rows = portable(where.this) if where else None
    if not value.find(exp.AggFunc) and all(links.tables[at].lookup for at in chain.values()):
        value = exp.Max(this=value)  # of its one row
    if not value.find(exp.AggFunc) or any(
        not column.find_ancestor(exp.AggFunc) for column in value.find_all(exp.Column)
    ):
        refuse(f"{name!r} has many rows for a main row, so its columns need an aggregate.")
    return Feature(table, value, rows, frozenset(columns), horizon)


def _column(node: Any, links: Links, chain: dict[str, int]) -> str | None:
    """In quotes, `row_age` and `row_rank` are the user's columns of those names."""
    timed = any(links.tables[at].time for at in chain.values())
    if timed and node.name in (AGE, RANK) and not node.this.args.get("quoted"):
        return str(node.name)
    tables = [at for name, at in chain.items() if node.table in ("", name)]
    named = [
        (c.name, f"t{at}_c{n}") for at in tables for n, c in enumerate(links.tables[at].columns)
    ]
    alike = (found for name, found in named if name.casefold() == node.name.casefold())
    return next((found for name, found in named if name == node.name), next(alike, None))


def _as_in_later_releases(node: Any) -> Any:
    if type(node) is exp.PercentileCont and node.expression and node.expression.sql() == "0.5":
        return _Median(this=node.this)
    if type(node) is exp.Anonymous and node.name.upper() == "REGR_SLOPE":
        return _RegrSlope(**dict(zip(_PAIR, node.expressions, strict=True)))
    return node


def _as_in_both(node: Any) -> Any:
    """The engines differ over decimals, division by zero, logarithms and sums of tests."""
    match node:
        case exp.Literal() if not node.is_string:
            return _double(node)
        case exp.Literal() if "${" in node.name:  # Spark would put a variable there
            pieces = node.name.replace("${", "$\0{").split("\0")
            return exp.Anonymous(this="CONCAT", expressions=[*map(exp.Literal.string, pieces)])
        case exp.Div() | exp.Mod():
            node.set("expression", exp.Nullif(this=node.expression, expression=_double(0)))
        case exp.Ln() | exp.Sqrt():
            test = exp.GT if isinstance(node, exp.Ln) else exp.GTE
            node.set("this", _when(test(this=node.this.copy(), expression=_double(0)), node.this))
        case exp.CountIf():
            return exp.Count(this=_when(node.this, _double(1)))
        case exp.Filter():
            inner = next(node.this.iter_expressions())
            if isinstance(inner, exp.Distinct):
                inner = inner.expressions[0]
            counted = _double(1) if isinstance(inner, exp.Star) else inner.copy()
            inner.replace(_when(node.expression.this, counted))
            return node.this
        case exp.Sum() | exp.Avg() | exp.Min() | exp.Max() if _is_test(node.this):
            node.set("this", _double(node.this))
    return node


def _is_test(node: Any) -> bool:
    return node is not None and type(node.unnest()) in _TESTS


def _double(value: Any) -> Any:
    return exp.Cast(this=exp.convert(value), to=exp.DataType.build("double"))


def _when(test: Any, value: Any) -> Any:
    return exp.Case(ifs=[exp.If(this=test, true=value)])


def _horizon(condition: Any) -> float:
    if isinstance(condition := condition.unnest(), exp.And):
        return min(_horizon(condition.left), _horizon(condition.right))
    bounded = isinstance(condition, exp.LT | exp.LTE) and condition.left.sql() == AGE
    return float(condition.right.sql()) if bounded and condition.right.is_number else float("inf")
