"""inspect: describe strain, simulations, a dataset or a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from kilohertz.config.documents import read_document
from kilohertz.config.site import Site
from kilohertz.config.strict import validate
from kilohertz.datasets.catalogue import Catalogue, load_simulations, simulation_schema
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.detector.strain import join
from kilohertz.detector.strain_files import Stated, recordings_of
from kilohertz.errors import InputError
from kilohertz.inference.picture import FORMATS, save_figure
from kilohertz.inspection import datasets, models, strain, waveforms
from kilohertz.storage.files import require_new
from kilohertz.storage.places import Place, place_of
from kilohertz.tasks.registry import BUNDLED
from kilohertz.workflows.models import load_model
from kilohertz.workflows.recipes import load_recipe
from kilohertz.workflows.targets import kind_of

Described = tuple[list[dict[str, Any]], Callable[[], Figure]]


@dataclass(frozen=True)
class Inspected:
    kind: str  # strain, waveforms, dataset or model
    items: list[dict[str, Any]]  # one for each unbroken span of a detector, waveform, dataset or model
    plot: Path | None


def inspect(targets: Sequence[str | Path], plot: Path | None, stated: Stated, site: Site | None) -> Inspected:
    if plot:
        require_new(plot, *FORMATS)
    kinds = {kind_of(target) for target in targets}
    if len(targets) != 1 and kinds != {"strain"}:
        raise InputError("give one catalogue, dataset or model, or any number of strain files")
    (kind,), first = kinds, targets[0]
    describe: dict[str, Callable[[], Described]] = {
        "strain": lambda: _strain(targets, stated),
        "waveforms": lambda: _waveforms(place_of(first)),
        "dataset": lambda: _dataset(place_of(first)),
        "model": lambda: _model(first, site),
    }
    items, draw = describe[kind]()
    if plot:
        save_figure(draw(), plot)
    return Inspected(kind, items, plot.resolve() if plot else None)


def _strain(paths: Sequence[str | Path], stated: Stated) -> Described:
    surveys = [strain.survey(each) for each in join(recordings_of(list(paths), stated))]
    return [strain.facts(each) for each in surveys], lambda: strain.picture(surveys)


def _waveforms(path: Place) -> Described:
    catalogue = validate(Catalogue, read_document(path), path)
    keys = (catalogue.defaults | catalogue.waveforms[0]).keys()
    recipes = [load_recipe(f"{task}/full", {"dataset.catalogues": [str(path)]}) for task in BUNDLED]
    recipe = max(recipes, key=lambda each: len(keys & simulation_schema(each).model_fields))
    loaded = load_simulations(recipe, recipe.conditioning.window.times_s())
    return waveforms.facts(loaded, recipe), lambda: waveforms.picture(loaded, recipe)


def _dataset(folder: Place) -> Described:
    dataset = StoredDataset.open(folder)
    if damaged := dataset.damaged(by_checksum=False):
        raise InputError(f"{damaged[0]} is missing or changed: run generate again")
    return [datasets.facts(dataset)], lambda: datasets.picture(dataset)


def _model(name: str | Path, site: Site | None) -> Described:
    model = load_model(name, site)
    return [models.facts(model)], lambda: models.picture(model)
