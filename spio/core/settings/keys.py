"""Dotted keys such as `budget.seconds`, and the checked values that they put in a dataclass."""

import dataclasses
import math
import numbers
import os
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean

T = TypeVar("T")
Tree = dict[str, Any]

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    list: "a list",
    tuple: "a list",
    dict: "a mapping",
}


def locate(cls: type, key: str) -> tuple[list[str], Any]:
    """The steps that lead to a key, and its type. A mapping's own key may hold dots."""
    steps: list[str] = []
    hint: Any = cls
    rest = key.split(".")
    while rest:
        hint = options(hint)[0]
        if get_origin(hint) in (dict, Mapping):
            return [*steps, ".".join(rest)], get_args(hint)[1]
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
    instance: T = _instance(cls, cls, tree, "")
    return instance


@cache
def _hints(cls: Any) -> dict[str, Any]:
    """The types of a dataclass's keys. Any other type has no keys."""
    if not dataclasses.is_dataclass(cls):
        return {}
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def _unknown(cls: type, key: str) -> InputError:
    known = list(all_keys(cls))
    # `target=` for `data.target=` is a likelier slip than any misspelling.
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
    hint = f" Did you mean '{misplaced[0]}'?" if misplaced else did_you_mean(key, known)
    return InputError(f"Unknown key '{key}'.{hint or ' The command lists its keys with --help.'}")


def _instance(root: type, cls: Any, tree: Mapping[str, Any], prefix: str) -> Any:
    hints = _hints(cls)
    for name in tree:
        if name not in hints:
            raise _unknown(root, f"{prefix}{name}")
    values = {}
    for field in dataclasses.fields(cls):
        factory, key = field.default_factory, prefix + field.name
        if field.name in tree:
            value = tree[field.name]
            default: Any = None if factory is dataclasses.MISSING else factory()
            if dataclasses.is_dataclass(type(default)) and isinstance(value, Mapping):
                value = merged(dataclasses.asdict(default), value)
            values[field.name] = _value(root, hints[field.name], value, key)
        elif field.init and field.default is factory is dataclasses.MISSING:
            raise InputError(f"The key '{key}' is needed. Add {key}=... to the command.")
    return cls(**values)


def _value(root: type, hint: Any, value: Any, key: str) -> Any:
    if hint is Any or (value is None and NoneType in get_args(hint)):
        return value
    for option in options(hint):
        kind, inner = get_origin(option) or option, get_args(option)
        if dataclasses.is_dataclass(kind) and isinstance(value, Mapping):
            return _instance(root, kind, value, f"{key}.")
        if kind in (dict, Mapping) and isinstance(value, Mapping):
            return {str(k): _value(root, inner[1], v, f"{key}.{k}") for k, v in value.items()}
        if kind in (list, tuple) and not isinstance(value, Mapping | NoneType):
            items = value if isinstance(value, list | tuple) else [value]
            return kind(_value(root, inner[0], item, key) for item in items)
        if kind is Literal and value in inner:
            return value
        if kind in (str, Path) and isinstance(value, str | os.PathLike):
            return kind(os.fspath(value))
        if kind is bool and isinstance(value, bool):
            return value
        if _is_number(value) and (kind is float or (kind is int and value == math.floor(value))):
            return kind(value)
    raise InputError(f"{key} must be {' or '.join(map(_words, options(hint)))}, not {value!r}.")


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _words(hint: Any) -> str:
    if get_origin(hint) is Literal:
        return "one of " + ", ".join(map(str, get_args(hint)))
    if _hints(hint):
        return f"set through its own keys ({', '.join(_hints(hint))})"
    return _WORDS.get(get_origin(hint) or hint, str(hint))
