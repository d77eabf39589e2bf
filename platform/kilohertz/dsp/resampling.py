"""Changes of sample rate and of band."""

import numpy as np
from scipy import fft

from kilohertz.arrays import Array


def downsample(series: Array, from_hz: int, to_hz: int) -> Array:
    """Low-pass and resample along the last axis, keeping the first sample's time."""
    if from_hz == to_hz:
        return series
    from scipy.signal import firwin, resample_poly  # slow to import, and rarely needed

    # Flat to 88% of the new Nyquist frequency, and 90 dB down on all that would alias to below there.
    common = np.gcd(from_hz, to_hz)
    up, down = to_hz // common, from_hz // common
    low_pass = firwin(48 * down + 1, 1 / down, window=("kaiser", 9.0)).astype(series.dtype)
    return np.asarray(resample_poly(series, up, down, axis=-1, window=low_pass))


def to_baseband(samples: Array, first_bin: int, bins: int, weights: Array | float = 1) -> Array:
    """The complex series that holds `bins` FFT bins, with `first_bin` moved to 0 Hz.

    White noise of unit variance stays so, unless the bins are given other `weights`.
    """
    spectrum = fft.rfft(samples, norm="ortho")[..., first_bin : first_bin + bins]
    return np.asarray(fft.ifft(spectrum * weights, norm="ortho"))
