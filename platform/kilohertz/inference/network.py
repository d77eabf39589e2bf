"""The evidence of all detectors together, with or without a sky position."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from kilohertz.arrays import Array
from kilohertz.detector.geometry import EARTH_RADIUS_S
from kilohertz.dsp.conditioning import Conditioned, Windows
from kilohertz.dsp.streams import POLARISATIONS, Aligned
from kilohertz.inference.ensemble import Ensemble
from kilohertz.metrics.coincidence import coherent_or_coincident, coincident
from kilohertz.metrics.posterior import Evidence, mixture
from kilohertz.task import Recipe

T = TypeVar("T")

WEAK_SENSITIVITY = 0.5  # of the best detector's, in amplitude
FINEST_DELAY_STEP_S = 0.004


class Lineup(NamedTuple):
    """How many detectors of each kind were combined, which decides the background."""

    strong: int = 1
    weak: int = 0
    coherent: int = 0


COHERENT = Lineup(2, 0, 1)  # further detectors only make noise quieter, so a pair's background serves


@dataclass(frozen=True)
class Joint:
    evidence: Evidence
    lineup: Lineup
    separate: list[Evidence]  # of each detector, unless the model takes them as channels
    null: Evidence | None = None
    null_leak: float = 0


def windows_at(stretch: Conditioned, offsets_s: Array) -> Windows:
    """The windows of these analysed times, counted from the stretch's start."""
    window = stretch.settings.window
    return stretch.windows(np.round(offsets_s * window.sample_rate_hz).astype(int) - window.lead_samples)


def timing_step_s(recipe: Recipe) -> float:
    """Analysed times this far apart leave no signal further from one than the model has learnt to allow."""
    return max(2 * recipe.augmentation.train.time_shift_s, FINEST_DELAY_STEP_S)


def at_any_delay(ensemble: Ensemble, stretch: Conditioned, offsets_s: Array) -> Evidence:
    """For a wave that arrives at the given time or, as likely, anywhere within an Earth's radius of it."""
    step_s = timing_step_s(ensemble.recipe)
    steps = round(EARTH_RADIUS_S / step_s)
    delays_s = step_s * np.arange(-steps, steps + 1)
    weights = ((delays_s == 0) + 1 / len(delays_s)) / 2
    return mixture((ensemble.evidence(windows_at(stretch, offsets_s + each)) for each in delays_s), weights)


def without_sky(ensemble: Ensemble, stretches: list[Conditioned], offsets_s: Array) -> Joint:
    """`offsets_s` is [detector, row]."""
    pairs = list(zip(stretches, offsets_s, strict=True))
    if len(pairs) == 1 or ensemble.recipe.dataset.detectors == "together":
        evidence = ensemble.evidence(Windows.join([windows_at(*pair) for pair in pairs], as_detectors=True))
        return Joint(evidence, Lineup(), [evidence] if len(pairs) == 1 else [])
    separate = [at_any_delay(ensemble, *pair) for pair in pairs]
    strong, weak = _by_sensitivity(separate, stretches, np.ones(len(pairs)))
    return Joint(coincident(strong, weak), Lineup(len(strong), len(weak)), separate)


def with_sky(ensemble: Ensemble, stretches: list[Conditioned], arrivals_s: Array, antenna: Array) -> Joint:
    """`arrivals_s` is [detector, row], and `antenna` holds each detector's F+ and Fx."""
    if len(stretches) == 1 or ensemble.recipe.dataset.detectors == "together":
        return without_sky(ensemble, stretches, arrivals_s)
    windows = [windows_at(*pair) for pair in zip(stretches, arrivals_s, strict=True)]
    rate = windows[0].settings.window.sample_rate_hz
    late_s = (arrivals_s - np.round(arrivals_s * rate) / rate).T
    aligned = Aligned.of(stretches, Windows.join(windows, as_detectors=True), late_s, antenna)
    summed = mixture(
        (ensemble.evidence(aligned.coherent(each)) for each in POLARISATIONS), aligned.polarisation_weights()
    )
    separate = [ensemble.evidence(each) for each in windows]
    strong, weak = _by_sensitivity(separate, stretches, np.linalg.norm(antenna, axis=1))
    null, leak = aligned.null()
    joint = coherent_or_coincident(summed, strong, weak)
    return Joint(joint, COHERENT if len(strong) > 1 else Lineup(), separate, ensemble.evidence(null), leak)


def _by_sensitivity(
    items: Sequence[T], stretches: list[Conditioned], gains: Array
) -> tuple[list[T], list[T]]:
    """The items of the strong detectors, and those of the weak."""
    sensitivity = gains / np.sqrt([each.psd.median_in(each.settings.band_hz) for each in stretches])
    is_strong = sensitivity >= WEAK_SENSITIVITY * sensitivity.max()
    return [items[at] for at in np.flatnonzero(is_strong)], [items[at] for at in np.flatnonzero(~is_strong)]
