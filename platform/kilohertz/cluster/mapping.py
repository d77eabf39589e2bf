"""One function over many items, on Ray Data."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from kilohertz.cluster.resources import Need
from kilohertz.cluster.session import Session
from kilohertz.errors import InputError, RunError

T = TypeVar("T")
R = TypeVar("R")

REQUEST_INTERVAL_S = 1


@lru_cache(maxsize=1)
def _unpacked(shared: Any) -> Any:
    """Once in each worker, and not once for each item."""
    import ray

    return ray.get(shared)


def spread(session: Session, work: Callable[[T], R], items: Sequence[T]) -> Iterator[tuple[int, R]]:
    """Each item's index and result, as they finish. An error meant for the user is raised as it was."""
    session.wait_for(Need(1))
    import ray
    import ray.data

    from kilohertz.cluster.nodes import hide_unallotted_gpus

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    shared = ray.put((work, items))

    def run(row: dict[str, Any]) -> dict[str, Any]:
        hide_unallotted_gpus()
        own_work, own_items = _unpacked(shared)
        outcome: tuple[R | None, Exception | None]
        try:
            outcome = own_work(own_items[row["item"]]), None
        except (InputError, RunError, OSError) as error:  # Ray Data would pass on only its own wrapper
            outcome = None, error
        return row | {"outcome": ray.cloudpickle.dumps(outcome)}

    indices = ray.data.from_items(list(range(len(items))), override_num_blocks=len(items))
    rows = indices.map(run, compute=ray.data.TaskPoolStrategy(size=session.cpus)).iter_rows()
    next_request = 0.0
    try:
        for done, row in enumerate(rows, 1):
            # Ray Data's own request grows too slowly, and replaces ours from time to time.
            if time.monotonic() > next_request:
                session.ask_for_cores(len(items) - done)
                next_request = time.monotonic() + REQUEST_INTERVAL_S
            result, error = ray.cloudpickle.loads(row["outcome"])
            if error:
                raise error
            yield row["item"], result
    finally:
        session.ask_for_cores(0)
