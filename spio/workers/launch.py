"""Starts the server that keeps the workers, and hands it jobs."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from spio.runtime.errors import InputError

# Workers get these variables and no others, so no key reaches them.
_PASSED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "PYTHONHOME", "PYTHONUSERBASE"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "PYTHONPYCACHEPREFIX"),
    *("CUDA_VISIBLE_DEVICES", "SPIO_WEIGHTS", "HF_HUB_OFFLINE"),
)
_ONE_THREAD = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    "LOKY_MAX_CPU_COUNT",
)


def search_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


def start_python(module: str, call: str, argument: Path) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _PASSED if name in os.environ}
    environment |= dict.fromkeys(_ONE_THREAD, "1") | {"PYTHONHASHSEED": "0"}
    # A worker has a home of its own, but should find the user's pretrained models.
    hub = os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")
    environment["HF_HUB_CACHE"] = os.environ.get("HF_HUB_CACHE") or os.path.join(hub, "hub")
    # Keeps freed memory in the process: otherwise each large array is faulted in page by page.
    environment |= {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 27)}
    environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # and faults it in large pages
    # Arrow's allocator would start a thread on import, which Landlock would then leave free.
    environment["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
    program = (
        "import sys; sys.path[:] = sys.argv[2:]; import pathlib; "
        f"from {module} import {call}; {call}(pathlib.Path(sys.argv[1]))"
    )
    # Ctrl-C is for the parent, which still needs workers to finish up: hence a group of its own.
    return subprocess.Popen(
        # Unbuffered, or what C code prints in one job could come out in the next.
        [sys.executable, "-Puc", program, str(argument), *search_path()],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        cwd=argument,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _start_method() -> str:
    """macOS has fork, but Apple's Accelerate has crashed after it in other projects."""
    known = ("fork", "spawn") if hasattr(os, "fork") else ("spawn",)
    method = os.environ.get("SPIO_START_METHOD") or known[-1 if sys.platform == "darwin" else 0]
    if method not in known:
        raise InputError(f"SPIO_START_METHOD takes {' or '.join(known)} here, not {method!r}.")
    return method


class Launcher:
    """Talks to a fork server or a spawn server."""

    def __init__(self, method: str | None = None) -> None:
        self.method = method or _start_method()
        self.root = Path(tempfile.mkdtemp(prefix="spio-"))
        self.owner = os.getpid()
        self._server = start_python(f"spio.workers.{self.method}server", "serve", self.root)
        self._changed = threading.Condition()
        self._waits: dict[str, float] = {}
        self._statuses: dict[str, int] = {}
        self._ready = self._gone = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._gone and self.root.exists()

    def wait_until_ready(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self._gone)

    def run(self, folder: Path, seconds: float, confined: bool) -> tuple[int | None, float]:
        """The job's exit status, or None if it took too long, and its seconds in a worker."""

        def ended() -> bool:
            return str(folder) in self._statuses or self._gone

        if self.method == "fork":
            self.wait_until_ready()
        start, in_time = time.monotonic(), False
        self._send(start=str(folder), confined=confined)
        try:
            with self._changed:
                if self.method == "spawn":  # a worker's own start is not the plan's fault
                    self._changed.wait_for(lambda: str(folder) in self._waits or ended())
                    start += self._waits.pop(str(folder), 0.0)
                in_time = self._changed.wait_for(ended, min(seconds, threading.TIMEOUT_MAX))
        finally:
            if not in_time:
                self.kill(folder)
        with self._changed:
            self._changed.wait_for(ended)
            status = self._statuses.pop(str(folder), 1)
        return status if in_time else None, time.monotonic() - start

    def kill(self, folder: Path) -> None:
        self._send(kill=str(folder))

    def close(self) -> None:
        assert self._server.stdin
        if os.getpid() == self.owner:
            self._server.stdin.close()  # it kills the workers and removes `root`
            if not self._ready and self.method == "fork":  # it is still importing
                self._server.kill()
                shutil.rmtree(self.root, ignore_errors=True)

    def _send(self, **request: object) -> None:
        assert self._server.stdin
        with suppress(OSError, ValueError):  # `_listen` notices a dead server
            self._server.stdin.write(json.dumps(request).encode() + b"\n")

    def _listen(self) -> None:
        assert self._server.stdout
        for line in self._server.stdout:
            reply = json.loads(line)
            with self._changed:
                self._ready = True
                if "started" in reply:
                    self._waits[reply["started"]] = reply["waited"]
                if "ended" in reply:
                    self._statuses[reply["ended"]] = reply["status"]
                self._changed.notify_all()
        self._server.wait()
        with self._changed:
            self._gone = True
            self._changed.notify_all()


_lock = threading.Lock()
_shared: dict[bool, Launcher] = {}


def launcher(lasting: bool = False) -> Launcher:
    """The process's own, so that a second fit does not import everything again."""
    with _lock:
        known = _shared.get(lasting)
        if known is None or not known.alive or known.owner != os.getpid():
            known = _shared[lasting] = Launcher("spawn" if lasting else None)
            atexit.register(known.close)
        return known
