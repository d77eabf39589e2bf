"""Which MLflow store a site uses: a server, SQLite in its folder, or SQLite that is kept on S3."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from kilohertz.config.site import DATABASE, Site
from kilohertz.errors import InputError
from kilohertz.storage.files import atomic
from kilohertz.storage.locks import exclusive
from kilohertz.storage.places import Uri

ARTIFACTS = "mlflow-artifacts"


@contextmanager
def writing(site: Site) -> Iterator[MlflowClient]:
    """On S3, the changes count only once the block has ended without an error."""
    if site.tracking_uri:
        yield MlflowClient(site.tracking_uri)
        return
    with exclusive(site.database.parent, brief=True):
        if isinstance(site.output, Path):
            if not site.database.exists():
                _make_blank(site.database)
            yield MlflowClient(site.mlflow_uri)
            return
        with exclusive(site.output, brief=True):
            if not _fetch(site.output / DATABASE, site.database):
                _make_blank(site.database)
            yield MlflowClient(site.mlflow_uri)
            with atomic(site.output / DATABASE) as snapshot:
                _copy_database(site.database, snapshot)


def refresh(site: Site) -> None:
    """Bring this machine's copy of a database on S3 up to date."""
    if isinstance(site.output, Uri) and not site.tracking_uri:
        with exclusive(site.database.parent, brief=True):
            if not _fetch(site.output / DATABASE, site.database):
                raise InputError(f"{site.output} holds no runs: train first, or give that run's --output")


def _make_blank(database: Path) -> None:
    """Elsewhere first, since MLflow cannot finish a migration that was interrupted."""
    with tempfile.TemporaryDirectory() as scratch:
        MlflowClient(f"sqlite:///{scratch}/{DATABASE}")
        _copy_database(Path(scratch, DATABASE), database)


def _fetch(stored: Uri, copy: Path) -> bool:
    if found := stored.is_file():
        stored.download(download := copy.with_suffix(".download"))
        _copy_database(download, copy)
        download.unlink()
    return found


def _copy_database(source: Path, target: Path) -> None:
    """Unlike a copy of the file, this is safe while other connections are open."""
    with closing(sqlite3.connect(source)) as reading, closing(sqlite3.connect(target)) as written:
        reading.backup(written)


def experiment_id(client: MlflowClient, site: Site, name: str) -> str:
    if not (found := client.get_experiment_by_name(name)):
        location = None if site.tracking_uri else (site.output / ARTIFACTS).as_uri()
        try:
            return client.create_experiment(name, location)
        except MlflowException:
            if not (found := client.get_experiment_by_name(name)):  # or another job has just made it
                raise
    if found.lifecycle_stage == "deleted":
        with suppress(MlflowException):  # the same
            client.restore_experiment(found.experiment_id)
    return str(found.experiment_id)
