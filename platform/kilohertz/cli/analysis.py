"""The commands that take strain to a result."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.answering import command
from kilohertz.cli.options import (
    COMPUTING,
    LOOKING_UP,
    SKY,
    STATED,
    Model,
    Strain,
    Threshold,
)
from kilohertz.errors import InputError

app = typer.Typer()


@command(app, display.fetched, {})
def fetch(
    event: Annotated[str | None, Argument(help="An event's name, such as GW170817.")] = None,
    span: Annotated[tuple[float, float] | None, Option(metavar="START END", help="Or GPS times.")] = None,
    detector: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable.", show_default="all")
    ] = None,
    sample_rate: Annotated[int, Option(metavar="HZ", help="16384 or 4096.")] = 16384,
    folder: Annotated[Path, Option(metavar="DIR", help="Where the files go, and are looked for.")] = Path(
        "strain"
    ),
    host: Annotated[str, Option(metavar="URL", envvar="GWOSC_HOST", help="A mirror.")] = api.GWOSC,
) -> Any:
    """Download open strain from GWOSC."""
    return api.fetch(
        event, span=span, detectors=detector or (), sample_rate_hz=sample_rate, folder=folder, host=host
    )


@command(app, display.predictions, SKY | STATED | LOOKING_UP)
def predict(
    model: Model,
    strain: Strain,
    gps: Annotated[
        list[float] | None, Option(metavar="T", help="Time of the merger or bounce. Repeatable.")
    ] = None,
    times: Annotated[Path | None, Option(metavar="FILE", help="A file of such times, one a line.")] = None,
    threshold: Threshold = 0.01,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the four highest-ranked times.")] = None,
    **shared: Any,
) -> Any:
    """Analyse strain at the given times."""
    if bool(gps) == bool(times):
        raise InputError("give the times to analyse with either --gps or --times")
    from kilohertz.detector.time_lists import read_times

    wanted = read_times(times) if times else gps or []
    loaded = api.load_model(model, **{name: shared.pop(name) for name in LOOKING_UP})
    return loaded.predict(strain, wanted, threshold, plot=plot, **shared)


@command(app, display.scanned, STATED | COMPUTING)
def scan(
    model: Model,
    strain: Strain,
    out: Annotated[list[Path], Option(metavar="FILE", help="A new .hdf5 or .csv file. Repeatable.")],
    segments: Annotated[Path | None, Option(metavar="FILE", help="Scan only these spans of time.")] = None,
    vetoes: Annotated[Path | None, Option(metavar="FILE", help="Leave out these spans of time.")] = None,
    **shared: Any,
) -> Any:
    """Slide a model over strain, and write its events with their false-alarm rates."""
    return api.scan(model, strain, out, segments=segments, vetoes=vetoes, **shared)
