"""A dataset as one HDF5 file: a group for each split, and an array for each column."""

from pathlib import Path

import h5py
import pyarrow.parquet as pq

from kilohertz.config.rows import STORED_SPLITS
from kilohertz.datasets.manifest import MANIFEST, StoredDataset
from kilohertz.datasets.shards import to_numpy
from kilohertz.errors import InputError
from kilohertz.storage import atomic

FORMAT_VERSION = 1


def write_hdf5(dataset: StoredDataset, path: Path) -> None:
    if damaged := dataset.damaged():
        raise InputError(f"{damaged[0]} is missing or changed: run generate again")
    with atomic(path) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, manifest=(dataset.folder / MANIFEST).read_text())
        for split in STORED_SPLITS:
            group, first = file.create_group(split), 0
            rows = sum(shard["rows"] for shard in dataset.shards if shard["split"] == split)
            for shard in dataset.paths(split):
                table = pq.ParquetFile(shard).read()
                for name in table.column_names:
                    values = to_numpy(table[name].combine_chunks())
                    dtype = h5py.string_dtype() if values.dtype == object else values.dtype
                    column = group.require_dataset(name, (rows, *values.shape[1:]), dtype)
                    column[first : first + len(values)] = values
                first += len(table)
