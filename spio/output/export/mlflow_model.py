"""An export as an MLflow model."""

import shutil
import tempfile
import warnings
from pathlib import Path

from spio.core.extras import optional_library
from spio.output.export.folder import write_export
from spio.output.run_folder import Run
from spio.runtime.errors import InputError


def write_mlflow_model(run: Run, folder: Path) -> list[str]:
    """Returns warnings. MLflow gets no types for the columns: the model reads cells itself."""
    mlflow = optional_library("mlflow", "mlflow")
    if any(part.schema.related for part in run.parts):
        raise InputError(
            "An MLflow model takes one table, and this model needs related ones too. Use an export "
            "without format=mlflow."
        )
    types = mlflow.types
    # An interval or a threshold of -1 is none: MLflow's parameters cannot be null.
    options = [
        ("proba", "boolean", False),
        ("threshold", "double", -1.0),
        ("interval", "double", -1.0),
    ]
    params = types.ParamSchema([types.ParamSpec(*option) for option in options])
    with tempfile.TemporaryDirectory(prefix="spio-export-") as scratch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*An input example")  # it would be a user's row
        export, runtime = Path(scratch, "export"), Path(scratch, "spio_runtime")
        notes = write_export(run, export)
        shutil.move(export / runtime.name, runtime)
        pinned = (export / "requirements.txt").read_text("utf-8").splitlines()
        for unused in ("pipeline.py", "README.md", "requirements.txt", "tests/test_pipeline.py"):
            (export / unused).unlink()
        mlflow.pyfunc.save_model(
            str(folder),
            loader_module="spio_runtime.served",
            data_path=str(export),
            code_paths=[str(runtime)],
            pip_requirements=[line for line in pinned if "==" in line],
            signature=mlflow.models.ModelSignature(params=params),
        )
    return notes
