"""JSON records, and names derived from content."""

import hashlib
import json
import os
from typing import Any

from pydantic import BaseModel, ValidationError

from kilohertz.errors import InputError
from kilohertz.storage.files import write_text
from kilohertz.storage.places import Place

MAX_BYTES = 100_000_000


def to_json(document: Any) -> str:
    """Standard JSON: NaN and the infinities become null."""
    plain = json.loads(json.dumps(document, default=os.fspath), parse_constant=lambda _: None)
    return json.dumps(plain, indent=2)


def write_json(place: Place, document: Any) -> None:
    write_text(place, to_json(document) + "\n")


def read_json(place: Place) -> Any:
    if place.stat().st_size > MAX_BYTES:
        raise InputError(f"{place} is over the limit of {MAX_BYTES:,} bytes for JSON")
    try:
        return json.loads(place.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place} is damaged ({error}): restore it or delete it") from None


def read_versioned(place: Place, supported: int, shape: type[BaseModel] | None = None) -> dict[str, Any]:
    """A JSON record whose format this release can read, and that has at least the fields of `shape`."""
    record = read_json(place)
    if not isinstance(record, dict) or not isinstance(record.get("format_version"), int):
        raise InputError(f"{place} was not written by kilohertz: it has no format_version")
    if record["format_version"] > supported:
        raise InputError(f"{place} has format version {record['format_version']}: upgrade kilohertz")
    try:
        if shape:
            shape.model_validate_json(json.dumps(record), strict=True)
    except ValidationError as error:
        where = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{place} is damaged ({where}: {error.errors()[0]['msg']}): copy it again") from None
    return record


def fingerprint(document: Any) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]
