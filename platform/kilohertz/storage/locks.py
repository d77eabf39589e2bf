"""One worker at a time in a folder."""

import logging
import random
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kilohertz.storage.files import write_bytes
from kilohertz.storage.places import Place, Uri

log = logging.getLogger(__name__)

LOCK = ".lock"
LEASE_S, RENEWAL_S = 20, 4


def exclusive(folder: Place, *, brief: bool = False) -> AbstractContextManager[None]:
    """Be the only process in `folder`. A dead one holds nothing: at once on a disk, after LEASE_S on S3."""

    def announce() -> None:
        if not brief:
            log.info("Waiting for another run that is using %s", folder)

    return _lease(folder / LOCK, announce) if isinstance(folder, Uri) else _file_lock(folder, announce)


@contextmanager
def _file_lock(folder: Path, announce: Callable[[], None]) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        announce()
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _lease(claims: Uri, announce: Callable[[], None]) -> Iterator[None]:
    own, released = claims / secrets.token_hex(8), threading.Event()

    def renew() -> None:
        while not released.wait(RENEWAL_S):
            with suppress(OSError):  # the next renewal may get through
                write_bytes(own, b"")

    if not _claim(own):
        announce()
        while not _claim(own):
            time.sleep(random.SystemRandom().uniform(0.2, 2))
    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        released.set()
        renewing.join()
        own.unlink(missing_ok=True)


def _claim(own: Uri) -> bool:
    """S3 lists every finished write, so of two that write and then list, one at least sees the other."""
    write_bytes(own, b"")
    others = own.parent.listing()
    now = others.pop(own).st_mtime  # the store's clock, on which all machines agree
    contested = any(now - stat.st_mtime < LEASE_S for stat in others.values())
    for claim in [own] if contested else others:
        claim.unlink(missing_ok=True)
    return not contested
