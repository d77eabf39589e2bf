"""Where a file is: a local path, or an object on S3 that answers to the same few methods."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple
from urllib.parse import unquote

from kilohertz.errors import InputError

SCHEME = "s3://"


class Stat(NamedTuple):
    st_size: int
    st_mtime: float


@cache
def _filesystem(bucket: str) -> Any:
    from pyarrow import fs

    # The AWS environment gives endpoint and credentials. A delayed open makes a small file one PUT.
    return fs.FileSystem.from_uri(f"{SCHEME}{bucket}?allow_delayed_open=true")[0]


class Uri(str):
    """`s3://bucket/key`. An object appears whole or not at all, and a folder is only a prefix."""

    @property
    def _key(self) -> str:
        return self.removeprefix(SCHEME)

    @property
    def _store(self) -> Any:
        return _filesystem(self._key.partition("/")[0])

    def __truediv__(self, name: str) -> "Uri":
        return Uri(f"{self}/{name}")

    @property
    def name(self) -> str:
        return self.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix

    @property
    def parent(self) -> "Uri":
        return Uri(self.rpartition("/")[0])

    def resolve(self) -> "Uri":
        return self

    def as_uri(self) -> str:
        return str(self)

    def is_file(self) -> bool:
        return bool(self._store.get_file_info(self._key).is_file)

    def is_dir(self) -> bool:
        return bool(self._store.get_file_info(self._key).type.name == "Directory")

    def stat(self) -> Stat:
        if not (info := self._store.get_file_info(self._key)).is_file:
            raise FileNotFoundError(2, "No such object", str(self))
        return Stat(info.size, info.mtime.timestamp())

    def open(self, mode: Literal["rb"]) -> IO[bytes]:
        file: IO[bytes] = self._store.open_input_file(self._key)
        return file

    def read_bytes(self) -> bytes:
        with self.open("rb") as file:
            return file.read()

    def unlink(self, missing_ok: Literal[True]) -> None:
        with suppress(FileNotFoundError):
            self._store.delete_file(self._key)

    def upload(self, source: Path) -> None:
        """In one write, so that Ctrl-C leaves no part. pyarrow's `copy_files` would hide a failed upload."""
        content = source.read_bytes()
        with self._store.open_output_stream(self._key, compression=None) as stream:
            stream.write(content)

    def download(self, target: Path) -> None:
        from pyarrow import fs

        fs.copy_files(self._key, str(target), self._store, fs.LocalFileSystem(), chunk_size=2**24)

    def listing(self) -> dict["Uri", Stat]:
        from pyarrow import fs

        found = self._store.get_file_info(fs.FileSelector(self._key, allow_not_found=True, recursive=True))
        return {
            Uri(SCHEME + each.path): Stat(each.size, each.mtime.timestamp()) for each in found if each.is_file
        }


Place = Path | Uri


def place_of(name: str | Path, folder: Place = Path()) -> Place:
    """What a user's path or URI names. A relative path starts from `folder`."""
    scheme, is_uri, rest = str(name).partition("://")
    if not is_uri:
        return folder / str(Path(name).expanduser())
    if scheme.lower() == "file":
        return Path(unquote(rest))
    if scheme.lower() != "s3" or not rest.strip("/"):
        raise InputError(f"{name} is neither a path nor s3://bucket/folder")
    return Uri(SCHEME + "/".join(filter(None, rest.split("/"))))


def sizes_under(folder: Place) -> dict[Place, int]:
    """The bytes of each file in a folder or below it."""
    if isinstance(folder, Uri):
        return {place: stat.st_size for place, stat in folder.listing().items()}
    return {path: path.stat().st_size for path in folder.rglob("*") if path.is_file()}


def find_files(pattern: str, source: object, folder: Place = Path()) -> list[Place]:
    """The files that a name or a glob pattern stands for, from `folder`. There must be one."""
    place, matches = place_of(pattern, folder), list[Place]()
    if place.is_file():
        matches += [place]
    elif isinstance(place, Uri):
        under = Uri(re.split(r"[*?[]", place)[0]).parent.listing() if place.count("/") > 2 else {}
        matches += (key for key in under if key.count("/") == place.count("/") and fnmatchcase(key, place))
    else:
        matches += Path(place.anchor).glob(str(place.relative_to(place.anchor)))
    if not matches:
        raise InputError(f"{source}: no file matches {pattern}")
    return sorted((match.resolve() for match in matches), key=str)
