"""`launcher=dask`: cells on a Dask cluster, started here or joined by its scheduler's address."""

import threading
import uuid
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from spio.bench.cell import CellFailure, CellOutcome, CellTrial
from spio.bench.payload import Payload, carry_out, pack, unpack
from spio.bench.runners import Runners
from spio.core.extras import optional_library
from spio.workers.cluster import connect, scheduler_lost, worker_threads

_LOOK_SECONDS = 2  # between looks at the cluster, which may gain and lose workers

_lock = threading.Lock()
_runners: dict[tuple[str, str], Runners] = {}  # on a worker: by its address, and the sweep


def run_on_dask(
    trials: Sequence[CellTrial], cores: int, address: str | None, warn: Callable[[str], None]
) -> Generator[tuple[CellTrial, CellOutcome], None, None]:
    """Dask runs a lost worker's cell again elsewhere. Only the result that arrives is kept."""
    distributed = optional_library("distributed", "dask")
    jobs = [trial.settings.jobs or 1 for trial in trials]
    to_do, sweep = deque(trials), uuid.uuid4().hex
    under_way: dict[Any, CellTrial] = {}
    with connect(cores, max(jobs), address) as client, ExitStack() as stack:
        stack.callback(_dismiss_everywhere, client, sweep, under_way)
        idle = False
        while to_do or under_way:
            threads = worker_threads(client)
            if not threads and not idle:
                warn("The cluster has no workers. Waiting for one to join.")
            idle = not threads
            # A payload holds a whole table, so no more are sent than can be worked on.
            room = max(1, sum(count // min(jobs) for count in threads))
            while to_do and len(under_way) < room:
                trial = to_do.popleft()
                under_way[_submit(client, pack(trial), sweep)] = trial
            # A task that ends badly is dealt with below, and a lost scheduler by `worker_threads`.
            with suppress(TimeoutError, distributed.CancelledError):
                distributed.wait(list(under_way), _LOOK_SECONDS, "FIRST_COMPLETED")
            for future in [future for future in under_way if future.done()]:
                trial = under_way.pop(future)
                yield trial, _collect(distributed, future, trial)


def _submit(client: Any, payload: Payload, sweep: str) -> Any:
    # Dask would have large data scattered, but scattered data dies with the worker that holds it.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_work, payload, sweep, pure=False)


def _collect(distributed: Any, future: Any, trial: CellTrial) -> CellOutcome:
    try:
        outcome, archive = future.result()
    except distributed.KilledWorker:
        return CellFailure("Each Dask worker that it was given to died.")
    except distributed.CancelledError:
        raise scheduler_lost() from None
    except Exception as error:  # such as a worker's full disk
        return CellFailure(f"Its Dask worker raised {type(error).__name__}: {error}", refused=True)
    finally:
        future.release()
    unpack(archive, trial.folder)
    assert isinstance(outcome, CellOutcome)
    return outcome


def _work(payload: Payload, sweep: str) -> tuple[CellOutcome, bytes]:
    """On a worker, whose threads count as its cores."""
    from distributed import get_worker

    worker = get_worker()
    with _lock:
        runners = _runners.setdefault((worker.address, sweep), Runners(worker.state.nthreads))
    return carry_out(payload, runners.run, worker.local_directory)


def _dismiss_everywhere(client: Any, sweep: str, futures: Iterable[Any]) -> None:
    """A joined cluster outlives the sweep, and should be left with none of its processes."""
    if client.status == "running":
        with suppress(OSError):
            client.cancel(list(futures))
            client.run(_dismiss, sweep, on_error="ignore")


def _dismiss(sweep: str) -> None:
    with _lock:
        for key in [key for key in _runners if key[1] == sweep]:
            _runners.pop(key).close()
