"""reach and limit: what a model would detect in a design curve's noise, or in the user's own data."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.config.rows import Noise
from kilohertz.datasets.catalogue import load_simulations
from kilohertz.detector.geometry import Sky
from kilohertz.detector.strain import Recording, Segment, join
from kilohertz.detector.strain_files import Stated, recordings_of
from kilohertz.detector.synthetic import SyntheticNoise
from kilohertz.errors import InputError
from kilohertz.evaluation.faintest import faintest_detected
from kilohertz.inference.model import Model, require_p_value
from kilohertz.metrics import intervals
from kilohertz.metrics.intervals import Measured
from kilohertz.task import Recipe, Waveforms

log = logging.getLogger(__name__)

BATCH, INJECTIONS = 200, (20, 100_000)
SYNTHETIC_GPS, SYNTHETIC_SITE = 1_400_000_000, "H1"  # averaged over the sky, all L-shaped sites are alike
PAPER_HORIZONS_MPC = {"O4": 20, "A+": 40, "ET": 200, "CE": 400}  # the post-merger paper's


@dataclass(frozen=True)
class CurveReach:
    curve: str
    distance_50: Measured
    snr_50: Measured
    detections_per_year: Measured | None
    paper_horizon_mpc: int | None


@dataclass(frozen=True)
class Reach:
    signals: str
    distance_unit: str
    threshold: float
    curves: list[CurveReach]


@dataclass(frozen=True)
class Limit:
    gps: float
    detectors: list[str]
    p_value: float
    signals: str
    distance_unit: str
    threshold: float
    hrss_50: Measured  # strain per sqrt(Hz)
    hrss_90: Measured
    distance_50: Measured
    distance_90: Measured


@dataclass(frozen=True)
class Injections:
    """What to inject, and what counts as finding it."""

    catalogues: Sequence[str | Path]
    count: int
    threshold: float
    seed: int

    def __post_init__(self) -> None:
        require_p_value(self.threshold)
        if not INJECTIONS[0] <= self.count <= INJECTIONS[1] or self.seed < 0:
            raise InputError(f"give {INJECTIONS[0]} to {INJECTIONS[1]:,} injections, and a seed of 0 or more")

    @property
    def label(self) -> str:
        return ", ".join(map(str, self.catalogues)) or "phenomenological signals of nominal amplitude"

    def batches(self, recipe: Recipe) -> Iterator[tuple[Waveforms, np.random.Generator]]:
        time_s, pool = recipe.conditioning.window.times_s(), None
        if self.catalogues:
            dataset = recipe.dataset.model_copy(update={"catalogues": tuple(map(str, self.catalogues))})
            pool = load_simulations(recipe.model_copy(update={"dataset": dataset}), time_s)
            pool = pool.take(np.flatnonzero(np.isfinite(pool.truth[recipe.quantity.key()])))
            if not len(pool.samples):
                raise InputError(f"{self.label} lists no signal, only prompt collapses")
            pool = pool.take(np.random.default_rng(self.seed).permutation(len(pool.samples)))
        for first in range(0, self.count, BATCH):
            rng, serials = np.random.default_rng([self.seed, first]), np.arange(self.count)[first:][:BATCH]
            if pool:
                yield pool.take(serials % len(pool.samples)), rng
            else:
                yield recipe.signals.lifelike().draw(rng, len(serials), time_s), rng


def reach(
    model: Model, curves: Sequence[str], rate_per_gpc3_yr: float | None, injections: Injections
) -> Reach:
    """One detector with Gaussian noise, and sources that lie anywhere and face any way."""
    model.require_detection("reach")
    recipe, unit = model.recipe, model.recipe.quantity.distance_unit
    if rate_per_gpc3_yr is not None and not (unit == "Mpc" and 0 < rate_per_gpc3_yr < np.inf):
        raise InputError("a rate is a positive number of mergers per Gpc^3 and year, for a post-merger model")
    settings = (Noise(curves=(f"{SYNTHETIC_SITE}={curve}",)) for curve in curves)
    noises = [
        SyntheticNoise.open(each, recipe.conditioning, recipe.dataset.stretch_s, np.empty(0))
        for each in settings
    ]
    found: list[list[Columns]] = [[] for _ in curves]
    for waveforms, rng in injections.batches(recipe):
        for noise, parts in zip(noises, found, strict=True):
            segment = _synthetic_segment(noise, rng)
            middle = np.array([(segment.start_gps + segment.end_gps) / 2])
            ((_, analysis),) = model.analyses([segment], middle, None)
            parts.append(faintest_detected(analysis, waveforms, injections.threshold, rng))
        log.info("Batch %d of %d", len(found[0]), -(-injections.count // BATCH))
    reaches = [
        CurveReach(
            curve,
            intervals.quantile(own["distance"], 0.5),
            _upper_quantile(own["snr"], 0.5),
            intervals.mean(rate_per_gpc3_yr * _volume_gpc3(own["distance"])) if rate_per_gpc3_yr else None,
            PAPER_HORIZONS_MPC.get(curve.upper()) if unit == "Mpc" else None,
        )
        for curve, own in zip(curves, map(concatenate, found), strict=True)
    ]
    return Reach(injections.label, unit, injections.threshold, reaches)


def limit(
    model: Model, strain: Any, gps: float, sky: Sky | None, stated: Stated, injections: Injections
) -> Limit:
    """What would have been detected at `gps`, had it been there."""
    model.require_detection("limit")
    ((_, analysis),) = model.analyses(join(recordings_of(strain, stated)), np.array([float(gps)]), sky)
    (answer,) = analysis.predictions(injections.threshold)
    if answer.detected:
        raise InputError(f"GPS {gps:.4f} is a detection (p = {answer.p_value:.2g}), so it excludes nothing")
    if (floor := analysis.significance(0, np.array(np.inf))[0]) >= injections.threshold:
        raise InputError(f"no p-value under {floor:.2g} can be shown in this data: raise the threshold")
    found = concatenate(
        [
            faintest_detected(analysis, waveforms, injections.threshold, rng)
            for waveforms, rng in injections.batches(model.recipe)
        ]
    )
    return Limit(
        gps=answer.gps,
        detectors=answer.detectors,
        p_value=answer.p_value,
        signals=injections.label,
        distance_unit=model.recipe.quantity.distance_unit,
        threshold=injections.threshold,
        hrss_50=_upper_quantile(found["hrss"], 0.5),
        hrss_90=_upper_quantile(found["hrss"], 0.9),
        distance_50=intervals.quantile(found["distance"], 0.5),
        distance_90=intervals.quantile(found["distance"], 0.1),
    )


def _synthetic_segment(noise: SyntheticNoise, rng: np.random.Generator) -> Segment:
    strain = noise.draw(SYNTHETIC_SITE, "test", range(0), rng)[0].strain
    rate = len(strain) // noise.duration_s
    return Segment(
        (Recording("noise", SYNTHETIC_SITE, SYNTHETIC_GPS, rate, len(strain), strain.__getitem__),)
    )


def _volume_gpc3(distance_mpc: Array) -> Array:
    return 4 / 3 * np.pi * (distance_mpc / 1000) ** 3


def _upper_quantile(values: Array, level: float) -> Measured:
    """NaN where it falls among the injections that were never detected."""
    with np.errstate(invalid="ignore"):
        return intervals.quantile(values, level)
