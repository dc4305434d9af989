"""Writes the files of an export."""

import json
import re
import shutil
from pathlib import Path

import spio.runtime
from spio.core.plan import module_of
from spio.output.export.notes import TEMPLATES, Part, write_note
from spio.output.export.requirements import requirements
from spio.output.run_folder import Run
from spio.output.summary import text_models
from spio.runtime.embeddings import LIBRARIES
from spio.runtime.model import Member, Model
from spio.runtime.source import declared
from spio.runtime.storage import read_manifest

_COPIED = {"pipeline.py": "pipeline.py.in", "tests/test_pipeline.py": "test_pipeline.py.in"}
_FIXED = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    ".gitattributes": "# The model checks these files, so their line endings must stay.\n"
    "**/model/** -text\nspio_runtime/** -text\n",
}


def write_export(run: Run, folder: Path, place: str | None = None) -> list[str]:
    """Fill `folder`, and return warnings. `place` is its path in a repository, if any."""
    package = Path(spio.runtime.__path__[0])
    texts = {
        f"spio_runtime/{file.relative_to(package).as_posix()}": file.read_bytes().decode()
        for file in sorted(package.rglob("*.py"))
    }
    parts = [_write_part(part, folder, part.folder.relative_to(run.folder)) for part in run.parts]
    versions = read_manifest(run.parts[0].folder / "model")["versions"]
    tables = list(dict.fromkeys(name for part in run.parts for name in part.schema.tables_used))
    embedded = sorted({name for part in run.parts for name in text_models(part.model)})
    sources = [*texts.values(), *(f"import {name}" for name in LIBRARIES if embedded)]
    sources += [
        file.read_text("utf-8") for part in parts for file in (folder / part.folder).glob("plans/*")
    ]
    texts["requirements.txt"], unknown = requirements(sources, versions, bool(tables))
    texts |= {name: (TEMPLATES / file).read_text("utf-8") for name, file in _COPIED.items()}
    learnt = sorted({name for part in run.parts for name in _learnt(part.model)})
    facts = {"learnt": learnt, "tables": tables, "text_models": embedded}
    texts["README.md"] = write_note("README.md", run.summary, parts, **facts)
    if place is not None:
        texts["PULL_REQUEST.md"] = write_note("PULL_REQUEST.md", run.summary, parts, place=place)
    _write(folder, texts | _FIXED)
    shutil.copyfile(run.folder / "config.yaml", folder / "config.yaml")
    return [
        f"A plan imports '{name}', which is no installed library that an export can require. "
        "Copy it beside pipeline.py, or add it to requirements.txt."
        for name in unknown
    ]


def _write_part(run: Run, export: Path, within: Path) -> Part:
    """One target's plans and model."""
    model, folder = run.model, export / within  # loading it checks every file
    files, sources = _plan_files(model)
    members = [
        {
            "weight": member.weight,
            **{step: files[member.plans[step]] for step in _steps(member)},
            "settings": dict(member.recipe.params),
        }
        for member in model.members
    ]
    _write(folder, sources | {"members.json": json.dumps(members, indent=2) + "\n"})
    _copy_model(run.folder / "model", folder / "model")
    if run.intervals:
        run.intervals.write(folder)
    return Part(run.summary, within, files)


def _write(folder: Path, texts: dict[str, str]) -> None:
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="backslashreplace"))


def _steps(member: Member) -> list[str]:
    return [*member.recipe.transformers, "model_selection"]


def _plan_files(model: Model) -> tuple[dict[str, str], dict[str, str]]:
    """The file of each plan id, and each file's code. Plans with the same code share a file."""
    files: dict[str, str] = {}
    by_code: dict[tuple[str, str], str] = {}
    for member in model.members:
        for step in _steps(member):
            plan_id, module, code = member.plans[step], module_of(step), member.recipe.code[step]
            if (module, code) not in by_code:
                name = re.sub(r"[^0-9a-z]+", "_", plan_id.rpartition("-")[0].lower())[:60]
                file, number = f"plans/{module}_{name}.py", 1
                while file in by_code.values():
                    number += 1
                    file = f"plans/{module}_{name}_{number}.py"
                by_code[module, code] = file
            files[plan_id] = by_code[module, code]
    return files, {file: code for (_, code), file in by_code.items()}


def _learnt(model: Model) -> list[str]:
    """The settings that the members' models found for themselves."""
    found = set()
    for recipe in (member.recipe for member in model.members):
        names = declared(recipe.code["model_selection"]).get("LEARNS", ())
        if isinstance(names, tuple | list):
            found |= {name for name in recipe.params if name in names}
    return sorted(found)


def _copy_model(source: Path, target: Path) -> None:
    """Contents alone: a read-only run must not make a read-only export."""
    for file in (source / "model.json", *source.glob("plans/*.py"), *source.glob("fits/*.pkl")):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
