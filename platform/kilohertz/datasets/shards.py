"""Parquet files of rows, with fixed names."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.config.rows import Split
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.rows import make_rows
from kilohertz.storage import atomic


@dataclass(frozen=True)
class Shard:
    split: Split
    blocks: range
    rows: int

    @property
    def name(self) -> str:
        return f"{self.split}/blocks-{self.blocks[0]:08d}-{self.blocks[-1]:08d}.parquet"


def plan_shards(plan: Plan, shard_rows: int) -> list[Shard]:
    step = max(1, round(shard_rows / plan.block_rows))
    shards = []
    for split, rows in plan.recipe.dataset.rows.items():
        for first in plan.blocks(rows)[::step]:
            blocks = plan.blocks(rows)[first : first + step]
            shards.append(
                Shard(split, blocks, min(rows, blocks.stop * plan.block_rows) - first * plan.block_rows)
            )
    return shards


def shard_table(plan: Plan, shard: Shard) -> pa.Table:
    blocks = make_rows(plan, shard.split, plan.recipe.dataset.rows[shard.split], shard.blocks)
    columns = concatenate([rows.truth | plan.recipe.features.stored(rows.windows) for rows in blocks])
    return pa.table({name: _to_arrow(values) for name, values in columns.items()})


def write_shard(plan: Plan, shard: Shard, folder: Path) -> None:
    table = shard_table(plan, shard)
    with atomic(folder / shard.name) as partial:
        # Noise neither compresses nor repeats, and trying costs more than the write.
        pq.write_table(table, partial, compression="none", use_dictionary=False, write_statistics=False)


def is_whole(shard: Shard, folder: Path) -> bool:
    try:
        return bool(pq.read_metadata(folder / shard.name).num_rows == shard.rows)
    except (OSError, pa.ArrowInvalid):
        return False


def read_shard(path: Path) -> Columns:
    """The numeric columns: the features and most of the truth."""
    file = pq.ParquetFile(path)
    numeric = [field.name for field in file.schema_arrow if not pa.types.is_string(field.type)]
    table = file.read(numeric, use_threads=False)
    return {name: to_numpy(table[name].combine_chunks()) for name in numeric}


def _to_arrow(values: Array) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(values))


def to_numpy(column: pa.Array) -> Array:
    is_tensor = isinstance(column, pa.FixedShapeTensorArray)
    return np.asarray(column.to_numpy_ndarray() if is_tensor else column.to_numpy(zero_copy_only=False))
