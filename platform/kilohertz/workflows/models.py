"""Finding a model by name, by folder or by MLflow URI."""

import os
import tempfile
from pathlib import Path
from typing import Any

from kilohertz.config.site import Site
from kilohertz.inference.bundle import load_bundle
from kilohertz.inference.model import Model
from kilohertz.storage.places import place_of
from kilohertz.tasks.registry import BUNDLED, parse_stored_recipe

SHIPPED = Path(__file__).parents[1] / "models"
MLFLOW_SCHEMES = ("runs:/", "models:/")


def load_model(model: str | Path, site: Site | None = None) -> Model:
    """A task's shipped model, a bundle folder, or a URI in MLFLOW_TRACKING_URI or the site's store."""
    if str(model).startswith(MLFLOW_SCHEMES):
        from kilohertz.tracking.models import download_bundle
        from kilohertz.tracking.store import refresh

        site = site or Site(tracking_uri=os.environ.get("MLFLOW_TRACKING_URI"))
        refresh(site)
        with tempfile.TemporaryDirectory() as scratch:
            return load_bundle(
                download_bundle(str(model), site.mlflow_uri, Path(scratch)), parse_stored_recipe
            )
    return load_bundle(SHIPPED / model if model in BUNDLED else place_of(model), parse_stored_recipe)


class ServedModel:
    """The model behind MLflow's pyfunc: a table of `strain` paths and `gps` times in, predictions out."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> Any:
        import pandas

        table = pandas.DataFrame(model_input)
        predictions = self._model.predict(
            sorted(set(table["strain"])), table["gps"].tolist(), **(params or {})
        )
        return pandas.DataFrame([prediction.as_dict() for prediction in predictions])


def _load_pyfunc(path: str) -> ServedModel:
    """MLflow calls this by name. Logged models record this module's path, so it must stay."""
    return ServedModel(load_model(path))
