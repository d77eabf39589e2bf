"""Where and with what a job runs. None of it changes a result's identity."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, field_validator

from kilohertz.config.documents import read_document
from kilohertz.config.strict import Count, Positive, Settings, validate


class Site(Settings):
    output: Annotated[Path, Field(validate_default=True)] = Path("kilohertz-output")
    """Folder for datasets, runs and MLflow's files."""
    cpus: Count | None = None
    """Cores to use. By default, all."""
    cpus_per_fit: Positive | None = None
    """By default the cores are shared evenly among the fits."""
    shard_rows: Count | None = None
    """Rough size of a Parquet file. By default about 32 MB, and less for a small dataset."""
    tracking_uri: str | None = None
    """An MLflow server. By default, SQLite in the output folder."""

    @field_validator("output", mode="before")
    @classmethod
    def _absolute(cls, output: Any) -> Path:
        if "://" in str(output):
            raise ValueError(f"{output} is a URI: give a folder that every node can reach")
        return Path(str(output)).expanduser().resolve()  # trials change directory

    @property
    def mlflow_uri(self) -> str:
        return self.tracking_uri or f"sqlite:///{self.output / 'mlflow.db'}"


def load_site(path: Path | None = None, output: Path | str | None = None, cpus: int | None = None) -> Site:
    """The site file's settings, under those given as options."""
    options = {key: value for key, value in {"output": output, "cpus": cpus}.items() if value is not None}
    return validate(Site, (read_document(path) if path else {}) | options, path or "options")
