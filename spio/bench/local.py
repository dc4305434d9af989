"""`launcher=local`: cells side by side on this machine."""

from collections.abc import Generator, Sequence
from contextlib import closing

import joblib

from spio.bench.cell import Order, Outcome
from spio.bench.runners import Runners


def run_locally(
    orders: Sequence[Order], cores: int
) -> Generator[tuple[Order, Outcome], None, None]:
    at_once = max(1, cores // min(order.settings.jobs or cores for order in orders))
    parallel = joblib.Parallel(
        at_once, backend="threading", return_as="generator_unordered", batch_size=1
    )
    with closing(Runners(cores)) as runners:

        def run(order: Order) -> tuple[Order, Outcome]:
            return order, runners.run(order)

        yield from parallel(joblib.delayed(run)(order) for order in orders)
