"""A runner's own process: orders come in on standard input, and outcomes leave on its output."""

import os
import pickle
import queue
import threading
from typing import Any, BinaryIO

from spio.workers.launch import launcher


def serve() -> None:
    orders: queue.SimpleQueue[Any] = queue.SimpleQueue()
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # whatever a library prints must not be taken for an outcome
    launcher()  # the workers' libraries load beside ours

    from spio.bench.measure import measure

    threading.Thread(target=_listen, args=(incoming, orders), daemon=True).start()
    while True:
        order = orders.get()
        launcher().wait_until_ready()
        pickle.dump(measure(order), outgoing)
        outgoing.flush()


def _listen(incoming: BinaryIO, orders: "queue.SimpleQueue[Any]") -> None:
    try:
        while True:
            orders.put(pickle.load(incoming))
    finally:
        os._exit(1)  # the sweep is gone, even in mid-cell; the fork server follows this process
