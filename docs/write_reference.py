"""Print the recipe reference from the schema: python docs/write_reference.py > docs/reference.md"""

import json
import re
from collections.abc import Iterator
from typing import Any, get_args

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from kilohertz.config.site import Site
from kilohertz.config.strict import Settings
from kilohertz.task import Recipe
from kilohertz.tasks.postmerger.recipe import Postmerger
from kilohertz.tasks.postmerger.simulations import MergerSimulation
from kilohertz.tasks.supernova.recipe import Supernova
from kilohertz.tasks.supernova.simulations import CollapseSimulation

TASK_SECTIONS = ("signals", "features", "model")


def sections_in(annotation: Any) -> list[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return [annotation]
    return [section for part in get_args(annotation) for section in sections_in(part)]


def row(path: str, field: FieldInfo) -> str:
    default = "required" if field.is_required() else f"`{json.dumps(to_jsonable_python(field.default))}`"
    choices = re.findall(r"'(\w+)'", str(field.annotation)) if "Literal" in str(field.annotation) else []
    listed = f"One of {', '.join(f'`{choice}`' for choice in choices)}. " if len(choices) > 1 else ""
    return f"| `{path}` | {default} | {listed}{field.description or ''}".rstrip() + " |"


def rows(schema: type[Settings], prefix: str = "", only: list[str] | None = None) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        if name == "kind" or (only and name not in only):
            continue
        sections = sections_in(field.annotation)
        if not sections:
            yield row(prefix + name, field)
        elif field.description:
            yield f"| `{prefix}{name}` | | {field.description} |"
        if name == "validation":  # the same keys as `train`
            continue
        for section in sections:
            if kind := section.model_fields.get("kind"):
                yield f"| **`{name}.kind: {get_args(kind.annotation)[0]}`** | | |"
            yield from rows(section, f"{prefix}{name}.")


def reference() -> str:
    tables = {
        "Every recipe": rows(
            Recipe, only=[name for name in Recipe.model_fields if name not in TASK_SECTIONS]
        ),
        "Post-merger recipes": rows(Postmerger, only=list(TASK_SECTIONS)),
        "Supernova recipes": rows(Supernova, only=list(TASK_SECTIONS)),
        "Site files": rows(Site),
        "Catalogue entries for mergers": rows(MergerSimulation),
        "Catalogue entries for supernovae": rows(CollapseSimulation),
    }
    lines = ["# Settings reference", "", "Written from the schema by `docs/write_reference.py`."]
    for title, table in tables.items():
        lines += ["", f"## {title}", "", "| Key | Default | Meaning |", "|---|---|---|", *table]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
