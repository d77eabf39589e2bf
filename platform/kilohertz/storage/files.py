"""Files that appear whole or not at all."""

import errno
import hashlib
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kilohertz.errors import InputError, RunError
from kilohertz.storage.places import Place, Uri


@contextmanager
def atomic(place: Place) -> Iterator[Path]:
    """A temporary path that becomes `place` on success. Parquet readers skip its leading dot."""
    folder = Path(tempfile.gettempdir()) if isinstance(place, Uri) else place.parent
    partial = folder / f".{place.name}.{secrets.token_hex(4)}.partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield partial
        if isinstance(place, Uri):
            place.upload(partial)
        else:
            partial.replace(place)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise RunError(f"the disk of {folder} is full: make room, and the same command resumes") from None
    finally:
        if partial.is_file():
            partial.unlink()


def write_bytes(place: Place, content: bytes) -> None:
    with atomic(place) as partial:
        partial.write_bytes(content)


def write_text(place: Place, text: str) -> None:
    write_bytes(place, text.encode())


def require_new(path: Path, *suffixes: str) -> None:
    """For a file that the user names. Checking first spares them the wait, and their earlier result."""
    if path.parts and path.parts[0].lower() == "s3:":
        raise InputError(f"{path.name} must be written to a local folder, not to S3")
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: its name must end in {' or '.join(suffixes)}")
    if path.exists():
        raise InputError(f"{path} exists: remove it, or give another name")


@contextmanager
def marker_in(folder: Place) -> Iterator[Place]:
    """A new empty file, which proves that the folder can be written."""
    marker = folder / f".probe-{secrets.token_hex(8)}"
    try:
        write_bytes(marker, b"")
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror or error}") from None
    try:
        yield marker
    finally:
        marker.unlink(missing_ok=True)


def require_writable(folder: Place) -> None:
    with marker_in(folder):
        pass


def file_checksum(place: Place) -> str:
    with place.open("rb") as file:
        digest = hashlib.sha256()
        while chunk := file.read(2**24):  # each read from S3 is a request
            digest.update(chunk)
    return digest.hexdigest()
