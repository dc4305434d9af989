"""A model as a folder: model.json, the plans' sources, and the fitted pickles.

model.json is written last and names every other file with its checksum. Loading unpickles
nothing and runs no plan, unless code or libraries have changed and the probe must be predicted.
"""

import hashlib
import json
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .atomic import write_atomically
from .columns import TEXT_KINDS, convert, native_numbers
from .compatibility import check_predictions, library_versions, runtime_digest
from .errors import InputError
from .io.cells import as_text
from .io.lists import items_of
from .io.names import match_names
from .io.options import Spelling
from .io.reading import RawTable
from .model import Fit, Member, Model
from .pipeline import Recipe
from .related.declaration import brought_along, with_related
from .schema import Schema
from .stacking import Stacker
from .text import TEXT

FORMAT = 2  # in 1, which reads as it is, a member had one feature step, and the probe was parsed
PROBE_ROWS = 64

Predict = Callable[[Model, pd.DataFrame], np.ndarray]


def probe_rows(raw: RawTable, rows: np.ndarray) -> RawTable:
    """A few of these rows, at random."""
    picked = pd.Series(rows).sample(min(PROBE_ROWS, len(rows)), random_state=0)
    return replace(raw, frame=raw.frame.take(picked.tolist()).reset_index(drop=True))


def probe_cells(schema: Schema, probe: RawTable) -> pd.DataFrame:
    """The cells that the model reads, as JSON can hold them: floats, or text as it was written."""
    columns, cells = {column.name: column for column in schema.columns}, dict[str, Any]()
    for name, found in match_names(schema.inputs, list(probe.frame.columns)).items():
        series, column = probe.frame[found], columns.get(name)
        parsed = column if column and column.kind not in TEXT_KINDS else None
        if parsed and (numbers := native_numbers(series)) is not None:
            cells[name] = np.where(np.isinf(numbers), np.nan, numbers)
            continue
        written = (
            items_of(c) if name in schema.lists and type(c) is not str else c for c in series
        )
        cells[name] = pd.Series(map(as_text, written), dtype=object).where(series.notna())
        try:
            if parsed:
                convert(parsed, cells[name], Spelling()).require_certain().require_readable()
        except InputError:  # these few rows would be refused by themselves
            cells[name] = convert(columns[name], series, probe.spelling).values
    return with_related(pd.DataFrame(cells), brought_along(probe.frame, schema.related) or {})


def save_model(
    folder: Path,
    model: Model,
    schema: Schema,
    probe: pd.DataFrame,
    expected: np.ndarray | None = None,
) -> None:
    """`probe` is from `probe_cells`, and `expected` its prediction, if the caller has that."""
    if expected is None:
        expected = model.predict(schema.conform(probe)[0])
    for name in ("plans", "fits"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    fits = [fit for member in model.members for fit in member.fits]
    blobs = list(dict.fromkeys(blob for fit in fits for blob in (fit.prefix, fit.model)))
    with ThreadPoolExecutor(4) as pool:  # hashing and writing release the interpreter
        names = dict(zip(blobs, pool.map(lambda blob: _store(folder, blob), blobs), strict=True))
    sources: dict[str, str] = {}
    members = []
    for member in model.members:
        files = {module: plan_file(module, member.plans[module]) for module in member.recipe.code}
        sources |= {file: member.recipe.code[module] for module, file in files.items()}
        members.append(
            {
                "weight": float(member.weight),
                "plans": dict(member.plans),
                "generated": member.generated,
                "recipe": asdict(member.recipe) | {"code": files},
                "fits": [{"prefix": names[f.prefix], "model": names[f.model]} for f in member.fits],
            }
        )
    for file, code in sources.items():
        write_atomically(folder / file, code)
    manifest = {
        "format": FORMAT,
        "versions": library_versions(),
        "runtime": runtime_digest(),
        "schema": schema.to_json(),
        "class_factors": model.class_factors,
        "stacker": model.stacker and asdict(model.stacker),
        "members": members,
        "sources": {file: _checksum(code.encode()) for file, code in sources.items()},
        "probe": {"cells": _columns_json(probe), "predictions": expected.tolist()},
    }
    write_atomically(folder / "model.json", json.dumps(manifest, default=lambda v: v.tolist()))
    wanted = {folder / file for file in (*names.values(), *sources)}
    for stale in {*folder.glob("fits/*"), *folder.glob("plans/*.py")} - wanted:
        stale.unlink()


def load_model(folder: Path, predict: Predict = Model.predict) -> tuple[Model, Schema]:
    """Under other library versions, `predict` must first reproduce the probe rows' predictions."""
    manifest = read_manifest(folder)
    try:
        model, schema = _model(folder, manifest), Schema.from_json(manifest["schema"])
        versions, runtime, probe = manifest["versions"], manifest["runtime"], manifest["probe"]
        if versions == library_versions() and runtime == runtime_digest():
            return model, schema
        expected = np.asarray(probe["predictions"], dtype=float)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _unreadable(folder, error) from error
    check_predictions(folder, versions, lambda: predict(model, _conformed(probe, schema)), expected)
    return model, schema


def load_schema(folder: Path) -> Schema:
    try:
        return Schema.from_json(read_manifest(folder)["schema"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _unreadable(folder, error) from error


def load_probe(folder: Path, raw: bool = False) -> pd.DataFrame:
    """A few random training rows: as the schema conforms them, or with `raw` as they are stored."""
    try:
        manifest = read_manifest(folder)
        probe, schema = manifest["probe"], Schema.from_json(manifest["schema"])
        return _probe(probe) if raw else _conformed(probe, schema)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise _unreadable(folder, error) from error


def read_manifest(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / "model.json")


def read_versioned(file: Path) -> dict[str, Any]:
    """A JSON object whose `format` this code can read."""
    try:
        content = json.loads(file.read_bytes())
    except FileNotFoundError:
        raise damaged(file, "is missing") from None
    except ValueError:
        raise damaged(file, "is not valid JSON") from None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise damaged(file, "has no format number")
    check_format(file, content["format"])
    return content


def check_format(file: Path, number: int) -> None:
    if number > FORMAT:
        raise InputError(
            f"{file} has format {number}, from a newer spio; this one reads formats up to "
            f"{FORMAT}. Upgrade spio."
        )


def damaged(file: Path, how: str) -> InputError:
    return InputError(
        f"The run is damaged: {file} {how}. Copy the whole folder again from its source, "
        "or fit again."
    )


def plan_file(module: str, plan_id: str) -> str:
    return f"plans/{module}_{re.sub(r'[^0-9A-Za-z_-]', '_', plan_id)}.py"


def _unreadable(folder: Path, error: Exception) -> InputError:
    if isinstance(error, InputError):
        return InputError(*error.args)
    return damaged(folder / "model.json", f"is incomplete ({type(error).__name__}: {error})")


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _store(folder: Path, blob: bytes) -> str:
    name = f"fits/{_checksum(blob)}.pkl"
    write_atomically(folder / name, blob)
    return name


def _read(folder: Path, name: str, checksum: str) -> bytes:
    try:
        content = (folder / name).read_bytes()
    except FileNotFoundError:
        raise damaged(folder / name, "is missing") from None
    if name.endswith(".py") and _checksum(content) != checksum:
        content = content.replace(b"\r\n", b"\n")  # as git on Windows checks it out
    if _checksum(content) != checksum:
        raise damaged(folder / name, "has changed since the model was trained")
    return content


def _model(folder: Path, manifest: dict[str, Any]) -> Model:
    code = {name: _read(folder, name, sha).decode() for name, sha in manifest["sources"].items()}
    names = list({name for m in manifest["members"] for fit in m["fits"] for name in fit.values()})
    with ThreadPoolExecutor(4) as pool:
        contents = pool.map(lambda name: _read(folder, name, Path(name).stem), names)
        blobs = dict(zip(names, contents, strict=True))
    members = []
    for entry in manifest["members"]:
        sources = {module: code[name] for module, name in entry["recipe"]["code"].items()}
        recipe = Recipe(**entry["recipe"] | {"code": sources})
        fits = tuple(Fit(blobs[fit["prefix"]], blobs[fit["model"]]) for fit in entry["fits"])
        members.append(Member(entry["weight"], entry["plans"], recipe, fits, entry["generated"]))
    return model_of(tuple(members), manifest)


def model_of(members: tuple[Member, ...], manifest: dict[str, Any]) -> Model:
    """These members, with what the manifest says of combining them. Format 1 had no stacker."""
    factors = manifest["class_factors"]
    stacker = manifest["stacker"] if manifest["format"] > 1 else None
    return Model(members, factors and tuple(factors), Stacker(**stacker) if stacker else None)


def _columns_json(X: pd.DataFrame) -> dict[str, Any]:
    def cells(column: pd.Series) -> list[Any]:
        values = column.astype(TEXT) if column.dtype.kind == "M" else column
        return [None if pd.isna(value) else value for value in values.tolist()]

    return {str(name): {"dtype": str(c.dtype), "cells": cells(c)} for name, c in X.items()}


def _probe(probe: dict[str, Any]) -> pd.DataFrame:
    def column(dtype: str, cells: list[Any]) -> pd.Series:
        return pd.Series(cells, dtype=TEXT if dtype.startswith("str") else dtype)

    columns = probe.get("cells") or probe["rows"]
    return pd.DataFrame({name: column(**stored) for name, stored in columns.items()})


def _conformed(probe: dict[str, Any], schema: Schema) -> pd.DataFrame:
    """Format 1 has parsed `rows` in place of `cells`."""
    return schema.conform(_probe(probe))[0] if "cells" in probe else _probe(probe)
