"""The default features: 1500-4572 Hz of the window as a complex series, and the spectra around it."""

from typing import Literal

import numpy as np

from kilohertz.arrays import Array, Columns
from kilohertz.config.conditioning import Window
from kilohertz.dsp.conditioning import Windows
from kilohertz.dsp.resampling import to_baseband
from kilohertz.task import Features

WINDOW = Window(sample_rate_hz=16384, samples=1792, lead_samples=128)
FIRST_BIN, SAMPLES = 164, 336
LOWEST_HZ = FIRST_BIN / WINDOW.duration_s
BANDWIDTH_HZ = round(SAMPLES / WINDOW.duration_s)
TIMES_S = np.arange(SAMPLES) / BANDWIDTH_HZ - WINDOW.lead_samples / WINDOW.sample_rate_hz
CONTEXT_RESOLUTION_HZ, CONTEXT_REACHES = 16, 3
CONTEXT_BINS = BANDWIDTH_HZ // CONTEXT_RESOLUTION_HZ


def baseband_of(windows: Windows, weights: Array | float = 1) -> Array:
    """[row, time], complex. Unweighted, it has unit variance in noise."""
    return to_baseband(windows.samples[:, 0], FIRST_BIN, SAMPLES, weights)


def _interpolated(measure: Array, bins: int) -> Array:
    """A measure of the context, at `bins` frequencies across the band."""
    below, share = np.divmod((LOWEST_HZ + np.arange(bins) * BANDWIDTH_HZ / bins) / CONTEXT_RESOLUTION_HZ, 1)
    low, high = (measure[:, below.astype(int) + step] for step in (0, 1))
    return np.asarray(low + share.astype(np.float32) * (high - low))


class Baseband(Features):
    kind: Literal["baseband"]

    def compute(self, windows: Windows) -> Columns:
        """Whitening has notched the signal, so a matched filter's template must be notched alike.

        Weighing the data by the gain does that for all templates at once.
        """
        first, context = round(LOWEST_HZ / CONTEXT_RESOLUTION_HZ), windows.context[:, 0]
        columns = {"context": np.log(context[:, :CONTEXT_REACHES, first : first + CONTEXT_BINS])}
        weights: Array | float = 1
        if windows.settings.context_gain:
            gain = context[:, -1]
            weights, columns["gain"] = _interpolated(gain, SAMPLES), _interpolated(gain, CONTEXT_BINS)
        pairs = baseband_of(windows, weights).view(np.float32).reshape(-1, SAMPLES, 2)
        return {"baseband": pairs} | columns
