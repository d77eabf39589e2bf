"""The commands and their options."""

import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.errors import InputError
from kilohertz.version import __version__

T = TypeVar("T")

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

Recipe = Annotated[str, Argument(help="A YAML file, or a bundled name such as postmerger/full.")]
Model = Annotated[str, Argument(help="postmerger, supernova, a bundle folder or an MLflow model URI.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Change a recipe value.")]
Output = Annotated[
    str | None, Option(metavar="DIR", help="Where results go.", show_default="./kilohertz-output")
]
Cpus = Annotated[int | None, Option(metavar="N", help="Cores to use.", show_default="all")]
Site = Annotated[Path | None, Option(metavar="FILE", help="A YAML file of storage, resources and tracking.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Detector = Annotated[str | None, Option(metavar="NAME", help="For files that name no detector.")]
StartGps = Annotated[float | None, Option(metavar="T", help="For files that give no start time.")]
SampleRate = Annotated[int | None, Option(metavar="HZ", help="For files that give no sample rate.")]

DEFAULT_RECIPE = "postmerger/quick"


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    from kilohertz.config.documents import parse_assignment

    return dict(map(parse_assignment, assignments or []))


def _answer(
    work: Callable[[], T], show: Callable[[T], None], as_json: bool, plain: Callable[[Any], Any] = asdict
) -> None:
    """Run `work` with standard output diverted, since libraries and Ray's processes print there."""
    from kilohertz.storage import to_json

    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        result = work()
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
    if as_json:
        print(to_json(plain(result)))
    else:
        show(result)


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
def generate(
    recipe: Recipe = DEFAULT_RECIPE,
    dry_run: Annotated[bool, Option("--dry-run", help="Only estimate the time and size.")] = False,
    assignments: Set = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Write a recipe's dataset as Parquet."""
    _answer(
        lambda: api.generate(
            recipe, _overrides(assignments), output=output, cpus=cpus, site=site, dry_run=dry_run
        ),
        display.generated,
        as_json,
    )


@app.command()
def train(
    recipe: Recipe = DEFAULT_RECIPE,
    assignments: Set = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Generate if needed, train an ensemble, and evaluate it."""
    _answer(
        lambda: api.train(recipe, _overrides(assignments), output=output, cpus=cpus, site=site),
        display.trained,
        as_json,
    )


@app.command()
def tune(
    recipe: Recipe = DEFAULT_RECIPE,
    assignments: Set = None,
    output: Output = None,
    cpus: Cpus = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Search the training settings, and write the winning recipe."""
    _answer(
        lambda: api.tune(recipe, _overrides(assignments), output=output, cpus=cpus, site=site),
        display.tuned,
        as_json,
    )


@app.command()
def evaluate(
    model: Model,
    noise: Annotated[list[Path] | None, Option(metavar="FILE...", help="Inject into this strain.")] = None,
    waveforms: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="Inject these catalogues.")
    ] = None,
    recipe: Annotated[str | None, Option(help="Use this recipe's test rows, not the model's own.")] = None,
    assignments: Set = None,
    output: Output = None,
    site: Site = None,
    as_json: Json = False,
) -> None:
    """Write a model's report, with every score beside its baselines."""
    inputs: dict[str, Any] = {"noise": noise or (), "waveforms": waveforms or (), "recipe": recipe}
    _answer(
        lambda: api.evaluate(model, _overrides(assignments), **inputs, output=output, site=site),
        display.evaluated,
        as_json,
    )


@app.command()
def predict(
    model: Model,
    strain: Annotated[list[Path], Argument(help="HDF5, GWF or text files, from any detectors.")],
    gps: Annotated[
        list[float] | None, Option(metavar="T", help="Time of the merger or bounce. Repeatable.")
    ] = None,
    times: Annotated[Path | None, Option(metavar="FILE", help="A file of such times, one a line.")] = None,
    threshold: Annotated[float, Option(help="A p-value under this is a detection.")] = 0.01,
    ra: Annotated[float | None, Option(metavar="RAD", help="Right ascension, for a coherent sum.")] = None,
    dec: Annotated[
        float | None, Option(metavar="RAD", help="Declination. Times are then geocentric.")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the four highest-ranked times.")] = None,
    detector: Detector = None,
    start_gps: StartGps = None,
    sample_rate: SampleRate = None,
    output: Annotated[
        str | None, Option(metavar="DIR", help="The output folder that holds a URI's run.")
    ] = None,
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

    _answer(work, display.predictions, as_json, lambda predictions: [each.as_dict() for each in predictions])


@app.command()
def ui(
    output: Output = None, site: Site = None, port: Annotated[int, Option(min=1, max=65535)] = 5000
) -> None:
    """Open the runs in MLflow, on this machine only."""
    from kilohertz.config.site import load_site
    from kilohertz.tracking.ui import serve

    serve(load_site(site, output), port)
