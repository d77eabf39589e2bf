"""All the commands, and those about the program itself."""

from typing import Annotated

import typer
from typer import Option

from kilohertz import api
from kilohertz.cli import analysis, building, display, looking, physics
from kilohertz.cli.options import Json, Output, Site, answer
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


@app.command()
def doctor(output: Output = None, site: Site = None, as_json: Json = False) -> None:
    """Report versions, devices, storage and tracking."""
    if answer(lambda: api.doctor(output=output, site=site), display.checkup, as_json).problems:
        raise typer.Exit(1)
