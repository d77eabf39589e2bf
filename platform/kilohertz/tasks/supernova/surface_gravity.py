"""From the ridge's frequency to the proto-neutron star's M/R^2 (Bizouard et al. 2021, with its erratum)."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from kilohertz.arrays import Array
from kilohertz.errors import InputError
from kilohertz.tasks.supernova.features import RESOLUTION_HZ

FREQUENCY_HZ = (250, 1300)  # where it has been checked against simulations


@dataclass(frozen=True)
class SurfaceGravity:
    """M/R^2 in solar masses per km^2, with its 90% interval, at each time after the bounce."""

    time_s: list[float]
    frequency_hz: list[float]
    m_over_r2: list[float]
    m_over_r2_low: list[float]
    m_over_r2_high: list[float]


def relation(frequency_hz: Array) -> Array:
    return np.asarray(np.polyval([2.03e-12, -1.64e-9, 2.00e-6, 0], frequency_hz))


def along_ridge(time_s: Array, frequency_hz: Array) -> SurfaceGravity:
    """For the part of the ridge that lies in the relation's range. The ridge is good to about a pixel."""
    inside = (frequency_hz >= FREQUENCY_HZ[0]) & (frequency_hz <= FREQUENCY_HZ[1])
    if not inside.any():
        raise InputError(
            f"the ridge lies outside {FREQUENCY_HZ[0]}-{FREQUENCY_HZ[1]} Hz, where the relation holds"
        )
    time_s, frequency_hz = time_s[inside], frequency_hz[inside]
    value, scatter = relation(frequency_hz), np.exp(np.polyval([6.23e-7, 7.24e-4, -9.54], frequency_hz))
    reach = ndtri(0.95) * np.hypot(scatter, relation(frequency_hz + RESOLUTION_HZ) - value)
    columns = (time_s, frequency_hz, value, value - reach, value + reach)
    return SurfaceGravity(*(column.tolist() for column in columns))
