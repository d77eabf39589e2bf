"""Parquet files of rows, with fixed names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.config.rows import Split
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.rows import make_rows
from kilohertz.storage.cache import local_copy
from kilohertz.storage.files import atomic, file_checksum
from kilohertz.storage.places import Place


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


def write_shard(plan: Plan, shard: Shard, folder: Place) -> dict[str, Any]:
    """Write it unless it is there whole, and return its entry in the manifest."""
    place = folder / shard.name
    if _is_whole(shard, place):
        return _entry(shard, place)
    table = shard_table(plan, shard)
    with atomic(place) as partial:
        # Noise neither compresses nor repeats, and trying costs more than the write.
        pq.write_table(table, partial, compression="none", use_dictionary=False, write_statistics=False)
        return _entry(shard, partial)


def _entry(shard: Shard, place: Place) -> dict[str, Any]:
    stored = {"bytes": place.stat().st_size, "sha256": file_checksum(place)}
    return {"name": shard.name, "split": shard.split, "rows": shard.rows} | stored


def _is_whole(shard: Shard, place: Place) -> bool:
    try:
        with place.open("rb") as file:
            return bool(pq.read_metadata(file).num_rows == shard.rows)
    except (OSError, pa.ArrowInvalid):
        return False


def read_columns(place: Place, names: Sequence[str] | None = None) -> Columns:
    """From S3, only these columns' bytes are fetched."""
    with place.open("rb") as file:
        return _to_columns(pq.ParquetFile(file).read(names, use_threads=False))


def read_shard(place: Place) -> Columns:
    """The numeric columns: the features and most of the truth."""
    file = pq.ParquetFile(local_copy(place))
    numeric = [field.name for field in file.schema_arrow if not pa.types.is_string(field.type)]
    return _to_columns(file.read(numeric, use_threads=False))


def _to_columns(table: pa.Table) -> Columns:
    return {name: _to_numpy(table[name].combine_chunks()) for name in table.column_names}


def _to_arrow(values: Array) -> pa.Array:
    if values.ndim == 1:
        return pa.array(values)
    return pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(values))


def _to_numpy(column: pa.Array) -> Array:
    is_tensor = isinstance(column, pa.FixedShapeTensorArray)
    return np.asarray(column.to_numpy_ndarray() if is_tensor else column.to_numpy(zero_copy_only=False))
