"""Settings that refuse unknown keys, and their one-line error messages."""

import difflib
import reprlib
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_origin

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails, PydanticCustomError

from kilohertz.errors import InputError


def _ascending(values: tuple[float, ...]) -> tuple[float, ...]:
    if list(values) != sorted(values):
        raise ValueError(f"{list(values)} must go from low to high")
    return values


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Range = Annotated[tuple[Positive, Positive], AfterValidator(_ascending)]
Knots = Annotated[tuple[Positive, ...], Field(min_length=2), AfterValidator(_ascending)]


def nearest(word: object, valid: Iterable[str]) -> str:
    by_lower_case = {name.lower(): name for name in valid}
    return by_lower_case[difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0)[0]]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, document: Any) -> Any:
        if not isinstance(document, Mapping):
            return document
        for key, value in document.items():
            if key not in cls.model_fields:
                problem = f"unknown key; the nearest valid key is '{nearest(key, cls.model_fields)}'"
            elif isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                problem = f"{str(value).lower()} is not a valid value"  # pydantic would read it as 0 or 1
            else:
                continue
            raise PydanticCustomError("key", "{problem}", {"key": str(key), "problem": problem})
        return {key: _keyword(value, cls.model_fields[key].annotation) for key, value in document.items()}


def _keyword(value: Any, annotation: Any) -> Any:
    """Keywords may be typed in any letter case."""
    if isinstance(value, Mapping) and isinstance(value.get("kind"), str):
        return {**value, "kind": value["kind"].lower()}
    return value.lower() if isinstance(value, str) and get_origin(annotation) is Literal else value


S = TypeVar("S", bound=Settings)


def validate(schema: type[S], document: Mapping[str, Any], source: object) -> S:
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{source}: {_describe(error.errors()[0], document)}") from None


def _describe(error: ErrorDetails, document: Any) -> str:
    path = []
    for part in error["loc"]:
        if isinstance(document, Mapping) and part not in document and document.get("kind") == part:
            continue  # pydantic names the member of a union, which is no key of the user's
        path.append(str(part))
        document = document.get(part) if isinstance(document, Mapping) else None
    problem = error["msg"].removeprefix("Value error, ")
    if error["type"] == "key":
        path.append(error["ctx"]["key"])
    elif error["type"] == "missing":
        problem = "is missing"
    elif error["type"] != "value_error" and not isinstance(error["input"], Mapping):
        problem = f"{problem[0].lower()}{problem[1:]}, not {reprlib.repr(error['input'])}"
    return f"{'.'.join(path)}: {problem}" if path else problem
