"""What a process does before it takes jobs. Importing this loads no library."""

import ctypes
import gc
import importlib
import signal
import sys
from contextlib import suppress

_PRELOADED = (
    "spio.workers.worker",
    "spio.harness.fitting",
    "spio.validators.probes.path",
    "spio.validators.probes.trials",
    "narwhals._pandas_like.namespace",
    "spio.workers.confine",
    "py_landlock",
    "pyseccomp",
    "pyarrow.pandas_compat",
    "pyarrow.vendored.version",
    "lightgbm",
    "xgboost",
    "sklearn.decomposition",
    "sklearn.ensemble",
    "sklearn.feature_extraction.text",
    "sklearn.linear_model",
    "sklearn.pipeline",
)
_PR_SET_PDEATHSIG = 1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def preload() -> None:
    gc.disable()
    for name in _PRELOADED:
        with suppress(Exception):  # the plan that needs it will say what is wrong
            importlib.import_module(name)
    gc.freeze()  # or each collection would walk it all, and in a fork copy every page
    gc.enable()


def die_with_server() -> None:
    """Should the server itself be killed. Only Linux offers this."""
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
