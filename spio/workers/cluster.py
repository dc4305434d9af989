"""A Dask cluster, started here or joined by its scheduler's address."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spio.core import __version__
from spio.core.extras import optional_library
from spio.runtime.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def connect(cores: int, jobs: int, address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or of workers started here, of `jobs` threads."""
    distributed = optional_library("distributed", "dask")
    if address is None:
        with (
            distributed.LocalCluster(
                n_workers=max(1, cores // jobs),
                threads_per_worker=jobs,
                processes=True,
                host="127.0.0.1",
                dashboard_address=None,
                # The scheduler serves a few pages even with no dashboard, by default on port 8787.
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,
            ) as cluster,
            distributed.Client(cluster) as client,
        ):
            yield client
        return
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot join a Dask scheduler at {address} ({error}). Give the address that "
            "`dask scheduler` prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        _check_workers(client)
        yield client


def worker_threads(client: Any) -> list[int]:
    try:
        if client.status == "running":
            return list(client.nthreads().values())
    except OSError:
        pass
    raise scheduler_lost()


def scheduler_lost() -> OSError:
    return ConnectionError(
        "The Dask scheduler is gone. Run the command again to go on (a fit with resume=true)"
    )


def _check_workers(client: Any) -> None:
    def version() -> str | None:  # local, so that it is sent whole to workers that lack spio
        try:
            import spio.core
        except ImportError:
            return None
        return spio.core.__version__

    for worker, found in client.run(version).items():
        if found != __version__:
            has = f"spio {found}" if found else "no spio"
            raise InputError(f"The Dask worker {worker} has {has}. Install {__version__} there.")
