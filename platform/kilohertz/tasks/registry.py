"""From a recipe's `task` to the class that validates it."""

import pkgutil
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder
from typing import Any

from kilohertz.config.strict import validate
from kilohertz.errors import InputError
from kilohertz.task import Recipe

BUNDLED = {
    "postmerger": "kilohertz.tasks.postmerger.recipe:Postmerger",
    "supernova": "kilohertz.tasks.supernova.recipe:Supernova",
}


def parse_stored_recipe(document: Mapping[str, Any], source: object) -> Recipe:
    """For a recipe that came in a bundle. Importing runs a module, and one could have come along with it."""
    name = str(document.get("task"))
    module = name.partition(":")[0]
    if ":" in name and module not in sys.modules and not _is_chosen_by_user(module):
        raise InputError(f"{source}: task: {name} is not installed: install it, or put it on PYTHONPATH")
    return parse_recipe(document, source)


def _is_chosen_by_user(module: str) -> bool:
    """Not a program, nor found only because Python looks in the current or the script's folder."""
    package = module.partition(".")[0]
    if package in sys.stdlib_module_names or "__main__" in module or not package.isidentifier():
        return False
    nearby, chosen = (PathFinder.find_spec(package, paths) for paths in (sys.path[:1], sys.path[1:]))
    return sys.flags.safe_path or nearby is None or (chosen is not None and chosen.origin == nearby.origin)


def parse_recipe(document: Mapping[str, Any], source: object) -> Recipe:
    name = str(document.get("task"))
    try:
        task = pkgutil.resolve_name(BUNDLED.get(name, name)) if name in BUNDLED or ":" in name else None
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{source}: task: cannot import {name} ({error})") from None
    if not (isinstance(task, type) and issubclass(task, Recipe)):
        raise InputError(
            f"{source}: task: must be {', '.join(BUNDLED)} or a Recipe as module:Class, not {name}"
        )
    return validate(task, document, source)
