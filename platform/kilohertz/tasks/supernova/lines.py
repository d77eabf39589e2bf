"""Sums along straight lines in the time-frequency plane."""

import numpy as np

from kilohertz.arrays import Array
from kilohertz.tasks.supernova.features import FREQUENCIES_HZ, RESOLUTION_HZ

SLOPE_EDGES_HZ_PER_S = np.geomspace(600, 5800, 49)
SLOPES_HZ_PER_S = np.sqrt(SLOPE_EDGES_HZ_PER_S[1:] * SLOPE_EDGES_HZ_PER_S[:-1])
PIVOT_S = 0.2  # lines are labelled by their frequency here, where ridges differ least
PIVOTS_HZ = np.linspace(50, 1000, 20)


def line_weights(times_s: Array) -> Array:
    """[frequency, time, slope, pivot]: each pixel's share in each line. Steep lines are broader."""
    line_hz = PIVOTS_HZ + SLOPES_HZ_PER_S[:, None] * (times_s[:, None, None] - PIVOT_S)
    width_hz = np.hypot(0.6 * RESOLUTION_HZ, 0.3 * SLOPES_HZ_PER_S[:, None] * (times_s[1] - times_s[0]))
    distance = np.abs(FREQUENCIES_HZ[:, None, None, None] - line_hz) / width_hz
    weights = (
        np.exp(-0.5 * np.minimum(distance, 3) ** 2) * (distance < 2.5) * RESOLUTION_HZ / (2.5 * width_hz)
    )
    return np.asarray(weights, np.float32)
