"""When and how strongly a wave from one direction reaches a detector."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kilohertz.arrays import Array
from kilohertz.errors import InputError

EARTH_RADIUS_S = 0.0213  # in light travel time


@dataclass(frozen=True)
class Sky:
    ra_rad: float
    dec_rad: float

    def __post_init__(self) -> None:
        if not (abs(self.ra_rad) <= 2 * np.pi and abs(self.dec_rad) <= np.pi / 2 + 1e-4):
            raise InputError(
                f"ra {self.ra_rad:g} and dec {self.dec_rad:g} are no sky position: give radians, not degrees"
            )

    def delays_s(self, detector: str, gps: Array) -> Array:
        """From the Earth's centre to the detector, at each time."""
        import lal

        location = _site(detector).location
        return np.array([lal.TimeDelayFromEarthCenter(location, self.ra_rad, self.dec_rad, at) for at in gps])

    def antenna(self, detector: str, gps: float) -> Array:
        """F+ and Fx, for a polarisation angle of 0."""
        import lal

        sidereal = lal.GreenwichMeanSiderealTime(gps)
        return np.array(
            lal.ComputeDetAMResponse(_site(detector).response, self.ra_rad, self.dec_rad, 0, sidereal)
        )


def sky_at(ra_rad: float | None, dec_rad: float | None) -> Sky | None:
    if (ra_rad is None) != (dec_rad is None):
        raise InputError("a sky position needs both ra and dec")
    return None if ra_rad is None or dec_rad is None else Sky(ra_rad, dec_rad)


def random_sky(rng: np.random.Generator) -> Sky:
    return Sky(rng.uniform(0, 2 * np.pi), np.arcsin(rng.uniform(-1, 1)))


def _site(detector: str) -> Any:
    """From LAL, because PyCBC's sidereal time may have Astropy download tables."""
    import lal

    if detector not in lal.cached_detector_by_prefix:
        raise InputError(f"antenna patterns need known detectors, such as H1, L1 or V1, not '{detector}'")
    return lal.cached_detector_by_prefix[detector]
