"""Each machine's own copies of what it reads from S3."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from kilohertz.storage.files import atomic
from kilohertz.storage.places import Place, Uri
from kilohertz.storage.records import fingerprint

DISK_SHARE = 0.5  # of the room that the disk would have without the copies


def cache_folder() -> Path:
    return user_cache_path("kilohertz")


def local_copy(place: Place) -> Path:
    """A local file with this name and content. A changed object is fetched again."""
    if isinstance(place, Path):
        return place
    stat, copies = place.stat(), cache_folder() / "objects"
    path = copies / fingerprint([place, *stat]) / place.name
    try:
        os.utime(path)
    except FileNotFoundError:
        copies.mkdir(parents=True, exist_ok=True)
        _make_room(copies, stat.st_size)
        with atomic(path) as partial:
            place.download(partial)
    return path


def _make_room(copies: Path, size: int) -> None:
    """Drop what has been unused for longest."""
    held = []
    for path in copies.glob("*/[!.]*"):
        with suppress(FileNotFoundError):  # other workers share the folder
            held.append((path.stat().st_mtime, path.stat().st_size, path))
    total = sum(own for _, own, _ in held)
    excess = total + size - DISK_SHARE * (total + shutil.disk_usage(copies).free)
    for _, own, path in sorted(held):
        if excess > 0:
            shutil.rmtree(path.parent, ignore_errors=True)
            excess -= own


def published(place: Place, checksum: str, folder: Uri) -> Uri:
    """The same file on S3, where every node can read it."""
    if isinstance(place, Uri):
        return place
    if not (copy := folder / checksum[:16] / place.name).is_file():
        copy.upload(place)
    return copy


def local_folder(folder: Place, scratch: Path) -> Path:
    """The folder itself, or its files fetched into `scratch`."""
    if isinstance(folder, Path):
        return folder
    for stored in folder.listing():
        with atomic(scratch / stored.removeprefix(f"{folder}/")) as partial:
            stored.download(partial)
    return scratch
