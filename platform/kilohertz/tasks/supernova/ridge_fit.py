"""The paper's slope: a straight line through the most energetic pixel at each time."""

import numpy as np

from kilohertz.arrays import Array
from kilohertz.tasks.supernova.features import FREQUENCIES_HZ, frame_times_s, short_time_power

LOWEST_HZ = 250  # the accretion shock lies below
FIRST_S = 0.1  # prompt convection comes earlier


def fit_ridge(
    samples: Array, time_s: Array, span_s: tuple[float, float] = (FIRST_S, 1), noise_floor: float = 0
) -> Array:
    """The slope of each series [row, time], or NaN if under two columns have a pixel that counts.

    Pixels count above the picture's mean, as in the paper, and above `noise_floor` in whitened noise.
    """
    power, times_s = short_time_power(samples), frame_times_s(time_s)
    above = power[:, FREQUENCIES_HZ >= LOWEST_HZ]
    ridge_hz = FREQUENCIES_HZ[FREQUENCIES_HZ >= LOWEST_HZ][above.argmax(axis=1)]
    floor = np.maximum(power.mean(axis=(1, 2)), noise_floor)[:, None]
    counts = (above.max(axis=1) > floor) & (times_s >= span_s[0]) & (times_s <= span_s[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        centred_s = (times_s - (counts @ times_s / counts.sum(axis=1))[:, None]) * counts
        return np.asarray(np.sum(centred_s * ridge_hz, axis=1) / np.sum(centred_s**2, axis=1))
