"""generate: a recipe becomes a dataset, or finds the one it made before."""

import logging
import shutil
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kilohertz.cluster.mapping import spread
from kilohertz.cluster.session import Session
from kilohertz.config.rows import STORED_SPLITS
from kilohertz.config.site import Site
from kilohertz.datasets.manifest import MANIFEST, StoredDataset, write_manifest
from kilohertz.datasets.plan import Plan, make_plan
from kilohertz.datasets.shards import Shard, plan_shards, shard_table, write_shard
from kilohertz.errors import InputError
from kilohertz.storage.locks import exclusive
from kilohertz.storage.places import Place, sizes_under
from kilohertz.task import Recipe

log = logging.getLogger(__name__)

SHARD_BYTES = 32 * 2**20
FEWEST_SHARDS = 8
PROGRESS_INTERVAL_S = 3


@dataclass(frozen=True)
class Generated:
    dataset: Place
    rows: int
    splits: dict[str, int]
    size_bytes: int  # an estimate in a dry run
    estimated_core_seconds: float | None = None  # only in a dry run


@dataclass(frozen=True)
class Cost:
    bytes_per_row: float
    seconds_per_row: float


def task_label(recipe: Recipe) -> str:
    return recipe.task.rpartition(":")[2].lower()


def dataset_folder(plan: Plan, site: Site) -> Place:
    return site.output / "datasets" / f"{task_label(plan.recipe)}-{plan.id}"


def generate(recipe: Recipe, site: Site, *, dry_run: bool = False) -> Generated:
    splits = {str(split): rows for split, rows in recipe.dataset.rows.items()}
    if dry_run:
        plan, rows = make_plan(recipe), sum(splits.values())
        cost = measure_cost(plan)
        size = round(rows * cost.bytes_per_row)
        return Generated(dataset_folder(plan, site), rows, splits, size, rows * cost.seconds_per_row)
    with Session(site, recipe) as session:
        dataset = ensure_dataset(plan_for(recipe, session), session)
    return Generated(dataset.folder, dataset.rows, splits, sum(shard["bytes"] for shard in dataset.shards))


def plan_for(recipe: Recipe, session: Session) -> Plan:
    """A plan that the session's workers can carry out."""
    session.require_output()
    return make_plan(recipe, inputs=session.inputs_folder)


def measure_cost(plan: Plan) -> Cost:
    """From the second of two blocks, since the first also pays for imports and FFT plans."""
    for _ in range(2):
        started = time.perf_counter()
        table = shard_table(plan, Shard("train", range(1), plan.block_rows))
    return Cost(table.nbytes / len(table), (time.perf_counter() - started) / plan.block_rows)


def ensure_dataset(plan: Plan, session: Session) -> StoredDataset:
    folder = dataset_folder(plan, session.site)
    with exclusive(folder):
        if (folder / MANIFEST).is_file():
            stored = StoredDataset.open(folder)
            # S3 guards its objects' content, and checking would download them all.
            if not (damaged := stored.damaged(by_checksum=isinstance(folder, Path))):
                log.info("Reusing the %s rows in %s", f"{stored.rows:,}", folder)
                return stored
            log.info("%d shards are damaged or missing, and will be made again", len(damaged))
            for path in [folder / MANIFEST, *damaged]:
                path.unlink(missing_ok=True)
        cost, total = measure_cost(plan), sum(plan.recipe.dataset.rows.values())
        present = {
            place: size for split in STORED_SPLITS for place, size in sizes_under(folder / split).items()
        }
        if isinstance(folder, Path):
            _require_room(total * cost.bytes_per_row - sum(present.values()), folder)
        shard_rows = session.site.shard_rows or round(
            min(SHARD_BYTES / cost.bytes_per_row, total / FEWEST_SHARDS), -2
        )
        shards = plan_shards(plan, int(shard_rows))
        planned = {folder / shard.name: shard for shard in shards}
        for leftover in present.keys() - planned.keys():  # partial files, and shards of another size
            leftover.unlink(missing_ok=True)
        _warn_of_reused_noise(plan)
        missing = {shard for place, shard in planned.items() if place not in present}
        return write_manifest(plan, _write(plan, shards, missing, cost, folder, session), folder)


def _require_room(size: float, folder: Path) -> None:
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(f"the dataset needs {size / 1e9:.1f} GB, and {folder} has {free / 1e9:.1f} GB free")


def _warn_of_reused_noise(plan: Plan) -> None:
    wanted = plan.recipe.dataset.train_rows
    distinct = sum(rows for _, rows in plan.independent_rows("train", wanted))
    if distinct < 0.9 * wanted:
        log.info(
            "The real noise holds %s separate windows for %s training rows, so they overlap",
            f"{distinct:,}",
            f"{wanted:,}",
        )


def _write(
    plan: Plan, shards: list[Shard], missing: set[Shard], cost: Cost, folder: Place, session: Session
) -> list[dict[str, Any]]:
    """The manifest's entries. Workers get the shards that exist too, to check them."""
    rows = sum(shard.rows for shard in missing)
    size, cpus = rows * cost.bytes_per_row, min(session.cpus, len(shards))
    log.info(
        "Generating %s rows: about %.0f MB, and %.0f s on %d core%s",
        f"{rows:,}",
        size / 1e6,
        np.ceil(rows * cost.seconds_per_row / cpus),
        cpus,
        "s" * (cpus > 1),
    )
    started = last_shown = time.monotonic()
    done, entries = 0, {}
    # Workers write under fixed names. Ray's `write_parquet` picks random ones, so a rerun would double rows.
    for index, entry in spread(session, partial(write_shard, plan, folder=folder), shards):
        entries[index] = entry
        if shards[index] not in missing:
            continue
        done, now = done + shards[index].rows, time.monotonic()
        if now - last_shown > PROGRESS_INTERVAL_S or done == rows:
            rate, last_shown = done / (now - started), now
            log.info(
                "  %s of %s rows, %s a second, %.0f s to go",
                f"{done:,}",
                f"{rows:,}",
                f"{rate:,.0f}",
                (rows - done) / rate,
            )
    return [entries[index] for index in range(len(shards))]
