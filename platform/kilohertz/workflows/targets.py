"""Whether a name that the user gives is strain, simulations, a dataset or a model."""

from pathlib import Path

from kilohertz.datasets.catalogue import CATALOGUE_SUFFIXES
from kilohertz.inference.bundle import RECORD
from kilohertz.storage.places import place_of
from kilohertz.tasks.registry import BUNDLED
from kilohertz.workflows.models import MLFLOW_SCHEMES


def kind_of(target: str | Path) -> str:
    path = place_of(target)
    if target in BUNDLED or str(target).startswith(MLFLOW_SCHEMES) or (path / RECORD).is_file():
        return "model"
    if path.is_dir():
        return "dataset"
    return "waveforms" if path.suffix.lower() in CATALOGUE_SUFFIXES else "strain"
