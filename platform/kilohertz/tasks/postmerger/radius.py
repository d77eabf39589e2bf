"""From f_peak and the chirp mass to the radius of a 1.6 solar-mass star (Vretinaris et al. 2020)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, ndtri

from kilohertz.arrays import Array, midpoints
from kilohertz.errors import InputError
from kilohertz.metrics.posterior import Evidence

# The rms error on 27 full-GR runs, and its part within one equation of state. The rest does not stack away.
SCATTER_KM, OWN_SCATTER_KM = 0.39, 0.28
# What the simulations behind the relation cover.
CHIRP_MASS_MSUN, F_PEAK_KHZ, KHZ_PER_MSUN = (1.04, 1.66), (1.88, 3.47), (1.62, 2.95)
EDGES_KM = np.linspace(8, 18, 1001)
DRAWS = 200


@dataclass(frozen=True)
class Merger:
    f_peak_hz: float  # in the source's frame, like the chirp mass
    interval_hz: tuple[float, float]  # 90%
    chirp_mass_msun: float

    def __post_init__(self) -> None:
        khz = self.f_peak_hz / 1000
        for name, value, (low, high) in (
            ("the chirp mass", self.chirp_mass_msun, CHIRP_MASS_MSUN),
            ("f_peak in kHz", khz, F_PEAK_KHZ),
            ("f_peak in kHz over the chirp mass", khz / (self.chirp_mass_msun or np.nan), KHZ_PER_MSUN),
        ):
            if not low <= value <= high:
                raise InputError(f"{name} is {value:.4g}, and the relation holds only in {low}-{high}")
        if not self.interval_hz[0] <= self.f_peak_hz <= self.interval_hz[1]:
            raise InputError(f"the interval of f_peak does not hold its estimate, {self.f_peak_hz:g} Hz")

    def draws_hz(self) -> Array:
        """Evenly spaced quantiles of a Gaussian with one width on each side, which matches the interval."""
        sigmas = ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
        reach_hz = np.abs(np.where(sigmas < 0, *self.interval_hz) - self.f_peak_hz)
        return np.asarray(self.f_peak_hz + sigmas * reach_hz / ndtri(0.95))


@dataclass(frozen=True)
class Radius:
    radius_km: float
    radius_low_km: float
    radius_high_km: float
    events: int
    eos_probabilities: dict[str, float]  # among those given, which are equally likely beforehand


def relation_km(f_peak_hz: Array | float, chirp_mass_msun: Array | float) -> Array:
    khz, mass = np.asarray(f_peak_hz) / 1000, chirp_mass_msun
    ratio = khz / mass
    return np.asarray(
        43.796 - 19.984 * mass - 12.921 * ratio + 4.674 * mass**2 + 3.371 * khz + 1.260 * ratio**2
    )


def stack(mergers: Sequence[Merger], eos_radii_km: Mapping[str, float]) -> Radius:
    """The median and 90% interval under a flat prior, for one equation of state behind all the mergers."""
    centres_km = midpoints(EDGES_KM)
    own = sum(
        _blur(relation_km(each.draws_hz(), each.chirp_mass_msun), np.zeros(DRAWS), OWN_SCATTER_KM, centres_km)
        for each in mergers
    )
    common_km = float(np.sqrt(SCATTER_KM**2 - OWN_SCATTER_KM**2))
    posterior = Evidence(_blur(centres_km, np.asarray(own), common_km, centres_km)[None], EDGES_KM)
    median, low, high = (float(each[0]) for each in posterior.estimates().values())
    odds = _blur(centres_km, np.asarray(own), common_km, np.array(list(eos_radii_km.values())))
    probabilities = np.exp(odds - np.logaddexp.reduce(odds)).tolist()
    return Radius(median, low, high, len(mergers), dict(zip(eos_radii_km, probabilities, strict=True)))


def _blur(points_km: Array, log_weights: Array, width_km: float, at_km: Array) -> Array:
    """The log of a sum of Gaussians, up to a constant."""
    return np.asarray(logsumexp(log_weights - 0.5 * ((at_km[:, None] - points_km) / width_km) ** 2, axis=1))
