"""A model as a folder: settings and provenance in JSON, numbers in safetensors, and no code."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save

from kilohertz.errors import InputError
from kilohertz.inference.background import Background
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.model import Model
from kilohertz.inference.network import Lineup
from kilohertz.storage import atomic, file_checksum, read_versioned, write_json
from kilohertz.task import Recipe

FORMAT_VERSION = 1
RECORD = "bundle.json"
BACKGROUND = "background.safetensors"


def _member(index: int) -> str:
    return f"member-{index}.safetensors"


def save_bundle(model: Model, folder: Path) -> None:
    files = {_member(index): weights for index, weights in enumerate(model.ensemble.members)}
    files[BACKGROUND] = {"+".join(map(str, key)): noise for key, noise in model.background.log_odds.items()}
    for name, tensors in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(save(tensors))  # save_file would let only the owner read it
    record = {
        "format_version": FORMAT_VERSION,
        "recipe": model.recipe.model_dump(mode="json"),
        "provenance": model.provenance,
        "members": len(model.ensemble.members),
        "sha256": {name: file_checksum(folder / name) for name in files},
    }
    write_json(folder / RECORD, record)


def load_bundle(folder: Path, parse_recipe: Callable[[Mapping[str, Any], object], Recipe]) -> Model:
    if not (folder / RECORD).is_file():
        raise InputError(f"{folder} has no {RECORD}: give the model folder that train printed")
    record = read_versioned(folder / RECORD, FORMAT_VERSION)
    if missing := {"recipe", "provenance", "members", "sha256"} - set(record):
        raise InputError(f"{folder / RECORD} is damaged: it lacks {', '.join(sorted(missing))}")
    names = [_member(index) for index in range(record["members"])]
    for name in [*names, BACKGROUND]:
        if not (folder / name).is_file() or file_checksum(folder / name) != record["sha256"].get(name):
            raise InputError(f"{folder / name} is missing or damaged: copy the bundle again")
    ensemble = Ensemble(
        parse_recipe(record["recipe"], folder / RECORD), [load_file(folder / name) for name in names]
    )
    stored = load_file(folder / BACKGROUND).items()
    background = Background({Lineup(*map(int, key.split("+"))): noise for key, noise in stored})
    return Model(ensemble, background, record["provenance"])
