"""Where and with what a job runs. None of it changes a result's identity."""

from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field, PlainValidator

from kilohertz.config.documents import read_document
from kilohertz.config.strict import Count, NonNegative, Positive, Settings, validate
from kilohertz.storage.cache import cache_folder
from kilohertz.storage.places import Place, Uri, place_of
from kilohertz.storage.records import fingerprint

DATABASE = "mlflow.db"
UPLOADS = "working_dir_files"  # where Ray unpacks a job's --working-dir, which it deletes afterwards


def _lasting_place(output: Any) -> Place:
    if not isinstance(output, str | Path) or not str(output).strip():
        raise ValueError("must be a folder or s3://bucket/folder")
    start = Path.home() if UPLOADS in Path.cwd().parts else Path()
    return place_of(output, start).resolve()  # trials change directory


class NodeGroup(Settings):
    nodes: Annotated[int, Field(ge=1, le=100_000)]
    """The most nodes of this kind."""
    cpus: NonNegative
    gpus: NonNegative = 0


class Site(Settings):
    output: Annotated[Place, PlainValidator(_lasting_place), Field(validate_default=True)] = Path(
        "kilohertz-output"
    )
    """A folder or `s3://bucket/folder`, for datasets, runs and MLflow's files."""
    cpus: Count | None = None
    """Cores to use. By default, all."""
    cpus_per_fit: Positive | None = None
    """By default the cores are shared evenly among the fits."""
    gpus_per_fit: NonNegative | None = None
    """By default small models share a GPU, and a large one takes one for each worker. 0 uses none."""
    workers_per_fit: Count = 1
    """Above 1, Ray Train spreads each fit, with its cores and GPUs, over this many workers."""
    autoscaling: tuple[NodeGroup, ...] | None = None
    """The workers that an autoscaler may start. By default those of `ray up`'s cluster file, if any."""
    shard_rows: Count | None = None
    """Rough size of a Parquet file. By default about 32 MB, and less for a small dataset."""
    tracking_uri: str | None = None
    """An MLflow server. By default, SQLite in the output folder."""

    @property
    def database(self) -> Path:
        """MLflow's SQLite file. That of an output on S3 is this machine's copy."""
        if isinstance(self.output, Uri):
            return cache_folder() / "mlflow" / fingerprint(self.output) / DATABASE
        return self.output / DATABASE

    @property
    def mlflow_uri(self) -> str:
        return self.tracking_uri or f"sqlite:///{self.database}"

    @property
    def shown_mlflow_uri(self) -> str:
        """For messages and results, which end up in job logs and bug reports."""
        password = urlsplit(self.mlflow_uri).password
        return self.mlflow_uri.replace(f":{password}@", ":***@") if password else self.mlflow_uri


def load_site(path: Path | None = None, output: Path | str | None = None, cpus: int | None = None) -> Site:
    """The site file's settings, under those given as options."""
    options = {key: value for key, value in {"output": output, "cpus": cpus}.items() if value is not None}
    return validate(Site, (read_document(path) if path else {}) | options, path or "options")
