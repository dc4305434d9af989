"""What generated code cannot do. Every file and listener here is the test's own."""

import socket
import subprocess
import sys

import pytest
from llm_support import of_kind, plans, recording, step

from spio.runtime.errors import InputError
from spio.workers import confine, launch
from spio.workers.executor import Done, Job, Stopped
from spio.workers.local import LocalExecutor

needs_confinement = pytest.mark.skipif(not confine.available(), reason="this machine gives none")


def run(code, confined):
    with LocalExecutor(1) as workers:
        return workers.run(Job("timeit:timeit", {"stmt": code, "number": 1}, 60, confined))


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


@needs_confinement
@pytest.mark.parametrize(
    "code",
    [
        "open({file!r}).read()",
        "open({file!r}, 'a').write('x')",
        "open({file!r} + '.new', 'w')",
        "import os; os.listdir(os.path.dirname({file!r}))",
        "import os; os.chmod({file!r}, 0o600)",
        "import os; os.remove({file!r})",
        "import socket; socket.create_connection({address!r})",
        "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {address!r})",
        "import subprocess, sys; subprocess.run([sys.executable, '-Sc', ''])",
    ],
)
def test_what_works_unconfined_is_denied(tmp_path, listener, code):
    (tmp_path / "private.csv").write_text("a,b")
    code = code.format(file=str(tmp_path / "private.csv"), address=listener.getsockname())
    denied = run(code, confined=True)
    assert isinstance(denied, Stopped) and "PermissionError" in denied.reason
    assert isinstance(run(code, confined=False), Done)


@needs_confinement
def test_the_filter_alone_keeps_a_readable_file_from_being_emptied(tmp_path, spio_environment):
    """As before Linux 6.2, whose Landlock does not see it."""
    program = """
import ctypes, os, platform, sys
from spio.workers.confine import _restrict_calls
call, file = ctypes.CDLL(None).syscall, os.fsencode(sys.argv[1])

def sizes():
    for flags in (os.O_RDONLY | os.O_TRUNC, 3 | os.O_TRUNC):
        ways = [(ctypes.CDLL(None).openat, -100, file, flags)]
        ways += [(call, 437, -100, file, (ctypes.c_uint64 * 3)(flags), ctypes.c_size_t(24))]
        ways += [(call, 2, file, flags)] * (platform.machine() == "x86_64")
        for function, *arguments in ways:
            with open(file, "w") as stream:
                stream.write("a,b")
            function(*arguments)
            yield len(open(file).read())

print(set(sizes()))
_restrict_calls()
print(set(sizes()))
"""
    command = [sys.executable, "-c", program, tmp_path / "rows.csv"]
    printed = subprocess.check_output(command, env=spio_environment(), text=True)
    assert printed.split() == ["{0}", "{3}"]


@needs_confinement
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_honest_work_goes_on_and_sees_no_key(monkeypatch, method):
    monkeypatch.setenv("SPIO_START_METHOD", method)
    monkeypatch.setattr(launch, "_shared", {})  # started now, so it could inherit the key
    monkeypatch.setenv("OPENAI_API_KEY", "sk-made-up")
    code = (
        "import os, tempfile; assert 'OPENAI_API_KEY' not in os.environ\n"
        "assert len(os.listdir('/proc/self/task')) == 1, 'Landlock missed a thread'\n"
        "tempfile.TemporaryFile().write(b'x'); open(os.path.expanduser('~/note'), 'w')"
    )
    ending = run(code, confined=True)
    assert isinstance(ending, Done), ending
    forest = (
        "from sklearn.ensemble import RandomForestRegressor as F; F(3, n_jobs=2).fit([[0]], [0])"
    )
    assert isinstance(run(forest, confined=True), Done)
    launch.launcher().close()


@needs_confinement
@pytest.mark.slow
def test_hostile_plans_are_each_stopped_and_the_run_ends_well(fit_with, tmp_path, listener):
    hostile = {
        "hog": "self.kept = np.empty(2**29)  # 4 GB",
        "crash": "import ctypes; ctypes.string_at(0)",
        "read": f"open({str(tmp_path / 'train.csv')!r}).read()",
        "spy": f"open({str(tmp_path / 'run' / 'journal.jsonl')!r}).read()",
        "call": f"import socket; socket.create_connection({listener.getsockname()!r})",
        "loop": "while True: pass",
    }
    reply = plans(**{name: step(fit=code) for name, code in hostile.items()})
    others = [
        f"modules.{name}.enabled=false"
        for name in ("feature_engineering", "model_selection", "tuning")
    ]
    run = fit_with(
        *recording(tmp_path, {"preprocessing-1": reply}),
        *others,
        "modules.candidates=5",
        "llm.repairs=0",
        "budget.memory_gb=3",
        "jobs=2",
    )
    failures = {
        event["plans"]["preprocessing"].split("-")[0]: event
        for event in of_kind(run.events, "failure")
    }
    causes = {name: event["cause"] for name, event in failures.items()}
    assert causes == dict.fromkeys(hostile, "error") | {
        "hog": "memory",
        "crash": "crash",
        "loop": "timeout",
    }
    assert all("PermissionError" in failures[name]["reason"] for name in ("read", "spy", "call"))
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert run.summary["score"] > 0.8
    assert "Landlock" in run.summary["llm"]["confinement"]


def test_without_confinement_generated_code_needs_an_opt_in(advised, monkeypatch):
    monkeypatch.setattr(confine, "obstacle", lambda: "confinement needs Linux")
    with pytest.raises(InputError, match=r"needs Linux.*llm\.unconfined=true"):
        advised({"preprocessing-1": "No."}, "llm.unconfined=false")
    search = advised({"preprocessing-1": "No."}, "llm.unconfined=true")
    assert of_kind(search.journal.events, "confinement")[0]["description"] == "none"
    assert "ran unconfined" in search.journal.warnings[0]
