"""Which MLflow store a site uses: a server, SQLite in its folder, or SQLite that is kept on S3."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from kilohertz.config.site import DATABASE, Site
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
    # Two processes that create one SQLite file crash in its migration.
    with exclusive(site.database.parent, brief=True):
        if isinstance(site.output, Path):
            yield MlflowClient(site.mlflow_uri)
            return
        with exclusive(site.output, brief=True):
            _fetch(site.output / DATABASE, site.database)
            yield MlflowClient(site.mlflow_uri)
            with atomic(site.output / DATABASE) as snapshot:
                _copy_database(site.database, snapshot)


def refresh(site: Site) -> None:
    """Bring this machine's copy of a database on S3 up to date."""
    if isinstance(site.output, Uri) and not site.tracking_uri:
        with exclusive(site.database.parent, brief=True):
            _fetch(site.output / DATABASE, site.database)


def _fetch(stored: Uri, copy: Path) -> None:
    if not stored.is_file():
        copy.unlink(missing_ok=True)  # it would be of an earlier output that has been deleted
        return
    stored.download(download := copy.with_suffix(".download"))
    _copy_database(download, copy)
    download.unlink()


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
