"""Files that appear whole or not at all, and names derived from content."""

import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kilohertz.errors import InputError

log = logging.getLogger(__name__)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` on success. Parquet readers skip its leading dot."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def require_new(path: Path, *suffixes: str) -> None:
    """For a file that the user names. Checking first spares them the wait, and their earlier result."""
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path}: its name must end in {' or '.join(suffixes)}")
    if path.exists():
        raise InputError(f"{path} exists: remove it, or give another name")


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def to_json(document: Any) -> str:
    """Standard JSON: NaN and the infinities become null."""
    plain = json.loads(json.dumps(document, default=os.fspath), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2)


def write_json(path: Path, document: Any) -> None:
    write_text(path, to_json(document) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged ({error}): restore it or delete it") from None


def read_versioned(path: Path, supported: int) -> dict[str, Any]:
    """A JSON record whose format this release can read."""
    record = read_json(path)
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise InputError(f"{path} was not written by kilohertz: it has no format_version")
    if record["format_version"] > supported:
        raise InputError(f"{path} has format version {record['format_version']}: upgrade kilohertz")
    return record


def find_files(pattern: str, source: object, folder: Path = Path()) -> list[Path]:
    """The files that a path or a glob pattern names, from `folder`. There must be one."""
    path = folder / Path(pattern).expanduser()
    matches = [path] if path.is_file() else sorted(Path(path.anchor).glob(str(path.relative_to(path.anchor))))
    if not matches:
        raise InputError(f"{source}: no file matches {pattern}")
    return [match.resolve() for match in matches]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(document: Any) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Be the only process that works in `folder`. The lock ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another run that is using %s", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
