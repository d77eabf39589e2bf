"""How each frequency behaves off-source, which tells a signal from a band whose power wanders."""

import numpy as np
from scipy import fft

from kilohertz.arrays import Array
from kilohertz.dsp.spectrum import squared_magnitude

LOUDEST_FRAME = 25  # times the stationary power, so that one transient cannot dominate a mean


def off_source_power(whitened: Array, starts: Array, samples: int, frame: int, reaches: list[int]) -> Array:
    """Mean power [window, reach, frequency] of the frames near each window but clear of it.

    Lengths are in samples. Stationary whitened noise gives 1, and so does a reach that holds no frame.
    """
    frames = whitened[: len(whitened) // frame * frame].reshape(-1, frame)
    power = np.minimum(squared_magnitude(fft.rfft(frames)) / frame, LOUDEST_FRAME)
    totals = np.zeros((len(frames) + 1, power.shape[1]), np.float32)
    np.cumsum(power, axis=0, out=totals[1:])
    first = np.clip(starts // frame, 0, len(frames))
    last = np.clip(-(-(starts + samples) // frame), 0, len(frames))
    on_source = totals[last] - totals[first]
    means = np.empty((len(starts), len(reaches), power.shape[1]), np.float32)
    for index, reach in enumerate(reaches):
        early, late = np.maximum(first - reach // frame, 0), np.minimum(last + reach // frame, len(frames))
        count = (late - early - (last - first)).astype(np.float32)[:, None]
        means[:, index] = (totals[late] - totals[early] - on_source + 1) / (count + 1)
    return means
