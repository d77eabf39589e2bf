"""Finding a recipe by name or path."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kilohertz.config.documents import Document, merge, override, read_document
from kilohertz.config.strict import nearest
from kilohertz.errors import InputError
from kilohertz.storage.places import Place, place_of
from kilohertz.task import Recipe
from kilohertz.tasks.registry import BUNDLED, parse_recipe

CONF = Path(__file__).parents[1] / "conf"


def bundled_recipes() -> dict[str, Path]:
    return {f"{task}/{path.stem}": path for task in BUNDLED for path in sorted((CONF / task).glob("*.yaml"))}


def load_recipe(name: str | Path, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """A bundled recipe or a YAML file, under `overrides` keyed by dotted paths."""
    return parse_recipe(override(_read(str(name), Path(), ()), overrides or {}), name)


def _read(name: str, folder: Place, extending: tuple[Place, ...]) -> Document:
    bundled = bundled_recipes()
    path = bundled.get(name, place_of(name, folder)).resolve()
    if not path.is_file():
        raise InputError(
            f"{name} is neither a file nor a bundled recipe; the nearest is {nearest(name, bundled)}"
        )
    if path in extending:
        raise InputError(f"{path} extends itself")
    document = read_document(path)
    if "extends" not in document:
        return document
    return merge(_read(str(document.pop("extends")), path.parent, (*extending, path)), document)
