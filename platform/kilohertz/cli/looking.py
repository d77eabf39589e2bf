"""The commands that look into files, and convert them."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.options import Detector, Json, SampleRate, Site, StartGps, Store, answer
from kilohertz.errors import InputError

app = typer.Typer()


@app.command()
def inspect(
    targets: Annotated[list[str], Argument(help="Strain files, or a catalogue, a dataset or a model.")],
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw it too, as PNG, PDF or SVG.")] = None,
    detector: Detector = None,
    start_gps: StartGps = None,
    sample_rate: SampleRate = None,
    output: Store = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Say what strain, simulations, a dataset or a model hold."""
    stated: dict[str, Any] = {"detector": detector, "start_gps": start_gps, "sample_rate_hz": sample_rate}
    answer(
        lambda: api.inspect(*targets, plot=plot, **stated, output=output, site=site),
        display.inspected,
        as_json,
    )


@app.command()
def verify(dataset: Annotated[str, Argument(help="A dataset's folder.")], as_json: Json = False) -> None:
    """Check a dataset's checksums, counts and split overlap."""
    if problems := answer(lambda: api.verify(dataset), display.verified, as_json).problems:
        raise InputError(f"{dataset}: {problems[0]}")


@app.command()
def export(
    source: Annotated[str, Argument(help="A model, or a dataset's folder.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new .onnx or .hdf5 file.")],
    output: Store = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Write a model as ONNX, or a dataset as HDF5."""
    answer(lambda: api.export(source, out, output=output, site=site), display.exported, as_json)
