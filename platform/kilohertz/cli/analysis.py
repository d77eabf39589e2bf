"""The commands that take strain to a result."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.options import (
    Cpus,
    Dec,
    Detector,
    Json,
    Model,
    Output,
    Ra,
    SampleRate,
    Site,
    StartGps,
    Store,
    Strain,
    Threshold,
    answer,
)
from kilohertz.errors import InputError

app = typer.Typer()


@app.command()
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
    as_json: Json = False,
) -> None:
    """Download open strain from GWOSC."""
    answer(
        lambda: api.fetch(
            event, span=span, detectors=detector or (), sample_rate_hz=sample_rate, folder=folder, host=host
        ),
        display.fetched,
        as_json,
    )


@app.command()
def predict(
    model: Model,
    strain: Strain,
    gps: Annotated[
        list[float] | None, Option(metavar="T", help="Time of the merger or bounce. Repeatable.")
    ] = None,
    times: Annotated[Path | None, Option(metavar="FILE", help="A file of such times, one a line.")] = None,
    threshold: Threshold = 0.01,
    ra: Ra = None,
    dec: Dec = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the four highest-ranked times.")] = None,
    detector: Detector = None,
    start_gps: StartGps = None,
    sample_rate: SampleRate = None,
    output: Store = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Analyse strain at the given times."""
    if bool(gps) == bool(times):
        raise InputError("give the times to analyse with either --gps or --times")

    def work() -> Any:
        from kilohertz.detector.time_lists import read_times

        wanted = read_times(times) if times else gps or []
        loaded = api.load_model(model, output=output, site=site)
        return loaded.predict(
            strain,
            wanted,
            threshold,
            ra=ra,
            dec=dec,
            plot=plot,
            detector=detector,
            start_gps=start_gps,
            sample_rate_hz=sample_rate,
        )

    answer(work, display.predictions, as_json, lambda predictions: [each.as_dict() for each in predictions])


@app.command()
def scan(
    model: Model,
    strain: Strain,
    out: Annotated[list[Path], Option(metavar="FILE", help="A new .hdf5 or .csv file. Repeatable.")],
    segments: Annotated[Path | None, Option(metavar="FILE", help="Scan only these spans of time.")] = None,
    vetoes: Annotated[Path | None, Option(metavar="FILE", help="Leave out these spans of time.")] = None,
    detector: Detector = None,
    start_gps: StartGps = None,
    sample_rate: SampleRate = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Slide a model over strain, and write its events with their false-alarm rates."""
    stated: dict[str, Any] = {"detector": detector, "start_gps": start_gps, "sample_rate_hz": sample_rate}
    answer(
        lambda: api.scan(
            model,
            strain,
            out,
            segments=segments,
            vetoes=vetoes,
            **stated,
            output=output,
            cpus=cpus,
            site=site,
        ),
        display.scanned,
        as_json,
    )
