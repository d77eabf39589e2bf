"""The record that is written last, and makes a folder of shards a dataset."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from kilohertz.config.rows import Split
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.shards import Shard
from kilohertz.errors import InputError
from kilohertz.storage import file_checksum, read_versioned, write_json
from kilohertz.version import __version__

FORMAT_VERSION = 1
MANIFEST = "_manifest.json"  # Parquet readers skip names that begin with an underscore


@dataclass(frozen=True)
class StoredDataset:
    folder: Path
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> "StoredDataset":
        if not (folder / MANIFEST).exists():
            raise InputError(
                f"{folder} has no {MANIFEST}, so it is no dataset, or an unfinished one: run generate"
            )
        return cls(folder, read_versioned(folder / MANIFEST, FORMAT_VERSION))

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

    @property
    def shards(self) -> list[dict[str, Any]]:
        return list(self.manifest["shards"])

    @property
    def rows(self) -> int:
        return sum(shard["rows"] for shard in self.shards)

    def paths(self, *splits: Split) -> list[Path]:
        return [self.folder / shard["name"] for shard in self.shards if shard["split"] in splits]

    def damaged(self) -> list[Path]:
        checksums = {self.folder / shard["name"]: shard["sha256"] for shard in self.shards}
        return [
            path for path, sha256 in checksums.items() if not path.exists() or file_checksum(path) != sha256
        ]


def write_manifest(plan: Plan, shards: list[Shard], folder: Path) -> StoredDataset:
    listed = [
        {
            "name": shard.name,
            "split": shard.split,
            "rows": shard.rows,
            "sha256": file_checksum(folder / shard.name),
        }
        for shard in shards
    ]
    manifest = {
        "format_version": FORMAT_VERSION,
        "id": plan.id,
        "versions": {"kilohertz": __version__}
        | {name: version(name) for name in ("numpy", "scipy", "pyarrow")},
        "recipe": plan.settings,
        "noise": plan.noise.identity,
        "shards": listed,
    }
    write_json(folder / MANIFEST, manifest)
    return StoredDataset.open(folder)
