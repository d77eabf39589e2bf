"""Shards, written by Ray Data."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kilohertz.cluster.session import Session
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.shards import Shard, write_shard


def write_shards(session: Session, plan: Plan, shards: list[Shard], folder: Path) -> Iterator[Shard]:
    """Yield each shard once it is on disk.

    Workers write under fixed names. `Dataset.write_parquet` picks random ones, so a rerun would double rows.
    """
    session.start()
    import ray
    import ray.data

    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    shared = ray.put((plan, shards))

    def write(item: dict[str, Any]) -> dict[str, Any]:
        own_plan, own_shards = ray.get(shared)
        write_shard(own_plan, own_shards[item["item"]], folder)
        return item

    indices = ray.data.from_items(list(range(len(shards))), override_num_blocks=len(shards))
    try:
        for item in indices.map(write, compute=ray.data.TaskPoolStrategy(size=session.cpus)).iter_rows():
            yield shards[item["item"]]
    except ray.exceptions.RayTaskError as error:
        raise error.cause.__cause__ or error.cause from None
