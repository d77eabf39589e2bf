"""Optimal matched-filter SNR."""

import numpy as np
from scipy import fft

from kilohertz.arrays import Array
from kilohertz.dsp.filters import gain_of, taps_of
from kilohertz.dsp.spectrum import Psd, squared_magnitude


def optimal_snr(waveforms: Array, psd: Psd, band_hz: tuple[float, float]) -> Array:
    """sqrt(4 * integral of |h(f)|^2 / S(f) over the band), for each row of `waveforms`.

    Lines narrower than a short waveform's frequency resolution are weighed correctly. In float32, give
    waveforms of order 1 and scale the result: squared strain underflows.
    """
    samples = waveforms.shape[-1]
    length = fft.next_fast_len(2 * samples, real=True)
    grid_hz = np.linspace(0, psd.sample_rate_hz / 2, max(len(psd.values), 2 * length + 1))
    inverse = np.interp(grid_hz, psd.frequencies_hz, 1 / psd.values)
    inverse[(grid_hz < band_hz[0]) | (grid_hz > band_hz[1])] = 0
    weights = gain_of(taps_of(inverse, samples), length)
    weights[[0, -1]] /= 2  # these bins have no negative-frequency twin
    squared = squared_magnitude(fft.rfft(waveforms, length)) @ weights * 4 / (psd.sample_rate_hz * length)
    return np.asarray(np.sqrt(np.maximum(squared, 0)))
