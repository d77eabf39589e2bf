"""The verbs of the command line, for Python. Each imports its workflow when it is called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kilohertz.config.site import Site
    from kilohertz.inference.model import Model
    from kilohertz.task import Recipe
    from kilohertz.workflows.evaluation import Evaluated
    from kilohertz.workflows.generation import Generated
    from kilohertz.workflows.training import Trained
    from kilohertz.workflows.tuning import Tuned

Name = str | Path
Overrides = Mapping[str, Any] | None


def _site(site: Name | None, output: Name | None, cpus: int | None = None) -> "Site":
    from kilohertz.config.site import load_site

    return load_site(Path(site) if site else None, output, cpus)


def load_recipe(recipe: Name, overrides: Overrides = None) -> "Recipe":
    """A YAML file or a bundled name, under `overrides` such as `{"training.epochs": 3}`."""
    from kilohertz.workflows import recipes

    return recipes.load_recipe(recipe, overrides)


def load_model(model: Name, *, output: Name | None = None, site: Name | None = None) -> "Model":
    """A bundle folder, or an MLflow model URI in the store of `output`, `site` or MLFLOW_TRACKING_URI."""
    from kilohertz.workflows import models

    return models.load_model(model, _site(site, output) if site or output else None)


def generate(
    recipe: Name,
    overrides: Overrides = None,
    *,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
    dry_run: bool = False,
) -> "Generated":
    """Write the recipe's dataset, or find the one that it wrote before."""
    loaded = load_recipe(recipe, overrides), _site(site, output, cpus)
    from kilohertz.workflows import generation

    return generation.generate(*loaded, dry_run=dry_run)


def train(
    recipe: Name,
    overrides: Overrides = None,
    *,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
) -> "Trained":
    """Generate if needed, then train, calibrate and evaluate an ensemble. A rerun resumes."""
    loaded = load_recipe(recipe, overrides), _site(site, output, cpus)
    from kilohertz.workflows import training

    return training.train(*loaded)


def tune(
    recipe: Name,
    overrides: Overrides = None,
    *,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
) -> "Tuned":
    """Search the training settings, and write a recipe that `train` takes. A rerun resumes."""
    loaded = load_recipe(recipe, overrides), _site(site, output, cpus)
    from kilohertz.workflows import tuning

    return tuning.tune(*loaded)


def evaluate(
    model: Name,
    overrides: Overrides = None,
    *,
    noise: Sequence[Name] = (),
    waveforms: Sequence[Name] = (),
    recipe: Name | None = None,
    output: Name | None = None,
    site: Name | None = None,
) -> "Evaluated":
    """Write a model's report: on its own test rows or `recipe`'s, with any strain files and catalogues."""
    loaded = load_model(model, output=output, site=site)
    rows_of = load_recipe(recipe) if recipe else None
    from kilohertz.workflows import evaluation

    return evaluation.evaluate(loaded, _site(site, output), noise, waveforms, rows_of, overrides)
