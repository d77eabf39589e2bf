"""The verbs of the command line, for Python. Each imports its workflow when it is called."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kilohertz.config.site import Site
    from kilohertz.datasets.verification import Verified
    from kilohertz.detector.open_data import Fetched
    from kilohertz.inference.model import Model
    from kilohertz.task import Recipe
    from kilohertz.tasks.postmerger.radius import Radius
    from kilohertz.tasks.supernova.surface_gravity import SurfaceGravity
    from kilohertz.workflows.doctor import Checkup
    from kilohertz.workflows.evaluation import Evaluated
    from kilohertz.workflows.exporting import Exported
    from kilohertz.workflows.generation import Generated
    from kilohertz.workflows.inspection import Inspected
    from kilohertz.workflows.scanning import Scan
    from kilohertz.workflows.sensitivity import Limit, Reach
    from kilohertz.workflows.training import Trained
    from kilohertz.workflows.tuning import Tuned

GWOSC = "https://gwosc.org"
CURVES = ("O4", "A+", "ET", "CE")

Name = str | Path
Overrides = Mapping[str, Any] | None


def _site(site: Name | None, output: Name | None, cpus: int | None = None) -> "Site":
    from kilohertz.config.site import load_site

    return load_site(Path(site) if site else None, output, cpus)


def _store(site: Name | None, output: Name | None) -> "Site | None":
    """Where to look up an MLflow URI, if the caller says."""
    return _site(site, output) if site or output else None


def load_recipe(recipe: Name, overrides: Overrides = None) -> "Recipe":
    """A YAML file or a bundled name, under `overrides` such as `{"training.epochs": 3}`."""
    from kilohertz.workflows import recipes

    return recipes.load_recipe(recipe, overrides)


def load_model(model: Name, *, output: Name | None = None, site: Name | None = None) -> "Model":
    """A task's name, a bundle folder, or a URI in the store of `output`, `site` or MLFLOW_TRACKING_URI."""
    from kilohertz.workflows import models

    return models.load_model(model, _store(site, output))


def generate(
    recipe: Name,
    overrides: Overrides = None,
    *,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
    dry_run: bool = False,
) -> "Generated":
    """Write the recipe's dataset, or find the one that it wrote before."""
    loaded = load_recipe(recipe, overrides), _site(site, output, cpus)
    from kilohertz.workflows import generation

    return generation.generate(*loaded, dry_run=dry_run)


def train(
    recipe: Name,
    overrides: Overrides = None,
    *,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
) -> "Trained":
    """Generate if needed, then train, calibrate and evaluate an ensemble. A rerun resumes."""
    loaded = load_recipe(recipe, overrides), _site(site, output, cpus)
    from kilohertz.workflows import training

    return training.train(*loaded)


def tune(
    recipe: Name,
    overrides: Overrides = None,
    *,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
) -> "Tuned":
    """Search the training settings, and write a recipe that `train` takes. A rerun resumes."""
    loaded = load_recipe(recipe, overrides), _site(site, output, cpus)
    from kilohertz.workflows import tuning

    return tuning.tune(*loaded)


def evaluate(
    model: Name,
    overrides: Overrides = None,
    *,
    noise: Sequence[Name] = (),
    waveforms: Sequence[Name] = (),
    recipe: Name | None = None,
    output: Name | None = None,
    site: Name | None = None,
) -> "Evaluated":
    """Write a model's report: on its own test rows or `recipe`'s, with any strain files and catalogues."""
    loaded = load_model(model, output=output, site=site)
    rows_of = load_recipe(recipe) if recipe else None
    from kilohertz.workflows import evaluation

    return evaluation.evaluate(loaded, _site(site, output), noise, waveforms, rows_of, overrides)


def scan(
    model: Name,
    strain: Any,
    out: Name | Sequence[Name],
    *,
    segments: Name | None = None,
    vetoes: Name | None = None,
    detector: str | None = None,
    start_gps: float | None = None,
    sample_rate_hz: int | None = None,
    output: Name | None = None,
    cpus: int | None = None,
    site: Name | None = None,
) -> "Scan":
    """Slide a model over strain, given as for `predict`, and write its events to each HDF5 or CSV `out`."""
    from kilohertz.detector.strain_files import Stated
    from kilohertz.workflows import scanning

    return scanning.scan(
        load_model(model, output=output, site=site),
        strain,
        [Path(each) for each in ([out] if isinstance(out, str | Path) else out)],
        _site(site, output, cpus),
        Stated(detector, start_gps, sample_rate_hz),
        Path(segments) if segments else None,
        Path(vetoes) if vetoes else None,
    )


def fetch(
    event: str | None = None,
    *,
    span: tuple[float, float] | None = None,
    detectors: Sequence[str] = (),
    sample_rate_hz: int = 16384,
    folder: Name = "strain",
    host: str = GWOSC,
) -> "Fetched":
    """Download open strain around an event, or over a span of GPS time, unless `folder` has it already."""
    from kilohertz.detector import open_data

    return open_data.fetch(event, span, list(detectors), sample_rate_hz, Path(folder).expanduser(), host)


def radius(
    predictions: Sequence[Any],
    chirp_mass: float | Sequence[float] | None = None,
    *,
    redshift: float | Sequence[float] = 0,
    eos: Mapping[str, float] | None = None,
) -> "Radius | SurfaceGravity":
    """R1.6 from mergers' predictions, or M/R² over time from a supernova's. Files of their JSON will do.

    `eos` maps names to their R1.6 in km.
    """
    from kilohertz.workflows import physics

    return physics.radius(predictions, chirp_mass, redshift, eos or {})


def reach(
    model: Name,
    curves: Sequence[str] = CURVES,
    *,
    rate: float | None = None,
    waveforms: Sequence[Name] = (),
    injections: int = 1000,
    threshold: float = 0.01,
    seed: int = 0,
    output: Name | None = None,
    site: Name | None = None,
) -> "Reach":
    """The distance at which half of all sources are detected, and how many at `rate` per Gpc³ and year."""
    from kilohertz.workflows import sensitivity

    injected = sensitivity.Injections(waveforms, injections, threshold, seed)
    return sensitivity.reach(load_model(model, output=output, site=site), curves, rate, injected)


def limit(
    model: Name,
    strain: Any,
    gps: float,
    *,
    ra: float | None = None,
    dec: float | None = None,
    waveforms: Sequence[Name] = (),
    injections: int = 400,
    threshold: float = 0.01,
    seed: int = 0,
    detector: str | None = None,
    start_gps: float | None = None,
    sample_rate_hz: int | None = None,
    output: Name | None = None,
    site: Name | None = None,
) -> "Limit":
    """The h_rss and distance that a non-detection excludes. Strain and time are given as for `predict`."""
    from kilohertz.detector.geometry import sky_at
    from kilohertz.detector.strain_files import Stated
    from kilohertz.workflows import sensitivity

    return sensitivity.limit(
        load_model(model, output=output, site=site),
        strain,
        gps,
        sky_at(ra, dec),
        Stated(detector, start_gps, sample_rate_hz),
        sensitivity.Injections(waveforms, injections, threshold, seed),
    )


def inspect(
    *targets: Name,
    plot: Name | None = None,
    detector: str | None = None,
    start_gps: float | None = None,
    sample_rate_hz: int | None = None,
    output: Name | None = None,
    site: Name | None = None,
) -> "Inspected":
    """What strain files, a catalogue, a dataset or a model hold. `plot` names a new picture of it."""
    from kilohertz.detector.strain_files import Stated
    from kilohertz.workflows import inspection

    stated = Stated(detector, start_gps, sample_rate_hz)
    return inspection.inspect(targets, Path(plot) if plot else None, stated, _store(site, output))


def export(source: Name, out: Name, *, output: Name | None = None, site: Name | None = None) -> "Exported":
    """Write a model as ONNX, or a dataset as HDF5."""
    from kilohertz.workflows import exporting

    return exporting.export(source, Path(out), _store(site, output))


def verify(dataset: Name) -> "Verified":
    """Check a dataset's checksums, its counts, and that its splits share no waveform or real noise."""
    from kilohertz.datasets import verification
    from kilohertz.storage.places import place_of

    return verification.verify(place_of(dataset))


def doctor(*, output: Name | None = None, site: Name | None = None) -> "Checkup":
    """Versions, devices, storage and tracking."""
    from kilohertz.workflows import doctor

    return doctor.doctor(_site(site, output))
