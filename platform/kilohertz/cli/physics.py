"""The commands that take a result to physics."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from kilohertz import api
from kilohertz.cli import display
from kilohertz.cli.answering import command
from kilohertz.cli.options import (
    LOOKING_UP,
    SKY,
    STATED,
    Model,
    Strain,
    Threshold,
    Waveforms,
)
from kilohertz.errors import InputError

Injections = Annotated[int, Option(metavar="N", help="How many signals to inject.")]
Seed = Annotated[int, Option(metavar="N", help="Seeds the injections.")]

app = typer.Typer()


@command(app, display.radius, {})
def radius(
    predictions: Annotated[list[Path], Argument(help="Files that predict --json wrote.")],
    chirp_mass: Annotated[
        list[float] | None, Option(metavar="MSUN", help="In the source's frame. One, or one each.")
    ] = None,
    redshift: Annotated[list[float] | None, Option(metavar="Z", help="Likewise.", show_default="0")] = None,
    eos: Annotated[list[str] | None, Option(metavar="NAME=KM", help="An R1.6 to weigh. Repeatable.")] = None,
) -> Any:
    """Turn peak frequencies into the radius of a 1.6 solar-mass star, or a ridge into M/R² over time."""
    try:
        radii_km = {name: float(km) for name, km in (each.split("=") for each in eos or [])}
    except ValueError:
        raise InputError("--eos takes a name and its R1.6 in km, such as DD2=13.2") from None
    return api.radius(predictions, chirp_mass or None, redshift=redshift or 0, eos=radii_km)


@command(app, display.reach, LOOKING_UP)
def reach(
    model: Model,
    curve: Annotated[
        list[str] | None,
        Option(
            metavar="NAME", help="A curve or an ASD file. Repeatable.", show_default=", ".join(api.CURVES)
        ),
    ] = None,
    rate: Annotated[float | None, Option(help="Mergers that leave a remnant, per Gpc³ and year.")] = None,
    waveforms: Waveforms = None,
    injections: Injections = 1000,
    threshold: Threshold = 0.01,
    seed: Seed = 0,
    **shared: Any,
) -> Any:
    """Measure how far a model sees, averaged over sky and orientation."""
    shared |= {"waveforms": waveforms or (), "injections": injections, "threshold": threshold, "seed": seed}
    return api.reach(model, curve or api.CURVES, rate=rate, **shared)


@command(app, display.limit, SKY | STATED | LOOKING_UP)
def limit(
    model: Model,
    strain: Strain,
    gps: Annotated[float, Option(metavar="T", help="Time of the merger or bounce.")],
    waveforms: Waveforms = None,
    injections: Injections = 400,
    threshold: Threshold = 0.01,
    seed: Seed = 0,
    **shared: Any,
) -> Any:
    """Turn a non-detection into excluded amplitudes and distances, by injections into the same data."""
    shared |= {"waveforms": waveforms or (), "injections": injections, "threshold": threshold, "seed": seed}
    return api.limit(model, strain, gps, **shared)
