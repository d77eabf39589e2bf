"""doctor: what this installation has to work with. It starts nothing, and calls no server."""

import os
import platform
import shutil
from dataclasses import dataclass
from importlib.metadata import PackageNotFoundError, version

from kilohertz.config.site import Site
from kilohertz.errors import InputError
from kilohertz.storage.cache import cache_folder
from kilohertz.storage.places import Uri
from kilohertz.tasks.registry import BUNDLED
from kilohertz.version import __version__
from kilohertz.workflows.models import load_model

LIBRARIES = (
    "numpy",
    "scipy",
    "pyarrow",
    "torch",
    "tensorflow",
    "keras",
    "ray",
    "mlflow",
    "lalsuite",
)


@dataclass(frozen=True)
class Checkup:
    versions: dict[str, str | None]
    cores: int | None
    gpus: list[str]
    output: str
    free_gb: float
    tracking_uri: str
    ray_address: str
    problems: list[str]


def doctor(site: Site) -> Checkup:
    import torch

    on_disk = cache_folder() if isinstance(site.output, Uri) else site.output
    existing = next(folder for folder in (on_disk, *on_disk.parents) if folder.exists())
    problems = (
        [] if existing.is_dir() and os.access(existing, os.W_OK) else [f"{existing} is no writable folder"]
    )
    for task in BUNDLED:
        try:
            load_model(task)
        except InputError as error:
            problems.append(f"the shipped {task} model does not open: {error}")
    return Checkup(
        versions={"kilohertz": __version__, "python": platform.python_version()}
        | {name: _installed(name) for name in LIBRARIES},
        cores=os.cpu_count(),
        gpus=[torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())],
        output=str(site.output),
        free_gb=round(shutil.disk_usage(existing).free / 1e9, 1),
        tracking_uri=site.shown_mlflow_uri,
        ray_address=os.environ.get("RAY_ADDRESS", "local"),
        problems=problems,
    )


def _installed(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
