"""The inside of a worker: it reads one job from its folder, runs it and writes the result."""

import importlib
import os
import pickle
import sys
import tempfile
import time
import traceback
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from spio.runtime.errors import PlanError
from spio.workers import wire
from spio.workers.executor import Input, Job, Output

_MAX_FILE_BYTES = 8 << 30


def work(folder: Path) -> None:
    scratch = folder / "scratch"
    os.chdir(scratch)
    os.environ["TMPDIR"] = os.environ["HOME"] = tempfile.tempdir = str(scratch)
    with (folder / "printed").open("wb") as printed, open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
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
        result |= {"cpu_seconds": time.process_time(), "peak_bytes": _peak_bytes()}
        try:
            wire.write(result, stream)
        except TypeError as error:
            wire.write({"cause": "error", "reason": str(error)}, stream)
    sys.stdout.flush()
    sys.stderr.flush()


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
        _limit(memory_bytes, job.confined)
        if job.confined:
            from spio.workers.confine import confine

            confine(scratch, reads)
        if job.threads > 1:  # after confining: a thread started earlier would stay free
            from threadpoolctl import threadpool_limits

            threadpool_limits(job.threads)
        return function(**arguments)


def _limit(memory_bytes: int | None, confined: bool) -> None:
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
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def _peak_bytes() -> int:
    if sys.platform == "win32":
        return 0
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
