"""Dotted keys such as `budget.seconds`, and the checked values that they put in a dataclass."""

import dataclasses
import math
import numbers
import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta

from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean

T = TypeVar("T")
Tree = dict[str, Any]

# A key's type holds its limits. The description completes "KEY must be".
Count = Annotated[int, Meta(ge=0, description="a whole number from 0")]
PositiveCount = Annotated[int, Meta(ge=1, description="a whole number from 1")]
Amount = Annotated[float, Meta(ge=0, description="a number from 0")]
PositiveAmount = Annotated[float, Meta(gt=0, description="a number of more than 0")]
Seed = Annotated[int, Meta(ge=0, lt=2**31, description=f"a whole number from 0 to {2**31 - 1}")]

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
}


def locate(cls: type, key: str) -> tuple[list[str], Any]:
    """The steps that lead to a key, and its type. A mapping's own key may hold dots."""
    steps: list[str] = []
    hint: Any = cls
    rest = key.split(".")
    while rest:
        hint = options(hint)[0]
        if get_origin(hint) in (dict, Mapping):
            if not (inner := _hints(get_args(hint)[1])):
                return [*steps, ".".join(rest)], get_args(hint)[1]
            if len(rest) == 1:
                return [*steps, rest[0]], get_args(hint)[1]
            if rest[-1] not in inner:
                close = did_you_mean(rest[-1], inner) or f" A table takes {', '.join(inner)}."
                raise InputError(f"Unknown key '{key}'.{close}")
            return [*steps, ".".join(rest[:-1]), rest[-1]], inner[rest[-1]]
        if rest[0] not in _hints(hint):
            raise _unknown(cls, key)
        steps.append(rest.pop(0))
        hint = _hints(hint)[steps[-1]]
    return steps, hint


def options(hint: Any) -> tuple[Any, ...]:
    """The types that a hint allows, None apart."""
    if get_origin(hint) in (Union, UnionType):
        return tuple(option for option in get_args(hint) if option is not NoneType)
    return (hint,)


def all_keys(cls: Any, prefix: str = "") -> Iterator[str]:
    for name, hint in _hints(cls).items():
        if dataclasses.is_dataclass(options(hint)[0]):
            yield from all_keys(options(hint)[0], f"{prefix}{name}.")
        else:
            yield prefix + name


def put(tree: Tree, steps: list[str], value: Any) -> None:
    for step in steps[:-1]:
        if not isinstance(tree.get(step), dict):
            tree[step] = {}
        tree = tree[step]
    tree[steps[-1]] = value


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> Tree:
    tree = dict(under)
    for name, value in over.items():
        both = isinstance(value, Mapping) and isinstance(tree.get(name), Mapping)
        tree[name] = merged(tree[name], value) if both else value
    return tree


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Tree:
    flat: Tree = {}
    for name, value in tree.items():
        if isinstance(value, Mapping):
            flat |= flattened(value, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


def build(cls: type[T], tree: Mapping[str, Any]) -> T:
    """An instance with its defaults, but for what `tree` sets."""
    checked: Tree = {}
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        factory = field.default_factory
        if factory is field.default is dataclasses.MISSING and field.name not in tree:
            raise InputError(
                f"The key '{field.name}' is needed. Add {field.name}=... to the command."
            )
        if factory is not dataclasses.MISSING:  # it may differ from its own class's defaults
            checked[field.name] = msgspec.to_builtins(factory())
    for key, value in flattened(tree).items():
        steps, hint = locate(cls, key)
        # A column's name or a label may be a number, in Python and in YAML.
        text = key.startswith("data.") and options(hint)[0] in (str, list[str])
        try:
            put(checked, steps, msgspec.convert(_plain(value, hint, text), hint, dec_hook=_path))
        except (ValueError, TypeError, OverflowError, msgspec.ValidationError):
            raise InputError(f"{key} must be {_words(hint)}, not {value!r}.") from None
    return msgspec.convert(checked, cls, dec_hook=_path)


@cache
def _hints(cls: Any) -> dict[str, Any]:
    """The types of a dataclass's keys. Any other type has no keys."""
    if not dataclasses.is_dataclass(cls):
        return {}
    hints = get_type_hints(cls, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def _unknown(cls: type, key: str) -> InputError:
    known = list(all_keys(cls))
    # `target=` for `data.target=` is a likelier slip than any misspelling.
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
    hint = f" Did you mean '{misplaced[0]}'?" if misplaced else did_you_mean(key, known)
    return InputError(f"Unknown key '{key}'.{hint or ' The command lists its keys with --help.'}")


def _plain(value: Any, hint: Any, text: bool) -> Any:
    """NumPy's numbers, paths and a list's only item, as YAML would give them. NaN raises."""
    if get_origin(options(hint)[0]) in (list, tuple) and value is not None:
        items = value if isinstance(value, list | tuple) else [value]
        return [_plain(item, Any, text) for item in items]
    if text and (isinstance(value, numbers.Number) or getattr(value, "ndim", None) == 0):
        return str(value)
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        return math.floor(value) if value == math.floor(value) else float(value)
    return str(os.fspath(value)) if isinstance(value, str | os.PathLike) else value


def _path(kind: type, value: Any) -> Any:
    return kind(value)


def _words(hint: Any) -> str:
    kind, inner = get_origin(hint), get_args(hint)
    if kind in (Union, UnionType):
        return " or ".join(map(_words, options(hint)))
    if kind is Annotated:
        return str(inner[1].description)
    if kind is Literal:
        return " or ".join(map(str, inner))
    if kind in (list, tuple, dict, Mapping):
        return "a list" if kind in (list, tuple) else "a mapping"
    return _WORDS.get(hint) or f"set through its own keys ({', '.join(_hints(hint))})"
