"""The commands that look into files, and convert them."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.answering import command
from kilohertz.cli.options import (
    LOOKING_UP,
    STATED,
)
from kilohertz.errors import InputError

app = typer.Typer()


@command(app, display.inspected, STATED | LOOKING_UP)
def inspect(
    targets: Annotated[list[str], Argument(help="Strain files, or a catalogue, a dataset or a model.")],
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw it too, as PNG, PDF or SVG.")] = None,
    **shared: Any,
) -> Any:
    """Say what strain, simulations, a dataset or a model hold."""
    return api.inspect(*targets, plot=plot, **shared)


def _refuse_problems(verified: Any) -> None:
    if verified.problems:
        raise InputError(f"{verified.dataset}: {verified.problems[0]}")


@command(app, display.verified, {}, _refuse_problems)
def verify(dataset: Annotated[str, Argument(help="A dataset's folder.")]) -> Any:
    """Check a dataset's checksums, counts and split overlap."""
    return api.verify(dataset)


@command(app, display.exported, LOOKING_UP)
def export(
    source: Annotated[str, Argument(help="A model, or a dataset's folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .onnx or .hdf5 file.")],
    **shared: Any,
) -> Any:
    """Write a model as ONNX, or a dataset as HDF5."""
    return api.export(source, out, **shared)
