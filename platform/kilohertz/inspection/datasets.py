"""A dataset: where it came from, what its rows hold, and the very inputs that a network gets."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from matplotlib.figure import Figure

from kilohertz.arrays import Array, Columns
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.datasets.shards import read_columns, read_shard
from kilohertz.storage.cache import local_copy

COUNTED = ("family", "detector", "glitch")
DRAWN_SIGNALS, DRAWN_OTHERS = 3, 2


def _inputs(dataset: StoredDataset) -> dict[str, list[int]]:
    schema = pq.read_schema(local_copy(dataset.paths("train")[0]))
    return {
        field.name: field.type.shape for field in schema if isinstance(field.type, pa.FixedShapeTensorType)
    }


def facts(dataset: StoredDataset) -> dict[str, Any]:
    manifest, rows = dataset.manifest, Counter[str]()
    counts = {name: Counter[str]() for name in COUNTED}
    for shard in dataset.shards:
        rows[shard["split"]] += shard["rows"]
        for name, values in read_columns(dataset.folder / shard["name"], COUNTED).items():
            counts[name].update(values)
    return (
        {"id": dataset.id, "task": manifest["recipe"]["task"], "rows": dict(rows), "inputs": _inputs(dataset)}
        | {f"rows_by_{name}": dict(own.most_common()) for name, own in counts.items()}
        | {name: manifest[name] for name in ("format_version", "versions", "recipe")}
    )


def picture(dataset: StoredDataset) -> Figure:
    """Signals from loud to quiet, then rows without one, all from the first shard."""
    columns, inputs = read_shard(dataset.paths("train")[0]), _inputs(dataset)
    rows = _examples(columns)
    figure = Figure(figsize=(5.5 * len(inputs), 2.3 * len(rows)), layout="constrained")
    for row, strip in zip(rows, figure.subplots(len(rows), len(inputs), squeeze=False), strict=True):
        content = f"SNR {columns['snr'][row]:.1f}" if columns["is_signal"][row] else "no signal"
        for name, axes in zip(inputs, strip, strict=True):
            values = _as_plane(columns[name][row].astype(float))
            if min(values.shape) <= 4:
                axes.plot(values.T if len(values) <= 4 else values, linewidth=0.7)
            else:
                axes.imshow(values, origin="lower", aspect="auto", interpolation="none")
            axes.set_title(f"Row {columns['row'][row]}, {content}: {name}", parse_math=False)
    return figure


def _examples(columns: Columns) -> Array:
    signals = np.argsort(-columns["snr"])[: columns["is_signal"].sum()]
    chosen = [part[len(part) // 3] for part in np.array_split(signals, DRAWN_SIGNALS) if len(part)]
    return np.array([*chosen, *np.flatnonzero(~columns["is_signal"])[:DRAWN_OTHERS]])


def _as_plane(values: Array) -> Array:
    return np.atleast_2d(values.reshape(-1, values.shape[-1]))
