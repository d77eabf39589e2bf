"""Catalogue files, which list simulated waveforms and state their units."""

import pkgutil
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from kilohertz.arrays import Array
from kilohertz.config.documents import read_document
from kilohertz.config.rows import Split
from kilohertz.config.strict import Settings, validate
from kilohertz.errors import InputError
from kilohertz.storage.cache import local_copy
from kilohertz.storage.files import file_checksum
from kilohertz.storage.places import find_files
from kilohertz.task import Recipe, Simulation, Waveforms

CATALOGUE_SUFFIXES = (".yaml", ".yml")


class Catalogue(Settings):
    defaults: dict[str, Any] = Field(default_factory=dict)
    waveforms: Annotated[tuple[dict[str, Any], ...], Field(min_length=1, max_length=20_000)]


def simulation_schema(recipe: Recipe) -> type[Simulation]:
    if recipe.simulation is None:
        raise InputError(f"dataset.catalogues: the task {recipe.task} reads no simulations")
    schema: type[Simulation] = pkgutil.resolve_name(recipe.simulation)
    return schema


def load_simulations(recipe: Recipe, time_s: Array) -> Waveforms:
    """Every waveform of the recipe's catalogues, with its `group`, `file` and `checksum` among the truth."""
    schema, loaded = simulation_schema(recipe), []
    for path in (path for name in recipe.dataset.catalogues for path in find_files(name, "catalogue")):
        if path.suffix.lower() not in CATALOGUE_SUFFIXES:
            raise InputError(f"{path} is no catalogue: list simulations, with their units, in a .yaml file")
        catalogue = validate(Catalogue, read_document(path), path)
        for number, document in enumerate(catalogue.waveforms, 1):
            source = f"{path}, waveform {number}"
            entry = validate(schema, catalogue.defaults | document, source)
            for file in find_files(entry.file, source, path.parent):
                waveform = entry.load(copy := local_copy(file), time_s)
                checksum = f"{file_checksum(copy)} {entry.model_dump_json(exclude={'file'})}"
                labels = {"group": entry.group, "file": file.name, "checksum": checksum}
                waveform.truth.update({name: np.array([value]) for name, value in labels.items()})
                loaded.append(waveform)
    simulations = Waveforms.join(loaded)
    simulations.truth["waveform_id"] = np.arange(len(loaded))
    return simulations


def split_by_group(simulations: Waveforms, recipe: Recipe) -> dict[Split, Waveforms]:
    names, group_of = np.unique(np.char.lower(simulations.truth["group"]), return_inverse=True)
    if len(names) < 3:
        raise InputError(
            f"dataset.catalogues hold {len(names)} groups, and each of three splits needs its own"
        )
    rank = np.random.default_rng(recipe.seed).permutation(len(names))[group_of]
    simulations.truth["waveform_id"] = rank  # so that a search's folds keep groups whole, too
    pools, first = {}, 0
    for split, count in recipe.dataset.share_out(len(names)).items():
        pools[split] = simulations.take(np.flatnonzero((rank >= first) & (rank < first + count)))
        first += count
    return pools
