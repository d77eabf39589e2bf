"""Bundles as MLflow models."""

from pathlib import Path

import mlflow
from mlflow.exceptions import MlflowException

from kilohertz.errors import InputError
from kilohertz.storage.cache import local_folder
from kilohertz.storage.places import Place
from kilohertz.tracking.runs import Run
from kilohertz.version import __version__

ARTIFACT = "model"


def log_model(run: Run, bundle: Place, loader_module: str) -> None:
    """Log a model that `mlflow.pyfunc.load_model` opens through `loader_module`."""
    folder, data = run.scratch / ARTIFACT, local_folder(bundle, run.scratch / "fetched" / bundle.name)
    requirements = [f"kilohertz=={__version__}"]
    mlflow.pyfunc.save_model(folder, loader_module, data_path=str(data), pip_requirements=requirements)
    run.log_files(folder, ARTIFACT)


def model_uri_of(run: Run) -> str:
    return f"runs:/{run.id}/{ARTIFACT}"


def download_bundle(model_uri: str, tracking_uri: str, destination: Path) -> Path:
    database = tracking_uri.removeprefix("sqlite:///")
    if database != tracking_uri and not Path(database).exists():
        raise InputError(
            f"{model_uri}: there is no {database}; give the run's --output or set MLFLOW_TRACKING_URI"
        )
    before = mlflow.get_tracking_uri() if mlflow.is_tracking_uri_set() else None
    mlflow.set_tracking_uri(tracking_uri)  # `models:/` URIs consult this, not an argument
    try:
        folder = Path(mlflow.artifacts.download_artifacts(model_uri, dst_path=str(destination)))
        return folder / str(mlflow.models.Model.load(folder).flavors["python_function"]["data"])
    except (MlflowException, KeyError) as error:
        raise InputError(
            f"{model_uri} is no kilohertz model in {tracking_uri}: {str(error).splitlines()[0]}"
        ) from None
    finally:
        mlflow.set_tracking_uri(before)  # type: ignore[arg-type]
