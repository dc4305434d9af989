"""Named sets of variants: those in conf/ablation, or a user's file of the same form."""

from pathlib import Path

from spio.core.settings.files import GROUPS, read_config
from spio.runtime.errors import InputError
from spio.runtime.phrases import did_you_mean


def ready_ablations() -> dict[str, Path]:
    return {file.stem: file for file in sorted((GROUPS / "ablation").glob("*.yaml"))}


def load_ablations(names: list[str]) -> dict[str, list[str]]:
    """Each variant's overrides, by its name. A variant that two ablations share appears once."""
    variants: dict[str, list[str]] = {}
    for name in names:
        for variant, overrides in _variants_in(_file(name)).items():
            if variants.setdefault(variant, overrides) != overrides:
                raise InputError(
                    f"Two of the ablations define '{variant}' differently. Rename it in one."
                )
    return variants


def _file(name: str) -> Path:
    ready, file = ready_ablations(), Path(name).expanduser()
    if name in ready:
        return ready[name]
    if file.is_file():
        return file
    hint = did_you_mean(name, ready) or f" Try one of {', '.join(ready)}."
    raise InputError(f"'{name}' is neither a file nor one of SPIO's ablations.{hint}")


def _variants_in(file: Path) -> dict[str, list[str]]:
    variants = read_config(file).get("variants")
    if not isinstance(variants, dict) or not variants:
        raise InputError(f"{file} needs `variants`: a list of key=value for each variant's name.")
    for name, overrides in variants.items():
        if not isinstance(overrides, list) or not all(
            isinstance(override, str) and "=" in override for override in overrides
        ):
            raise InputError(f"{file}: '{name}' must be a list such as [optimizer=s], or [].")
    return {str(name): overrides for name, overrides in variants.items()}
