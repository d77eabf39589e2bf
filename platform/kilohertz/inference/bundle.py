"""A model as a folder: settings and provenance in JSON, numbers in safetensors, and no code."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, Any

from pydantic import BaseModel, Field
from safetensors import SafetensorError
from safetensors.numpy import load, save

from kilohertz.errors import InputError
from kilohertz.inference.background import Background
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.model import Model
from kilohertz.inference.network import Lineup
from kilohertz.storage.files import write_bytes
from kilohertz.storage.places import Place
from kilohertz.storage.records import read_versioned, write_json
from kilohertz.task import Recipe
from kilohertz.training.backend import Weights

FORMAT_VERSION = 1
RECORD = "bundle.json"
BACKGROUND = "background.safetensors"


class _Member(BaseModel):
    seed: int
    best_epoch: int
    ending: str | None
    epochs: Annotated[list[dict[str, float | None]], Field(min_length=1)]


class _Provenance(BaseModel):
    kilohertz: str
    dataset: str
    detectors: list[str]
    parameters: int
    members: list[_Member]


class _Record(BaseModel):
    recipe: dict[str, Any]
    provenance: _Provenance
    members: Annotated[int, Field(ge=1)]
    sha256: dict[str, str]


def _member(index: int) -> str:
    return f"member-{index}.safetensors"


def save_bundle(model: Model, folder: Place) -> None:
    files = {_member(index): weights for index, weights in enumerate(model.ensemble.members)}
    files[BACKGROUND] = {"+".join(map(str, key)): noise for key, noise in model.background.log_odds.items()}
    contents = {name: save(tensors) for name, tensors in files.items()}
    for name, content in contents.items():
        write_bytes(folder / name, content)
    record = {
        "format_version": FORMAT_VERSION,
        "recipe": model.recipe.model_dump(mode="json"),
        "provenance": model.provenance,
        "members": len(model.ensemble.members),
        "sha256": {name: sha256(content).hexdigest() for name, content in contents.items()},
    }
    write_json(folder / RECORD, record)


def load_bundle(folder: Place, parse_recipe: Callable[[Mapping[str, Any], object], Recipe]) -> Model:
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} has no {RECORD}: give the model folder that train printed")
    record = read_versioned(folder / RECORD, FORMAT_VERSION, _Record)

    def tensors(name: str) -> Weights:
        content = (folder / name).read_bytes() if (folder / name).is_file() else b""
        if sha256(content).hexdigest() == record["sha256"].get(name):
            with suppress(SafetensorError):
                return load(content)
        raise InputError(f"{folder / name} is missing or damaged: copy the bundle again")

    members = [tensors(_member(index)) for index in range(record["members"])]
    ensemble = Ensemble(parse_recipe(record["recipe"], folder / RECORD), members)
    stored = tensors(BACKGROUND).items()
    background = Background({Lineup(*map(int, key.split("+"))): noise for key, noise in stored})
    return Model(ensemble, background, record["provenance"])
