"""Where a detected ridge lies: the rising parabola, and the stretch of it, with the most excess power."""

import numpy as np
from scipy import ndimage

from kilohertz.arrays import Array
from kilohertz.tasks.supernova.features import FREQUENCIES_HZ, RESOLUTION_HZ, frame_times_s, short_time_power
from kilohertz.tasks.supernova.lines import PIVOT_S

FIRST_S = 0.08  # prompt convection comes earlier
PIVOTS_HZ = np.arange(100, 1000, RESOLUTION_HZ / 2)
SLOPE_FACTORS = np.geomspace(0.8, 1.6, 16)  # the slope at the pivot, against the model's mean slope
BENDS_PER_S = np.linspace(0, 1, 9)  # the share of that slope which is lost in each second
MARGIN = 0.15  # of log power; a stretch must beat its surroundings by this much to be included


def trace_ridge(samples: Array, time_s: Array, slope_hz_per_s: float) -> dict[str, list[float]]:
    """Times after the bounce and the frequency at each, from whitened `samples` [detector, time]."""
    times_s = frame_times_s(time_s)
    level = np.log1p(short_time_power(samples).mean(axis=0))[:, times_s >= FIRST_S]
    times_s = times_s[times_s >= FIRST_S]
    excess = ndimage.gaussian_filter1d(level, 1, axis=0) - level.mean(axis=0) - MARGIN

    age_s = times_s - PIVOT_S
    rises = slope_hz_per_s * SLOPE_FACTORS[:, None, None] * age_s * (1 - BENDS_PER_S[:, None] * age_s / 2)
    tracks_hz = (PIVOTS_HZ[:, None, None, None] + rises).reshape(-1, len(age_s))
    along = [
        np.interp(at, FREQUENCIES_HZ, own, -1, -1) for at, own in zip(tracks_hz.T, excess.T, strict=True)
    ]
    totals = np.cumsum(np.pad(along, ((1, 0), (0, 0))), axis=0)
    gains = totals[1:] - np.minimum.accumulate(totals[:-1])
    last, best = np.unravel_index(np.argmax(gains), gains.shape)
    span = slice(np.argmin(totals[: last + 1, best]), last + 1)
    return {"time_s": times_s[span].round(4).tolist(), "frequency_hz": tracks_hz[best, span].round().tolist()}
