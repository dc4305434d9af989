"""Lays the plans out in four columns, with lines along every path that was measured."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from spio.core.plan import MODULES
from spio.output.report.history import Tried, distinct

NODE_WIDTH, _PITCH = 20.5, 26.5  # percentages of the picture's width


@dataclass(frozen=True)
class Node:
    plan: Tried
    left: float  # a percentage
    row: float


@dataclass(frozen=True)
class Edge:
    curve: str  # an SVG path, in percentages across and rows down
    weight: float  # of the members that take it; 0 for mere descent


@dataclass(frozen=True)
class Tree:
    nodes: list[Node]
    edges: list[Edge]
    rows: int
    lefts: list[float]  # of the columns


def plan_tree(plans: Mapping[str, Tried], paths: Iterable[tuple[float, list[Tried]]]) -> Tree:
    """Each path is its weight in the model, or 0, and its plans."""
    shown = distinct(plans)
    parents = {p.id: plans[p.parent].id for p in shown if p.parent and p.parent in plans}
    weights = {(parent, child): 0.0 for child, parent in parents.items()}
    for weight, route in paths:
        for step in pairwise(plan.id for plan in route):
            weights[step] = weights.get(step, 0.0) + weight
    columns = [[plan for plan in shown if plan.module == module] for module in MODULES]
    rows = max(map(len, columns))
    nodes: dict[str, Node] = {}

    def row_above(plan: Tried) -> float:
        """Of its nearest ancestor in the columns that are laid out already."""
        parent = parents.get(plan.id)
        if parent is None:
            return -1
        return nodes[parent].row if parent in nodes else row_above(plans[parent])

    for at, column in enumerate(columns):
        # Children follow their parents' order, so that few lines cross.
        column.sort(key=row_above)
        for place, plan in enumerate(column):
            nodes[plan.id] = Node(plan, at * _PITCH, place + (rows - len(column)) / 2)
    edges = [
        Edge(_curve(nodes[start], nodes[end]), weight)
        for (start, end), weight in sorted(weights.items(), key=lambda item: item[1])
    ]
    return Tree(list(nodes.values()), edges, rows, [at * _PITCH for at in range(len(MODULES))])


def _curve(start: Node, end: Node) -> str:
    x0, y0, x1, y1 = start.left + NODE_WIDTH, start.row + 0.5, end.left, end.row + 0.5
    middle = (x0 + x1) / 2
    if start.left == end.left:  # a stacked plan hangs from the one under it, on the left
        x0, middle = x1, x1 - 3
    return f"M{x0:g} {y0:g}C{middle:g} {y0:g} {middle:g} {y1:g} {x1:g} {y1:g}"
