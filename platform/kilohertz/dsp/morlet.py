"""Morlet scalograms, reduced to an image without ever being computed in full."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import fft

from kilohertz.arrays import Array
from kilohertz.dsp.spectrum import squared_magnitude

CUT_SIGMAS = 3.5  # the wavelet ends this far from its centre
BAND_SIGMAS = 3.3  # its spectrum is kept this far from its peak
ROW_STEP_SIGMAS = 0.4  # rows closer than this are interpolated


@dataclass(frozen=True)
class RowGroup:
    """Wavelets whose bands need the same length of inverse FFT."""

    bins: Array  # [row, bin]: where each one's band lies in the spectrum
    gains: Array  # [row, bin]
    to_columns: Array  # [sample, column]


@dataclass(frozen=True)
class Scalogram:
    length: int
    groups: list[RowGroup]
    to_rows: Array  # [image row, computed row]

    def __call__(self, series: Array) -> Array:
        """[..., time] to [..., frequency, time]: the mean of 2 |W|^2 / rate over each pixel."""
        spectrum = fft.fft(series.astype(np.float32), self.length)
        parts = []
        for group in self.groups:
            power = squared_magnitude(fft.ifft(spectrum[..., group.bins] * group.gains, overwrite_x=True))
            parts.append(
                (power.reshape(-1, power.shape[-1]) @ group.to_columns).reshape(*power.shape[:-1], -1)
            )
        return np.asarray(self.to_rows @ np.concatenate(parts, axis=-2))


def wavelet(frequency_hz: float, width: float, sample_rate_hz: int) -> Array:
    sigma_s = width / (2 * np.pi * frequency_hz)
    half = int(CUT_SIGMAS * sigma_s * sample_rate_hz)
    time_s = np.arange(-half, half + 1) / sample_rate_hz
    shape = np.exp(-0.5 * (time_s / sigma_s) ** 2 + 2j * np.pi * frequency_hz * time_s)
    return np.asarray(shape / np.sqrt(sigma_s * np.sqrt(np.pi)))


def box_means(count: int, boxes: int) -> Array:
    """[box, item]: the matrix that averages `count` items into equal boxes, which may split an item."""
    edges = np.linspace(0, count, boxes + 1)[:, None]
    return np.asarray(np.diff(np.clip(edges - np.arange(count), 0, 1), axis=0) * boxes / count)


@cache
def plan_scalogram(
    samples: int, sample_rate_hz: int, band_hz: tuple[float, float], rows: int, width: float, pixels: int
) -> Scalogram:
    """For `rows` evenly spaced wavelets. Each is inverted over its own band only, at a rate to match."""
    from scipy.interpolate import CubicSpline

    frequencies_hz = np.linspace(*band_hz, rows)
    computed_hz = _rows_to_compute(frequencies_hz, width)
    length = fft.next_fast_len(samples + len(wavelet(band_hz[0], width, sample_rate_hz)) // 2)
    bins_per_hz = length / sample_rate_hz
    needed = np.maximum(2 * BAND_SIGMAS * computed_hz / width * bins_per_hz, 64)
    sizes = np.array(
        [fft.next_fast_len(int(2 ** (np.ceil(2 * np.log2(each)) / 2)), real=True) for each in needed]
    )
    boxes = fft.rfft(box_means(samples, pixels), length)
    groups = []
    for size in np.unique(sizes):
        own_hz = computed_hz[sizes == size]
        bins = (np.round(own_hz * bins_per_hz).astype(int)[:, None] + np.arange(size) - size // 2) % length
        spectra = [fft.fft(_centred(wavelet(each, width, sample_rate_hz), length)) for each in own_hz]
        gains = (
            np.take_along_axis(np.array(spectra), bins, axis=1) * size / length * np.sqrt(2 / sample_rate_hz)
        )
        to_columns = fft.irfft(boxes[:, : size // 2 + 1], size).T
        groups.append(RowGroup(bins, gains.astype(np.complex64), to_columns.astype(np.float32)))
    interpolation = CubicSpline(np.log(computed_hz), np.eye(len(computed_hz)))(np.log(frequencies_hz))
    return Scalogram(length, groups, (box_means(rows, pixels) @ interpolation).astype(np.float32))


def _rows_to_compute(frequencies_hz: Array, width: float) -> Array:
    """A wavelet's bandwidth grows with its frequency, so high rows are many times oversampled."""
    chosen = [0]
    while chosen[-1] < len(frequencies_hz) - 1:
        reach_hz = frequencies_hz[chosen[-1]] * (1 + ROW_STEP_SIGMAS / width)
        chosen.append(max(chosen[-1] + 1, int(np.searchsorted(frequencies_hz, reach_hz, "right")) - 1))
    return frequencies_hz[chosen]


def _centred(taps: Array, length: int) -> Array:
    wrapped = np.zeros(length, complex)
    wrapped[np.arange(len(taps)) - len(taps) // 2] = taps
    return wrapped
