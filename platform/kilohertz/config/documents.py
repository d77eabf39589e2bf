"""YAML documents, and overrides on top of them."""

import io
import re
from collections.abc import Mapping
from itertools import chain
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node

from kilohertz.errors import InputError
from kilohertz.storage.places import Place

Document = dict[str, Any]

MAX_BYTES = 1_000_000
MAX_VALUES = 500_000
MAX_DEPTH = 20


def _check_size(root: Node, source: object) -> None:
    """Aliases let a few lines stand for billions of values, or for a loop."""
    pending, seen = [(root, 0)], 0
    while pending:
        node, depth = pending.pop()
        if isinstance(node, CollectionNode):
            children = list(chain(*node.value)) if isinstance(node, MappingNode) else node.value
            pending += [(child, depth + 1) for child in children]
            seen += len(children)
        if depth > MAX_DEPTH or seen > MAX_VALUES:
            raise InputError(f"{source} is past the limit of {MAX_DEPTH} levels or {MAX_VALUES:,} values")


def _parse(text: bytes | str, source: object) -> Any:
    reader = YAML(typ="safe", pure=True)
    try:
        root = reader.compose(text)
        _check_size(root, source)
        return root and reader.constructor.construct_document(root)
    except InputError:
        raise
    except MarkedYAMLError as error:
        raise InputError(f"{source}, line {error.problem_mark.line + 1}: {error.problem}") from None
    except (YAMLError, RecursionError, ValueError) as error:
        raise InputError(f"{source} is not YAML: {str(error).splitlines()[0]}") from None


def read_document(path: Place) -> Document:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES:,} bytes, too large to be a settings file")
    content = path.read_bytes()
    if found := re.search(rb"(?m)(^ *|:)\xc2\xa0", content):  # pasted from a web page, and invisible
        line = content.count(b"\n", 0, found.end()) + 1
        raise InputError(f"{path}, line {line}: replace the no-break space with a plain one")
    document = _parse(content, path)
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold YAML 'key: value' lines")
    return document


def to_yaml(document: Mapping[str, Any]) -> str:
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(dict(document), text)
    return text.getvalue()


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Document:
    """`changes` laid over `base`. A section that changes its `kind` starts afresh."""
    if "kind" in base and str(changes.get("kind", base["kind"])).lower() != str(base["kind"]).lower():
        return dict(changes)
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_sections else value
    return merged


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `training.epochs=3` into its path and its YAML value."""
    path, equals, value = text.partition("=")
    if not equals or not path.strip():
        raise InputError(f"--set {text}: write it as key.path=value")
    return path.strip(), _parse(value, f"--set {text}")


def override(document: Mapping[str, Any], values: Mapping[str, Any]) -> Document:
    """Apply values keyed by dotted paths."""
    changed = dict(document)
    for path, value in values.items():
        for key in reversed(path.split(".")):
            value = {key: value}
        changed = merge(changed, value)
    return changed


def flatten(document: Mapping[str, Any], prefix: str = "") -> Document:
    """Every leaf under its dotted path."""
    leaves: Document = {}
    for key, value in document.items():
        leaves |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return leaves
