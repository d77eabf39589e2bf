"""What the commands share: their options, and how they answer."""

import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

T = TypeVar("T")

Recipe = Annotated[str, Argument(help="A YAML file, or a bundled name such as postmerger/full.")]
Model = Annotated[str, Argument(help="postmerger, supernova, a bundle folder or an MLflow model URI.")]
Strain = Annotated[list[str], Argument(help="HDF5, GWF or text files, from any detectors.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Change a recipe value.")]
Output = Annotated[
    str | None, Option(metavar="DIR_OR_URI", help="Where results go.", show_default="./kilohertz-output")
]
Cpus = Annotated[int | None, Option(metavar="N", help="Cores to use.", show_default="all")]
Site = Annotated[Path | None, Option(metavar="FILE", help="A YAML file of storage, resources and tracking.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
Detector = Annotated[str | None, Option(metavar="NAME", help="For files that name no detector.")]
StartGps = Annotated[float | None, Option(metavar="T", help="For files that give no start time.")]
SampleRate = Annotated[int | None, Option(metavar="HZ", help="For files that give no sample rate.")]
Store = Annotated[str | None, Option(metavar="DIR", help="The output folder that holds a URI's run.")]
Waveforms = Annotated[list[str] | None, Option(metavar="FILE...", help="Inject these catalogues.")]
Threshold = Annotated[float, Option(help="A p-value under this is a detection.")]
Ra = Annotated[float | None, Option(metavar="RAD", help="Right ascension, for a coherent sum.")]
Dec = Annotated[float | None, Option(metavar="RAD", help="Declination. Times are then geocentric.")]


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    from kilohertz.config.documents import parse_assignment

    return dict(map(parse_assignment, assignments or []))


def answer(
    work: Callable[[], T], show: Callable[[T], None], as_json: bool, plain: Callable[[Any], Any] = asdict
) -> T:
    """Run `work` with standard output diverted, since libraries and Ray's processes print there."""
    from kilohertz.storage.records import to_json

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
    return result
