import io
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import psutil
import pytest

from spio.core.plan import MODULES, Plan, PlanPath
from spio.core.settings.data import DataSettings
from spio.data.prepare import prepare
from spio.runtime.errors import InputError
from spio.runtime.memory import total_memory
from spio.runtime.pipeline import Recipe
from spio.validators.path_prober import PathProber
from spio.workers import launch, local, wire
from spio.workers.executor import Done, Job, Stopped
from spio.workers.local import LocalExecutor

METHODS = ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"]
GB = 2**30
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")


@pytest.fixture(scope="module")
def launchers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", "secret")
        started = {}
        for method in METHODS:
            patch.setenv("SPIO_START_METHOD", method)
            started[method] = launch.Launcher()
    yield started
    for launcher in started.values():
        launcher.close()


@pytest.fixture(params=METHODS)
def either(request, launchers, monkeypatch):
    monkeypatch.setitem(launch._shared, False, launchers[request.param])


@pytest.fixture
def spawning(launchers, monkeypatch):
    monkeypatch.setitem(launch._shared, False, launchers["spawn"])


def run(function, seconds=60, confined=False, **arguments):
    with LocalExecutor(1) as workers:
        return workers.run(Job(function, arguments, seconds, confined))


def script(code, **arguments):
    return Job("timeit:timeit", {"stmt": code, "number": 1}, **arguments)


def printed_by(code):
    with LocalExecutor(1) as workers:
        ending = workers.run(script(code))
    assert isinstance(ending, Done), ending
    return ending.printed


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_job_returns_arrays(either):
    ending = run("numpy:linspace", start=0, stop=1, num=3)
    assert isinstance(ending, Done)
    assert ending.value.tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("json:loads", {"s": "{"}, "error"),
        ("os:abort", {}, "crash"),
        ("signal:pause", {"seconds": 0.2}, "timeout"),
        ("pathlib:Path", {}, "error"),  # an object, which would have to be unpickled
    ],
)
def test_a_bad_ending_is_a_result(either, function, arguments, cause):
    ending = run(function, **arguments)
    assert isinstance(ending, Stopped)
    assert ending.cause == cause
    assert run("json:loads", s="[1]").value == [1]


def test_workers_do_not_inherit_keys(either):
    assert run("os:getenv", key="OPENAI_API_KEY").value is None


def test_an_unknown_start_method_is_refused(monkeypatch):
    monkeypatch.setenv("SPIO_START_METHOD", "thread")
    with pytest.raises(InputError, match=r"SPIO_START_METHOD takes .*spawn"):
        launch.Launcher()


def test_macos_and_windows_do_not_fork(monkeypatch):
    monkeypatch.delenv("SPIO_START_METHOD", raising=False)
    monkeypatch.setattr(sys, "platform", "darwin")
    assert launch._start_method() == "spawn"
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delattr(os, "fork", raising=False)
    assert launch._start_method() == "spawn"


def test_a_worker_lasts_but_generated_code_gets_one_to_itself(spawning):
    first, second = run("os:getpid").value, run("os:getpid").value
    confined = run("os:getpid", confined=True).value
    assert first == second == run("os:getpid").value != confined
    assert not psutil.pid_exists(confined)


def test_a_time_out_costs_only_its_own_worker(spawning, tmp_path):
    began, go = tmp_path / "began", tmp_path / "go"
    patient = f"import os, time; open({str(began)!r}, 'w')\nwhile not os.path.exists({str(go)!r}):"
    with LocalExecutor(2) as workers, ThreadPoolExecutor() as pool:
        other = pool.submit(workers.run, script(f"{patient} time.sleep(0.01)"))
        wait_until(began.exists)
        late = workers.run(script("import os; print(os.getpid()); 9**9**9", seconds=1))
        go.touch()
        assert isinstance(other.result(), Done)
    assert late.cause == "timeout" and not psutil.pid_exists(int(late.printed))


def test_a_worker_that_the_validators_patched_is_not_used_again(spawning):
    watched = printed_by(
        "import os, spio.validators.probes.watch as w; w.watching(); print(os.getpid())"
    )
    assert run("os:getpid").value != int(watched)


def test_nothing_of_a_job_reaches_the_next(spawning, tmp_path, monkeypatch):
    (tmp_path / "own_helper.py").write_text("calls = []")
    monkeypatch.syspath_prepend(tmp_path)
    code = """
import os, random, warnings, numpy as np, sklearn, own_helper
from spio.runtime.plans import load_plan
plan = load_plan("calls = []")
print(os.getpid(), os.listdir(), os.getenv("MARK"), own_helper.calls, plan.calls, np.geterr())
print(sklearn.get_config(), len(warnings.filters))
print(random.random(), np.random.rand(), end="")
open("litter", "w"); os.chdir(".."); os.environ["MARK"] = "set"
own_helper.calls.append(1); plan.calls.append(1)
random.seed(0); np.random.seed(0); np.seterr(all="raise"); warnings.filterwarnings("error", "x")
sklearn.set_config(transform_output="pandas")
"""
    outputs = [printed_by(code).rsplit(maxsplit=2) for _ in range(3)]
    assert [len(set(part)) for part in zip(*outputs, strict=True)] == [1, 3, 3]


@linux_only
def test_an_idle_worker_holds_no_file_and_no_cap(spawning):
    plan = "import numpy; kept = numpy.memmap('rows', mode='w+', shape=9); cycle = lambda: 0"
    code = f"import os, spio.runtime.plans as p; p.load_plan({plan!r}); print(os.getpid())"
    with LocalExecutor(1, memory_gb=64) as workers:
        worker = psutil.Process(int(workers.run(script(code)).printed))
    held = [worker.cwd(), *(file.path for file in worker.open_files() + worker.memory_maps())]
    assert not [path for path in held if path.startswith(f"{launch.launcher().root}/")]
    assert worker.rlimit(psutil.RLIMIT_DATA) == psutil.Process().rlimit(psutil.RLIMIT_DATA)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_no_worker_or_file_outlives_a_killed_parent(method, tmp_path, spio_environment):
    began = tmp_path / "began"
    job = script(f"open({str(began)!r}, 'w').close(); 9**9**9")  # which never frees the GIL
    program = f"from spio.workers.local import *; LocalExecutor(1).run({job!r})"
    environment = spio_environment() | {"SPIO_START_METHOD": method, "TMPDIR": str(tmp_path)}
    with psutil.Popen([sys.executable, "-c", program], env=environment) as parent:
        try:
            wait_until(began.exists)
            family = parent.children(recursive=True)
        finally:
            parent.kill()
    wait_until(lambda: all(map(gone, family)))
    assert len(family) >= 2 and list(tmp_path.iterdir()) == [began]


@pytest.mark.slow
def test_the_gate_catches_chance_though_one_worker_makes_both_fits(spawning, make_table):
    data = prepare(make_table("regression"), DataSettings(target="target"))
    step = "from sklearn.preprocessing import FunctionTransformer as F\nimport numpy as np\n{}\n"
    step += "def add(X): return X[['age']].assign(new={})\ndef build(task): return F(add)"
    model = (
        "from sklearn.ensemble import RandomForestRegressor as T\ndef build(task): return T(3{})"
    )

    def faults(top="", new="1.0", seed=", random_state=0"):
        codes = step.format("", 1.0), step.format(top, new), model.format(seed), "SETTINGS = {}"
        plans = (
            Plan(module, "ours", code, "") for module, code in zip(MODULES, codes, strict=True)
        )
        path = PlanPath(tuple(plans))
        code = {step: plan.code for step, plan in path.steps.items()}
        recipe = Recipe("regression", 0, "rmse", data.task.columns, 0, code)
        with LocalExecutor(1) as workers:
            prober = PathProber(data.task, data.table, workers, lambda path: recipe, 0)
            parts = prober.probe([path], {path.key: time.monotonic() + 600})[path.key]
        assert not parts[0].gap
        return [name for part in parts for name, problem in part.problems.items() if problem]

    worker = run("os:getpid").value
    assert faults() == []
    assert faults(seed="") == ["reproducibility"]
    assert faults(new="X.age.astype(str).map(hash) % 7") == ["reproducibility"]
    assert faults("DRAWN = np.random.rand()", "X.age * DRAWN") == ["reproducibility"]
    assert run("os:getpid").value == worker


def container(root, cgroup, limits):
    files = {f"sys/fs/cgroup/{name}": limit for name, limit in limits.items()}
    for name, text in (files | {"proc/self/cgroup": cgroup}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


@pytest.mark.parametrize(
    ("cgroup", "limits", "expected"),
    [
        ("0::/", {"memory.max": GB}, GB),
        ("0::/pod/app", {"pod/app/memory.max": "max", "pod/memory.max": GB}, GB),
        ("0::/a:b", {"a:b/memory.max": GB // 2, "memory.max": GB}, GB // 2),
        ("4:memory:/docker/abc\n0::/", {"memory/memory.limit_in_bytes": GB}, GB),
        ("4:cpu,memory:/job\n1:pids:/", {"memory/job/memory.limit_in_bytes": GB}, GB),
        ("4:memory:/", {"memory/memory.limit_in_bytes": 9223372036854771712}, None),
        ("0::/", {"memory.max": "max", "other/memory.max": GB}, None),
    ],
)
def test_memory_is_the_containers(tmp_path, cgroup, limits, expected):
    host = psutil.virtual_memory().total
    assert total_memory(tmp_path) == host
    assert total_memory(container(tmp_path, cgroup, limits)) == (expected or host)


@linux_only
def test_a_small_container_gets_fewer_workers_and_a_cap(either, tmp_path, monkeypatch):
    root = container(tmp_path, "0::/", {"memory.max": 2 * GB})
    monkeypatch.setattr(local, "total_memory", partial(total_memory, root))
    monkeypatch.setattr(joblib, "cpu_count", lambda: 64)
    with LocalExecutor(None) as workers:
        assert workers.jobs == 3
        assert workers.run(script("import numpy; numpy.empty(2**28)")).cause == "memory"
        assert isinstance(workers.run(script("import numpy; numpy.ones(2**20)")), Done)


@pytest.mark.parametrize(
    "error",
    [
        "libgomp.so.1: cannot open shared object file: No such file or directory",
        "dlopen(lib_lightgbm.dylib, 0x0006): Library not loaded: @rpath/libomp.dylib",
    ],
    ids=["Linux", "macOS"],
)
@pytest.mark.slow
def test_a_fit_without_openmp_names_the_remedy(error, tmp_path, make_table, run_spio):
    for library in ("lightgbm", "xgboost"):  # found first, since the fit runs in this folder
        (tmp_path / f"{library}.py").write_text(f"raise OSError({error!r})")
    make_table().to_csv(tmp_path / "train.csv", index=False)
    done = run_spio("fit", "data.path=train.csv", "data.target=target")
    said = " ".join(done.stderr.split())
    assert done.returncode == 2 and "Traceback" not in said
    assert "brew install libomp" in said and "apt install libgomp1" in said


def test_a_cut_result_is_never_read_as_whole():
    stream = io.BytesIO()
    wire.write({"a": np.arange(4.0), "b": b"bytes"}, stream)
    data = stream.getvalue()
    assert wire.read(data)["b"] == b"bytes"
    for cut in range(len(data)):
        with pytest.raises(ValueError):
            wire.read(data[:cut])
