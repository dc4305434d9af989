"""One file of rules for `fit`, `audit` and `episodes`."""

from dataclasses import asdict
from pathlib import Path

from spio.core.settings import Settings
from spio.core.settings.checks import CheckSettings
from spio.core.settings.files import read_config
from spio.core.settings.keys import build


def with_policy(checks: CheckSettings, file: str | None) -> CheckSettings:
    """The `checks` section of `file`, under whatever `checks` itself sets."""
    if file is None:
        return checks
    policy, unset = build(Settings, read_config(Path(file).expanduser())).checks, CheckSettings()
    given = {key: value for key, value in asdict(checks).items() if value != getattr(unset, key)}
    return CheckSettings(**asdict(policy) | given)
