"""Zero-phase filters, held as an odd number of symmetric taps."""

import numpy as np
from scipy import fft

from kilohertz.arrays import Array
from kilohertz.dsp.spectrum import Psd, hann


def butterworth_gain(
    frequencies_hz: Array, sample_rate_hz: int, band_hz: tuple[float, float], order: int
) -> Array:
    """Amplitude gain of digital high- and low-pass Butterworth filters, each run forwards and backwards."""
    warped = np.tan(np.pi * frequencies_hz / sample_rate_hz)
    low, high = np.tan(np.pi * np.array(band_hz) / sample_rate_hz)
    with np.errstate(divide="ignore", over="ignore"):
        gain: Array = 1 / ((1 + (low / warped) ** (2 * order)) * (1 + (warped / high) ** (2 * order)))
    return gain


def taps_of(gain: Array, half_length: int) -> Array:
    """The impulse response of a real gain given from 0 Hz to Nyquist, out to `half_length` lags."""
    response = fft.irfft(gain)
    half_length = min(half_length, len(response) // 2 - 1)
    return np.concatenate([response[half_length:0:-1], response[: half_length + 1]])


def gain_of(taps: Array, length: int) -> Array:
    """The gain on the grid of a real FFT of `length`, from the taps that fit.

    It filters a series of up to half that length exactly, since longer lags join no two of its samples.
    """
    centre = len(taps) // 2
    half = min(centre, (length - 1) // 2)
    wrapped = np.zeros(length, taps.dtype)
    wrapped[np.arange(-half, half + 1)] = taps[centre - half : centre + half + 1]
    gain: Array = fft.rfft(wrapped).real
    return gain


def whitening_taps(psd: Psd, band_gain: Array, filter_s: float) -> Array:
    """A filter that gives noise of this PSD unit variance, then applies `band_gain`."""
    gain = band_gain / np.sqrt(psd.values * psd.sample_rate_hz / 2)
    taps = taps_of(gain, round(filter_s * psd.sample_rate_hz / 2))
    return np.asarray(taps * hann(len(taps) + 1)[1:])


def apply_taps(series: Array, taps: Array) -> Array:
    """Filter without delay, by overlap-save. Half of the filter's length is spoiled at each end."""
    half = len(taps) // 2
    count = 4 * max(1, round(len(series) / (32 * half + 1)))  # SciPy transforms four rows at a time
    length = fft.next_fast_len(-(-len(series) // count) + 2 * half, real=True)
    step = length - 2 * half
    padded = np.pad(series, (half, half + -len(series) % step))
    blocks = np.lib.stride_tricks.sliding_window_view(padded, length)[::step]
    spectra = fft.rfft(blocks)
    spectra *= gain_of(taps.astype(series.dtype), length)
    filtered: Array = fft.irfft(spectra, length)
    return filtered[:, half : half + step].ravel()[: len(series)]
