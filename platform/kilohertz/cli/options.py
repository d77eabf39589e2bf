"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Recipe = Annotated[str, Argument(help="A YAML file, or a bundled name such as postmerger/full.")]
Model = Annotated[str, Argument(help="postmerger, supernova, a bundle folder or an MLflow model URI.")]
Strain = Annotated[list[str], Argument(help="HDF5, GWF or text files, from any detectors.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY.PATH=VALUE", help="Change a recipe value.")]
Output = Annotated[
    str | None, Option(metavar="DIR_OR_URI", help="Where results go.", show_default="./kilohertz-output")
]
Site = Annotated[Path | None, Option(metavar="FILE", help="A YAML file of storage, resources and tracking.")]
Waveforms = Annotated[list[str] | None, Option(metavar="FILE...", help="Inject these catalogues.")]
Threshold = Annotated[float, Option(help="A p-value under this is a detection.")]

# Groups, under the names that the API has for them.
WRITING = {"output": Output, "site": Site}
COMPUTING = WRITING | {
    "cpus": Annotated[int | None, Option(metavar="N", help="Cores to use.", show_default="all")]
}
LOOKING_UP = {
    "output": Annotated[str | None, Option(metavar="DIR_OR_URI", help="The output that holds a URI's run.")],
    "site": Site,
}
STATED = {
    "detector": Annotated[str | None, Option(metavar="NAME", help="For files that name no detector.")],
    "start_gps": Annotated[float | None, Option(metavar="T", help="For files that give no start time.")],
    "sample_rate_hz": Annotated[
        int | None, Option("--sample-rate", metavar="HZ", help="For files that give no sample rate.")
    ],
}
SKY = {
    "ra": Annotated[float | None, Option(metavar="RAD", help="Right ascension, for a coherent sum.")],
    "dec": Annotated[float | None, Option(metavar="RAD", help="Declination. Times are then geocentric.")],
}


def overrides(assignments: list[str] | None) -> dict[str, Any]:
    from kilohertz.config.documents import parse_assignment

    return dict(map(parse_assignment, assignments or []))
