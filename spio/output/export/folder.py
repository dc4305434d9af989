"""Writes the files of an export."""

import json
import re
import shutil
from pathlib import Path

import spio.runtime
from spio.core.plan import module_of
from spio.output.export.notes import TEMPLATES, write_note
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
    "model/** -text\nspio_runtime/** -text\n",
}


def write_export(run: Run, folder: Path, place: str | None = None) -> list[str]:
    """Fill `folder`, and return warnings. `place` is its path in a repository, if any."""
    model = run.model  # loading it checks every file
    files, sources = _plan_files(model)
    members = [
        {
            "weight": member.weight,
            **{step: files[member.plans[step]] for step in _steps(member)},
            "settings": dict(member.recipe.params),
        }
        for member in model.members
    ]
    package = Path(spio.runtime.__path__[0])
    runtime = {
        f"spio_runtime/{file.relative_to(package).as_posix()}": file.read_bytes().decode()
        for file in sorted(package.rglob("*.py"))
    }
    versions = read_manifest(run.folder / "model")["versions"]
    tables = run.schema.tables_used
    embedding = [f"import {name}" for name in LIBRARIES if text_models(model)]
    pinned, unknown = requirements(
        [*sources.values(), *runtime.values(), *embedding], versions, bool(tables)
    )
    texts = {
        **sources,
        **runtime,
        **_FIXED,
        **{name: (TEMPLATES / file).read_text(encoding="utf-8") for name, file in _COPIED.items()},
        "members.json": json.dumps(members, indent=2) + "\n",
        "requirements.txt": pinned,
        "README.md": write_note(
            "README.md", run.summary, files, learnt=_learnt(model), tables=tables
        ),
    }
    if place is not None:
        texts["PULL_REQUEST.md"] = write_note("PULL_REQUEST.md", run.summary, files, place=place)
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode(errors="backslashreplace"))
    shutil.copyfile(run.folder / "config.yaml", folder / "config.yaml")
    _copy_model(run.folder / "model", folder / "model")
    return [
        f"A plan imports '{name}', which is no installed library that an export can require. "
        "Copy it beside pipeline.py, or add it to requirements.txt."
        for name in unknown
    ]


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
