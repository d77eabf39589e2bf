"""All the commands, and those about the program itself."""

from typing import Annotated, Any

import typer
from typer import Option

from kilohertz import api
from kilohertz.cli import analysis, building, display, looking, physics
from kilohertz.cli.answering import command
from kilohertz.cli.options import (
    WRITING,
)
from kilohertz.version import __version__

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.add_typer(building.app)
app.add_typer(analysis.app)
app.add_typer(physics.app)
app.add_typer(looking.app)


def _print_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Training sets, networks and searches for gravitational waves from newborn neutron stars."""


def _fail_on_problems(checkup: Any) -> None:
    if checkup.problems:
        raise typer.Exit(1)


@command(app, display.checkup, WRITING, _fail_on_problems)
def doctor(**shared: Any) -> Any:
    """Report versions, devices, storage and tracking."""
    return api.doctor(**shared)
