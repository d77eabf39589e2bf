"""From a recipe's `task` to the class that validates it."""

import pkgutil
from collections.abc import Mapping
from typing import Any

from kilohertz.config.strict import validate
from kilohertz.errors import InputError
from kilohertz.task import Recipe

BUNDLED = {
    "postmerger": "kilohertz.tasks.postmerger.recipe:Postmerger",
    "supernova": "kilohertz.tasks.supernova.recipe:Supernova",
}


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
