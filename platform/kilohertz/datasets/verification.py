"""Whether a stored dataset is still what its manifest says."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.datasets.manifest import StoredDataset

IDENTIFYING = ["row", "waveform_id", "detector", "gps"]


@dataclass(frozen=True)
class Verified:
    dataset: Path
    rows: dict[str, int]
    problems: list[str]


def verify(folder: Path) -> Verified:
    dataset = StoredDataset.open(folder.resolve())
    damaged, listed = dataset.damaged(), {dataset.folder / shard["name"] for shard in dataset.shards}
    problems = [f"{path.relative_to(dataset.folder)} is missing or changed" for path in damaged]
    strays = set(dataset.folder.glob("*/[!._]*.parquet")) - listed
    problems += [f"{path.relative_to(dataset.folder)} is not in the manifest" for path in sorted(strays)]
    parts, promised = defaultdict(list), defaultdict[str, int](int)
    for shard in dataset.shards:
        if (path := dataset.folder / shard["name"]) not in damaged:
            table = pq.ParquetFile(path).read(IDENTIFYING)
            parts[shard["split"]].append({name: table[name].to_numpy() for name in IDENTIFYING})
            promised[shard["split"]] += shard["rows"]
    splits = {split: concatenate(own) for split, own in parts.items()}
    for split, rows in splits.items():
        if not len(rows["row"]) == len(np.unique(rows["row"])) == promised[split]:
            problems.append(f"{split} should hold {promised[split]:,} different rows, and does not")
    window = dataset.manifest["recipe"]["conditioning"]["window"]
    for (first, ours), (second, theirs) in combinations(splits.items(), 2):
        if np.isin(ours["waveform_id"], theirs["waveform_id"]).any():
            problems.append(f"{first} and {second} share waveforms")
        if _share_strain(ours, theirs, window["samples"] / window["sample_rate_hz"]):
            problems.append(f"{first} and {second} share real noise")
    return Verified(dataset.folder, {split: len(rows["row"]) for split, rows in splits.items()}, problems)


def _share_strain(ours: Columns, theirs: Columns, window_s: float) -> bool:
    def times(rows: Columns, detector: str) -> Array:
        return np.sort(rows["gps"][(rows["detector"] == detector) & np.isfinite(rows["gps"])])

    for detector in set(ours["detector"]):
        own, other = times(ours, detector), times(theirs, detector)
        if (np.searchsorted(other, own - window_s, "right") < np.searchsorted(other, own + window_s)).any():
            return True
    return False
