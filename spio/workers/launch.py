"""Starts worker processes: through the fork server, or afresh where there is no safe fork."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

# Workers get these variables and no others, so no key reaches them.
_PASSED = (
    *("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "SYSTEMROOT", "PYTHONHOME", "PYTHONUSERBASE"),
    *("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH", "PYTHONPYCACHEPREFIX"),
)
_ONE_THREAD = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    "LOKY_MAX_CPU_COUNT",
)


def search_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]


def _python(module: str, call: str, argument: Path, **options: object) -> subprocess.Popen[bytes]:
    environment = {name: os.environ[name] for name in _PASSED if name in os.environ}
    environment |= dict.fromkeys(_ONE_THREAD, "1") | {"PYTHONHASHSEED": "0"}
    # Keeps freed memory in the process: otherwise each large array is faulted in page by page.
    environment |= {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 27)}
    environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"  # and faults it in large pages
    program = (
        "import sys; sys.path[:] = sys.argv[2:]; import pathlib; "
        f"from {module} import {call}; {call}(pathlib.Path(sys.argv[1]))"
    )
    command = [sys.executable, "-P", "-c", program, str(argument), *search_path()]
    # A session of its own: Ctrl-C is for the parent, which still needs workers to finish up.
    return subprocess.Popen(  # type: ignore[call-overload,no-any-return]
        command, env=environment, cwd=argument, start_new_session=True, **options
    )


class Spawner:
    """Starts a new interpreter for each job."""

    def __init__(self) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="spio-"))
        self.owner = os.getpid()
        self._running: dict[Path, subprocess.Popen[bytes]] = {}

    @property
    def alive(self) -> bool:
        return self.root.exists()

    def wait_until_ready(self) -> None:
        pass

    def run(self, folder: Path, seconds: float) -> int | None:
        """The exit status of the job in `folder`, or None if it was killed for taking too long."""
        process = _python("spio.workers.worker", "work", folder, stdin=subprocess.DEVNULL)
        self._running[folder] = process
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        finally:
            process.kill()
            process.wait()
            del self._running[folder]

    def kill(self, folder: Path) -> None:
        if process := self._running.get(folder):
            process.kill()

    def close(self) -> None:
        for folder in list(self._running):
            self.kill(folder)
        shutil.rmtree(self.root, ignore_errors=True)


class Forker(Spawner):
    """Talks to a fork server."""

    def __init__(self) -> None:
        super().__init__()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._server = _python("spio.workers.forkserver", "serve", self.root, bufsize=0, **pipes)
        self._changed = threading.Condition()
        self._statuses: dict[str, int] = {}
        self._ready = self._gone = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._gone and self.root.exists()

    def wait_until_ready(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self._gone)

    def run(self, folder: Path, seconds: float) -> int | None:
        def ended() -> bool:
            return str(folder) in self._statuses or self._gone

        self._send("start", folder)
        in_time = False
        try:
            with self._changed:
                in_time = self._changed.wait_for(ended, min(seconds, threading.TIMEOUT_MAX))
        finally:
            if not in_time:
                self.kill(folder)
        with self._changed:
            self._changed.wait_for(ended)
            status = self._statuses.pop(str(folder), 1)
        return status if in_time else None

    def kill(self, folder: Path) -> None:
        self._send("kill", folder)

    def close(self) -> None:
        assert self._server.stdin
        if os.getpid() == self.owner:
            self._server.stdin.close()  # it kills the workers and removes `root`
            if not self._ready:
                self._server.kill()
                shutil.rmtree(self.root, ignore_errors=True)

    def _send(self, verb: str, folder: Path) -> None:
        assert self._server.stdin
        with suppress(OSError, ValueError):  # `_listen` notices a dead server
            self._server.stdin.write(json.dumps({verb: str(folder)}).encode() + b"\n")

    def _listen(self) -> None:
        assert self._server.stdout
        for line in self._server.stdout:
            reply = json.loads(line)
            with self._changed:
                self._ready = True
                if "ended" in reply:
                    self._statuses[reply["ended"]] = reply["status"]
                self._changed.notify_all()
        self._server.wait()
        with self._changed:
            self._gone = True
            self._changed.notify_all()


_lock = threading.Lock()
_shared: Spawner | None = None


def launcher() -> Spawner:
    """The process's one launcher, so that a second fit does not import everything again."""
    global _shared
    with _lock:
        if _shared is None or not _shared.alive or _shared.owner != os.getpid():
            _shared = Forker() if hasattr(os, "fork") else Spawner()
            atexit.register(_shared.close)
        return _shared
