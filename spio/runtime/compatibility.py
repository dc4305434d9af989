"""Tells whether a stored model still predicts what it did, under the libraries now installed."""

import hashlib
import platform
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from .errors import InputError

LIBRARIES = (
    "numpy",
    "pandas",
    "pyarrow",  # where it is installed, pandas keeps text in it, and so do the pickles
    "scipy",
    "scikit-learn",
    "lightgbm",
    "xgboost-cpu",  # AutoGluon and older releases of SPIO install it
    "xgboost",
    "catboost",
)
_TOLERANCE = 1e-4  # of the predictions' range: above float32 noise, below any real change


@cache
def library_versions() -> dict[str, str]:
    """Python's, and those of the libraries that plans may use, by the name that pip knows."""
    versions = {"python": platform.python_version()}
    for name in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            versions[pip_name(name)] = metadata.version(name)
    return versions


def pip_name(distribution: str) -> str:
    """xgboost-cpu is the same library, but would overwrite a user's xgboost, and lacks macOS.

    >>> pip_name("scikit_learn"), pip_name("xgboost_cpu")
    ('scikit-learn', 'xgboost')
    """
    return distribution.lower().replace("_", "-").replace("xgboost-cpu", "xgboost")


@cache
def runtime_digest() -> str:
    """Changes with the code of ours that stands between a table's cells and a prediction."""
    patterns = "*.py", "io/*.py", "trees/*.py", "related/*.py"
    files = [file for pattern in patterns for file in sorted(Path(__file__).parent.glob(pattern))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]


def check_predictions(
    folder: Path, stored: Mapping[str, str], predict: Callable[[], np.ndarray], expected: np.ndarray
) -> None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # libraries warn of old pickles; we test them instead
            found = predict()
    except Exception as error:  # an old pickle can fail in any way
        problem = f"cannot be used ({type(error).__name__}: {' '.join(str(error).split())[:200]})"
    else:
        scale = float(np.ptp(expected)) + 0.01 * float(np.abs(expected).max())
        if found.shape == expected.shape and np.allclose(found, expected, 0, _TOLERANCE * scale):
            return
        problem = "no longer predicts its probe rows as it did"
    now = library_versions()
    changes = [
        f"{pip_name(name)} {version}, now {now.get(pip_name(name), 'not installed')}"
        for name, version in stored.items()
        if now.get(pip_name(name)) != version
    ]
    raise InputError(
        f"The model in {folder} {problem}. It was trained with other versions "
        f"({'; '.join(changes) or 'of spio itself'}). Install those, or refit: "
        f"spio fit config={folder.parent / 'config.yaml'} "
        "(in an export: python pipeline.py train TRAIN.csv)."
    )
