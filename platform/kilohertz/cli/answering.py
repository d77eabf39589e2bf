"""What every command does alike: take the shared options, and answer as text or as JSON."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from typer import Option, Typer

T = TypeVar("T")

JSON = {"as_json": Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]}


def command(
    app: Typer, show: Callable[[T], None], shared: Mapping[str, Any], then: Callable[[T], None] | None = None
) -> Callable[[Callable[..., T]], None]:
    """Register a function that returns a result. Its `**shared` gets the options that `shared` describes."""

    def register(work: Callable[..., T]) -> None:
        def run(as_json: bool, **arguments: Any) -> None:
            result = _diverted(lambda: work(**arguments))
            (_print_json if as_json else show)(result)
            if then:
                then(result)

        own = [each for each in inspect.signature(work).parameters.values() if each.kind != each.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in {**shared, **JSON}.items()
        ]
        run.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in own + added}  # Typer reads both
        app.command(work.__name__, help=work.__doc__)(run)

    return register


def _diverted(work: Callable[[], T]) -> T:
    """Libraries and Ray's processes print to standard output, which is for the result alone."""
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        return work()
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)


def _print_json(result: Any) -> None:
    from kilohertz.storage.records import to_json

    print(to_json([each.as_dict() for each in result] if isinstance(result, list) else asdict(result)))
