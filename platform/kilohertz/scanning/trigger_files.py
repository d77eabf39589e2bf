"""Events as HDF5 in the mock data challenge's layout, and as CSV."""

import csv
from pathlib import Path
from typing import Any

import h5py

from kilohertz.arrays import Columns
from kilohertz.storage.files import atomic

FORMAT_VERSION = 1
SUFFIXES = (".hdf5", ".hdf", ".h5", ".csv")


def write_triggers(path: Path, events: Columns, attributes: dict[str, Any]) -> None:
    with atomic(path) as partial:
        if path.suffix.lower() == ".csv":
            with partial.open("w", newline="", encoding="utf-8") as text:
                rows = zip(*(map(_cell, values.tolist()) for values in events.values()), strict=True)
                csv.writer(text).writerows([events, *rows])
        else:
            with h5py.File(partial, "w") as file:
                file.attrs.update(attributes, format_version=FORMAT_VERSION)
                for name, values in events.items():
                    file[name] = values.astype(h5py.string_dtype()) if values.dtype.kind in "UO" else values


def _cell(value: Any) -> Any:
    """A detector's name comes from the strain file, and a spreadsheet must not take it for a formula."""
    return f"'{value}" if isinstance(value, str) and not value[:1].isalnum() else value
