"""generate: a recipe becomes a dataset, or finds the one it made before."""

import logging
import shutil
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from kilohertz.cluster.mapping import spread
from kilohertz.cluster.session import Session
from kilohertz.config.site import Site
from kilohertz.datasets.manifest import MANIFEST, StoredDataset, write_manifest
from kilohertz.datasets.plan import Plan, make_plan
from kilohertz.datasets.shards import Shard, is_whole, plan_shards, shard_table, write_shard
from kilohertz.errors import InputError
from kilohertz.storage import exclusive
from kilohertz.task import Recipe

log = logging.getLogger(__name__)

SHARD_BYTES = 32 * 2**20
FEWEST_SHARDS = 8
PROGRESS_INTERVAL_S = 3


@dataclass(frozen=True)
class Generated:
    dataset: Path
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


def dataset_folder(plan: Plan, site: Site) -> Path:
    return site.output / "datasets" / f"{task_label(plan.recipe)}-{plan.id}"


def generate(recipe: Recipe, site: Site, *, dry_run: bool = False) -> Generated:
    plan = make_plan(recipe)
    splits = {str(split): rows for split, rows in recipe.dataset.rows.items()}
    rows = sum(splits.values())
    if dry_run:
        cost = measure_cost(plan)
        return Generated(
            dataset_folder(plan, site),
            rows,
            splits,
            round(rows * cost.bytes_per_row),
            rows * cost.seconds_per_row,
        )
    with Session(site) as session:
        dataset = ensure_dataset(plan, session)
    size = sum(path.stat().st_size for path in dataset.paths(*recipe.dataset.rows))
    return Generated(dataset.folder, dataset.rows, splits, size)


def measure_cost(plan: Plan) -> Cost:
    """From the second of two blocks, since the first also pays for imports and FFT plans."""
    for _ in range(2):
        started = time.perf_counter()
        table = shard_table(plan, Shard("train", range(1), plan.block_rows))
    return Cost(table.nbytes / len(table), (time.perf_counter() - started) / plan.block_rows)


def ensure_dataset(plan: Plan, session: Session) -> StoredDataset:
    folder = dataset_folder(plan, session.site)
    with exclusive(folder):
        if (folder / MANIFEST).exists():
            stored = StoredDataset.open(folder)
            if not (damaged := stored.damaged()):
                log.info("Reusing the %s rows in %s", f"{stored.rows:,}", folder)
                return stored
            log.info("%d shards are damaged or missing, and will be made again", len(damaged))
            for path in [*damaged, folder / MANIFEST]:
                path.unlink(missing_ok=True)
        cost, total = measure_cost(plan), sum(plan.recipe.dataset.rows.values())
        on_disk = sum(path.stat().st_size for path in folder.glob("*/*"))
        _require_room(total * cost.bytes_per_row - on_disk, folder)
        shard_rows = session.site.shard_rows or round(
            min(SHARD_BYTES / cost.bytes_per_row, total / FEWEST_SHARDS), -2
        )
        shards = plan_shards(plan, int(shard_rows))
        whole = {folder / shard.name for shard in shards if is_whole(shard, folder)}
        for leftover in set(folder.glob("*/*")) - whole:  # partial files, and shards of another size
            leftover.unlink()
        _warn_of_reused_noise(plan)
        _write(plan, [shard for shard in shards if folder / shard.name not in whole], cost, folder, session)
        return write_manifest(plan, shards, folder)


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


def _write(plan: Plan, shards: list[Shard], cost: Cost, folder: Path, session: Session) -> None:
    if not shards:
        return
    rows = sum(shard.rows for shard in shards)
    size = rows * cost.bytes_per_row
    cpus = session.start().cpus
    log.info(
        "Generating %s rows: about %.0f MB, and %.0f s on %d core%s",
        f"{rows:,}",
        size / 1e6,
        np.ceil(rows * cost.seconds_per_row / cpus),
        cpus,
        "s" * (cpus > 1),
    )
    started = last_shown = time.monotonic()
    done = 0
    # Workers write under fixed names. Ray's `write_parquet` picks random ones, so a rerun would double rows.
    for index, _ in spread(session, partial(write_shard, plan, folder=folder), shards):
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
