"""Turns a command's `key=value` arguments into a settings dataclass, by way of Hydra."""

import re
import time
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from types import NoneType
from typing import Any, TypeVar, cast, get_args, get_origin

from spio.core.settings import Settings
from spio.core.settings.files import GROUPS, group_file, read_config
from spio.core.settings.keys import Tree, build, locate, merged, options, put
from spio.core.settings.limits import check_settings
from spio.runtime.errors import InputError

T = TypeVar("T")

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"\s*({QUOTED}|[^,]*?)\s*(?:,|\Z)", re.DOTALL)


@dataclass
class _FitArguments(Settings):
    """With the keys that say where the other settings come from."""

    config: str | None = None
    dataset: str | None = None


def parse(overrides: list[str], cls: type[T]) -> T:
    """Fill `cls` from overrides. Of two for one key, the later wins."""
    return build(cls, _tree(overrides, cls))


def fit_settings(overrides: list[str]) -> Settings:
    """The overrides, over a `config` file or an earlier run's settings, over a `dataset` card."""
    tree = _tree(overrides, _FitArguments)
    file, card = tree.pop("config", None), tree.pop("dataset", None)
    stored = Path(tree.get("out") or "", "config.yaml").expanduser()
    if file is not None:
        # A run's own config.yaml names its folder, which a new run must not inherit.
        tree = merged(read_config(Path(file).expanduser()) | {"out": None, "resume": False}, tree)
    elif tree.get("resume") is True and tree.get("out") and stored.is_file():
        tree = merged(read_config(stored), tree)
    elif tree.get("start") and card is None:
        tree = merged(_inherited(tree), tree)
    settings = build(Settings, tree)
    check_settings(settings)
    if card is not None:
        from spio.data.sources import apply_card

        settings = apply_card(card, settings)
    return settings


def _inherited(tree: Tree) -> Tree:
    """The earlier run's table and how it was read, as far as this run is about the same."""
    earlier, given = (
        read_config(Path(tree["start"], "config.yaml").expanduser()),
        tree.get("data", {}),
    )
    data = earlier.get("data", {}) | ({"test": None} if given.get("path") else {})
    if any(given.get(key) not in (None, data.get(key)) for key in ("target", "targets")):
        return {"data": {"path": data.get("path")}}
    return {key: earlier[key] for key in ("metric", "seed") if key in earlier} | {"data": data}


def _tree(overrides: list[str], cls: type) -> Tree:
    """What the overrides set.

    Hydra composes the groups and reads numbers and mappings. Text goes around it: its grammar
    refuses or alters ordinary paths and column names, such as `a (1).csv`, `1e3` and `???`.
    """
    groups: list[str] = []
    values: list[str] = []
    literal: Tree = {}
    for key, text in pairs(overrides).items():
        steps, hint = locate(cls, key)
        kinds = options(hint)
        if key == "preset" and (GROUPS / key).is_dir() and text not in ("", "null"):
            groups.insert(0, f"+preset={group_file(key, text).stem}")
        elif is_dataclass(kinds[0]) and (GROUPS / steps[-1]).is_dir():
            groups.append(f"+{steps[-1]}@{key}={group_file(steps[-1], text).stem}")
        elif NoneType in get_args(hint) and text in ("", "null") and key != "data.target":
            put(literal, steps, None)
        elif kinds in [(str,), (Path,)]:
            put(literal, steps, _unquoted(text))
        elif get_origin(kinds[0]) in (list, tuple) and get_args(kinds[0])[0] is str:
            put(literal, steps, _items(text))
        elif kinds == (bool,):
            put(literal, steps, {"true": True, "false": False}.get(text.lower(), text))
        else:
            values.append(f"++{key}={text}")
    return merged(_compose([*groups, *values]) if groups or values else {}, literal)


def pairs(overrides: list[str]) -> dict[str, str]:
    """Text by key. Of two for one key, the later wins."""
    found: dict[str, str] = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if key.startswith("-"):
            name = key.lstrip("-") or "key"
            raise InputError(f"Arguments take no dashes: write {name}={text or 'VALUE'}.")
        if not equals or not key:
            raise InputError(
                f"Expected key=value, not '{override}'. Put a value that has spaces in quotes."
            )
        if (key := key.lstrip("+")) in ("hydra.run.dir", "hydra.sweep.dir"):
            key, text = "out", re.sub(r"\$\{now:(.*?)\}", lambda now: time.strftime(now[1]), text)
            if "${" in text:
                raise InputError(f"In {override}, only ${{now:FORMAT}} can be filled in.")
        found.pop(key, None)
        found[key] = text
    return found


def _unquoted(text: str) -> str:
    """Takes off Hydra's quotes, for those who are used to adding them."""
    if re.fullmatch(QUOTED, text, re.DOTALL):
        return text[1:-1].replace("\\" + text[0], text[0])
    return text


def _items(text: str) -> list[str]:
    """`[a,b]` or `a,b`; an item with a comma goes in quotes."""
    if text.startswith("[") and text.endswith("]"):
        text = text[1:-1]
    return [_unquoted(item) for item in _ITEM.findall(text) if item]


def _compose(overrides: list[str]) -> Tree:
    from hydra import compose, initialize_config_dir
    from hydra.errors import HydraException, OverrideParseException
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    try:
        with initialize_config_dir(str(GROUPS), version_base="1.3"):
            tree: Any = OmegaConf.to_container(compose(overrides=overrides), resolve=True)
    except OverrideParseException as error:
        raise InputError(f"Cannot read the value in '{error.override.lstrip('+')}'.") from None
    except (HydraException, OmegaConfBaseException) as error:
        several = re.search(r"Ambiguous value for argument '\+*(.*)'", str(error))
        if several:
            raise InputError(
                f"'{several[1]}' has several values. Write a list as [a,b], a decimal with a "
                "point, or add -m for a sweep."
            ) from None
        raise InputError(str(error).splitlines()[0]) from None
    return cast(Tree, tree)
