"""Several targets of one table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .io.options import Hints
from .io.reading import RawTable
from .schema import Schema

_WIDEST = 16  # beyond which each target's features would drown in the others'


def common_hints(schemas: Sequence[Schema], kept: Sequence[str] = ()) -> Hints:
    """To read a file once for them all. The `kept` columns stay as written too."""
    every = [schema.hints for schema in schemas]
    names = dict.fromkeys(name for hints in every for name in (*hints.names, *kept))
    text = dict.fromkeys(name for hints in every for name in (*hints.text, *kept))
    return replace(every[0], names=tuple(names), text=tuple(text))


def target_matrix(schemas: Sequence[Schema], raw: RawTable) -> np.ndarray | None:
    """For each row: a quantity in standard units, or 0/1 for each class (one, if there are two).

    Plans make features of it that serve all the targets. A blank is its column's mean.
    None for one target, or for too many.
    """
    widths = [len(schema.classes) if schema.kind == "multiclass" else 1 for schema in schemas]
    if len(schemas) < 2 or sum(widths) > _WIDEST:
        return None
    blocks = []
    for schema, width in zip(schemas, widths, strict=True):
        y, known = schema.target_values(raw, [])
        if schema.classes:
            block = np.eye(len(schema.classes))[y][:, -width:]
        else:
            block = ((y - y[known].mean()) / (y[known].std() or 1.0))[:, None]
        blocks.append(np.where(known[:, None], block, block[known].mean(axis=0)))
    return np.hstack(blocks)
