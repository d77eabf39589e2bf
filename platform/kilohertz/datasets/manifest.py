"""The record that is written last, and makes a folder of shards a dataset."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated, Any

from pydantic import BaseModel, Field, PositiveInt

from kilohertz.config.rows import Split
from kilohertz.datasets.plan import Plan
from kilohertz.errors import InputError
from kilohertz.storage.files import file_checksum
from kilohertz.storage.places import Place, sizes_under
from kilohertz.storage.records import read_versioned, write_json
from kilohertz.version import __version__

FORMAT_VERSION = 1
MANIFEST = "_manifest.json"  # Parquet readers skip names that begin with an underscore


class _Shard(BaseModel):
    name: Annotated[
        str, Field(pattern=r"^(train|validation|test)/[\w-]+\.parquet$")
    ]  # never outside the folder
    split: Split
    rows: int
    bytes: int
    sha256: str


class _Window(BaseModel):
    samples: int
    sample_rate_hz: PositiveInt


class _Conditioning(BaseModel):
    window: _Window


class _Recipe(BaseModel):
    task: str
    conditioning: _Conditioning


class _Manifest(BaseModel):
    id: str
    versions: dict[str, str]
    recipe: _Recipe
    shards: Annotated[list[_Shard], Field(min_length=1)]


@dataclass(frozen=True)
class StoredDataset:
    folder: Place
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Place) -> "StoredDataset":
        if not (folder / MANIFEST).is_file():
            raise InputError(
                f"{folder} has no {MANIFEST}, so it is no dataset, or an unfinished one: run generate"
            )
        return cls(folder, read_versioned(folder / MANIFEST, FORMAT_VERSION, _Manifest))

    @property
    def id(self) -> str:
        return str(self.manifest["id"])

    @property
    def shards(self) -> list[dict[str, Any]]:
        return list(self.manifest["shards"])

    @property
    def rows(self) -> int:
        return sum(shard["rows"] for shard in self.shards)

    def paths(self, *splits: Split) -> list[Place]:
        return [self.folder / shard["name"] for shard in self.shards if shard["split"] in splits]

    def damaged(self, *, by_checksum: bool = True) -> list[Place]:
        """The shards that are missing, or differ from the manifest in size or content."""
        sizes, shards = (
            sizes_under(self.folder),
            {self.folder / shard["name"]: shard for shard in self.shards},
        )
        return [
            place
            for place, shard in shards.items()
            if sizes.get(place) != shard["bytes"] or (by_checksum and file_checksum(place) != shard["sha256"])
        ]


def write_manifest(plan: Plan, listed: list[dict[str, Any]], folder: Place) -> StoredDataset:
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
