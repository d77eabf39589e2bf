"""A dataset as one HDF5 file: a group for each split, and an array for each column."""

from pathlib import Path

import h5py

from kilohertz.arrays import row_count
from kilohertz.config.rows import STORED_SPLITS
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.datasets.shards import read_columns
from kilohertz.errors import InputError
from kilohertz.storage.files import atomic
from kilohertz.storage.records import to_json

FORMAT_VERSION = 1


def write_hdf5(dataset: StoredDataset, path: Path) -> None:
    if damaged := dataset.damaged():
        raise InputError(f"{damaged[0]} is missing or changed: run generate again")
    with atomic(path) as partial, h5py.File(partial, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, manifest=to_json(dataset.manifest))
        for split in STORED_SPLITS:
            group, first = file.create_group(split), 0
            rows = sum(shard["rows"] for shard in dataset.shards if shard["split"] == split)
            for shard in dataset.paths(split):
                columns = read_columns(shard)
                for name, values in columns.items():
                    dtype = h5py.string_dtype() if values.dtype == object else values.dtype
                    column = group.require_dataset(name, (rows, *values.shape[1:]), dtype)
                    column[first : first + len(values)] = values
                first += row_count(columns)
