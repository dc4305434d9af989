"""Settings as YAML: a run's config.yaml, and the groups in conf/."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

import spio.conf
from spio.core.settings import Settings
from spio.core.settings.checks import CheckSettings
from spio.core.settings.keys import Tree, build, locate, merged, put
from spio.core.settings.limits import one_of
from spio.runtime.errors import InputError

GROUPS = Path(spio.conf.__path__[0])


def group_file(group: str, choice: str) -> Path:
    one_of(group, choice, sorted(file.stem for file in (GROUPS / group).glob("*.yaml")))
    return GROUPS / group / f"{choice}.yaml"


def settings_from(values: Mapping[str, Any]) -> Settings:
    """The command line's keys with Python values. Of two for one key, the later wins.

    >>> settings_from({"optimizer": "s", "budget.seconds": 5}).optimizer.name
    's'
    """
    groups: Tree = {}
    tree: Tree = {}
    for key, value in values.items():
        steps, _ = locate(Settings, key)
        if isinstance(value, str) and (GROUPS / key).is_dir():
            group = read_config(group_file(key, value))
            groups = merged(groups, group if key == "preset" else {key: group})
        else:
            part: Tree = {}
            put(part, steps, value)
            tree = merged(tree, part)
    return build(Settings, merged(groups, tree))


def read_config(file: Path) -> Tree:
    try:
        tree = yaml.load(file.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except OSError as error:
        raise InputError(f"Cannot read the settings in {file}: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(tree, dict):
        raise InputError(f"{file} holds no settings. It should look like a run's config.yaml.")
    return tree


def config_text(settings: Settings) -> str:
    tree = asdict(settings)
    if settings.llm.base_url:
        # Some gateways take a key in the address, and a run folder gets passed around.
        address = urlsplit(settings.llm.base_url)
        version = "&".join(q for q in address.query.split("&") if q.startswith("api-version="))
        public = address._replace(netloc=address.netloc.rpartition("@")[2], query=version)
        tree["llm"]["base_url"] = public.geturl()
    return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def with_policy(checks: CheckSettings, file: str | None) -> CheckSettings:
    """The `checks` section of `file`, under whatever `checks` itself sets."""
    if file is None:
        return checks
    policy, unset = build(Settings, read_config(Path(file).expanduser())).checks, CheckSettings()
    given = {key: value for key, value in asdict(checks).items() if value != getattr(unset, key)}
    return CheckSettings(**asdict(policy) | given)
