"""Whether a stored dataset is still what its manifest says."""

from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatch
from itertools import combinations

import numpy as np

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.config.rows import STORED_SPLITS
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.datasets.shards import read_columns
from kilohertz.storage.places import Place, sizes_under

IDENTIFYING = ["row", "waveform_id", "detector", "gps"]


@dataclass(frozen=True)
class Verified:
    dataset: Place
    rows: dict[str, int]
    problems: list[str]


def verify(folder: Place) -> Verified:
    dataset = StoredDataset.open(folder.resolve())
    damaged, listed = dataset.damaged(), set(dataset.paths(*STORED_SPLITS))
    strays = [
        place
        for place in sizes_under(dataset.folder).keys() - listed
        if fnmatch(place.name, "[!._]*.parquet")
    ]
    problems = [f"{place.parent.name}/{place.name} is missing or changed" for place in damaged]
    problems += sorted(f"{place.parent.name}/{place.name} is not in the manifest" for place in strays)
    parts, promised = defaultdict(list), defaultdict[str, int](int)
    for shard in dataset.shards:
        if (path := dataset.folder / shard["name"]) not in damaged:
            parts[shard["split"]].append(read_columns(path, IDENTIFYING))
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
