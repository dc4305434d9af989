"""The inside of a worker: it reads a job from its folder, runs it and writes the result."""

import builtins
import gc
import importlib
import os
import pickle
import random
import sys
import tempfile
import threading
import time
import traceback
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import sklearn
from threadpoolctl import threadpool_limits

from spio.runtime.errors import PlanError
from spio.workers import wire
from spio.workers.confine import confine, readable
from spio.workers.executor import Input, Job, Output

_MAX_FILE_BYTES = 8 << 30
_HOMES = ("HOME", "TMPDIR", "USERPROFILE", "TEMP", "TMP")


def work(folder: Path) -> None:
    scratch, start = folder / "scratch", time.process_time()
    os.chdir(scratch)
    tempfile.tempdir = str(scratch)
    os.environ.update(dict.fromkeys(_HOMES, str(scratch)))
    _print_to(folder / "printed")
    random.seed()
    np.random.seed()  # or unseeded code would look reproducible, each job drawing the same
    warnings.simplefilter("ignore", DeprecationWarning)
    with (folder / "result").open("wb") as stream:
        try:
            result = {"value": _call(folder, scratch)}
        except MemoryError:
            result = {"cause": "memory", "reason": "It ran out of memory."}
        except PlanError as error:
            result = {"cause": "error", "reason": error.reason, "step": error.step}
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            result = {"cause": "error", "reason": f"{type(error).__name__}: {error}"}
        result |= {"cpu_seconds": time.process_time() - start, "peak_bytes": _peak_bytes()}
        try:
            wire.write(result, stream)
        except TypeError as error:
            wire.write({"cause": "error", "reason": str(error)}, stream)


def work_and_tidy(folder: Path) -> bool:
    """Work, and undo what the next job would notice. Returns whether that could be done."""

    def lasting() -> tuple[object, ...]:
        # The validators' watch replaces `__import__`, and patches the libraries for good.
        return builtins.__import__, sys.stdout, sys.stderr, threading.active_count()

    before, environment, modules, path = lasting(), dict(os.environ), set(sys.modules), sys.path[:]
    with warnings.catch_warnings(), np.errstate(), sklearn.config_context():
        work(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = path
    # Plans, and the user's modules that they import, must start afresh as they do in a fork.
    files = {name: getattr(sys.modules[name], "__file__", "") for name in {*sys.modules} - modules}
    own = {name: file for name, file in files.items() if file and not readable(Path(file))}
    for name in files:
        if name in own or name.startswith("spio_plan_"):
            del sys.modules[name]
    # Windows deletes no file that is open or mapped, and no working folder.
    _print_to(os.devnull)
    os.chdir(folder.parent)
    gc.collect()
    return lasting() == before and all(file.endswith(".py") for file in own.values())


def _print_to(file: Path | str) -> None:
    with open(file, "wb") as printed, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)


def _call(folder: Path, scratch: Path) -> Any:
    job: Job
    with (folder / "job").open("rb") as stream:
        memory_bytes, search_path, files = pickle.load(stream)
        sys.path += [entry for entry in search_path if entry not in sys.path]
        job = pickle.load(stream)
    module, _, name = job.function.partition(":")
    function = getattr(importlib.import_module(module), name)
    with ExitStack() as stack:
        arguments, reads = dict(job.arguments), []
        for key, value in job.arguments.items():
            if isinstance(value, Output):  # opened now, since confinement would forbid it
                arguments[key] = stack.enter_context(files[value.key].open("wb"))
            elif isinstance(value, Input):
                arguments[key] = files[value.key]
                reads.append(files[value.key])
        _limit(memory_bytes, job.confined, stack)
        if job.confined:
            confine(scratch, reads)
        if job.threads > 1:  # after confining: a thread started earlier would stay free
            stack.enter_context(threadpool_limits(job.threads))
        return function(**arguments)


def _limit(memory_bytes: int | None, confined: bool, stack: ExitStack) -> None:
    if sys.platform != "linux":
        return
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if confined:
        resource.setrlimit(resource.RLIMIT_FSIZE, (_MAX_FILE_BYTES, _MAX_FILE_BYTES))
    if memory_bytes is not None:
        # RLIMIT_DATA gives a clean MemoryError where RLIMIT_AS hangs. It counts what the
        # libraries have reserved but share with the fork server, so the cap comes on top of that.
        pages = int(Path("/proc/self/statm").read_text().split()[5])
        limit = memory_bytes + pages * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_DATA, (limit, limit if confined else hard))
        if not confined:  # the next job may have another cap
            stack.callback(resource.setrlimit, resource.RLIMIT_DATA, (soft, hard))


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
