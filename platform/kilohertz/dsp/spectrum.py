"""One-sided power spectral densities, on even grids from 0 Hz to the Nyquist frequency."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from kilohertz.arrays import Array

SEGMENTS_PER_RUNNING_ESTIMATE = 3


@dataclass(frozen=True)
class Psd:
    values: Array  # strain^2 / Hz in float64, which float32 cannot hold
    sample_rate_hz: int

    @cached_property
    def frequencies_hz(self) -> Array:
        return np.linspace(0, self.sample_rate_hz / 2, len(self.values))

    def median_in(self, band_hz: tuple[float, float]) -> float:
        inside = (self.frequencies_hz >= band_hz[0]) & (self.frequencies_hz <= band_hz[1])
        return float(np.median(self.values[inside]))

    def floored(self, floor: float) -> "Psd":
        return replace(self, values=np.maximum(self.values, floor))

    def smoothed(self, bins: int, line_ratio: float | None = None) -> "Psd":
        """A running median along frequency. It spares bins at or beside `line_ratio` times it."""
        smooth = ndimage.median_filter(self.values, bins, mode="nearest")
        if line_ratio:
            near_line = ndimage.maximum_filter1d(self.values > line_ratio * smooth, 3)
            smooth = np.where(near_line, np.maximum(self.values, smooth), smooth)
        return replace(self, values=smooth)


@cache
def hann(length: int) -> Array:
    """The periodic Hann window."""
    return np.asarray(np.sin(np.pi * np.arange(length) / length) ** 2)


def squared_magnitude(values: Array) -> Array:
    power: Array = values.real**2 + values.imag**2
    return power


def median_psd(
    strain: Array, sample_rate_hz: int, segment_s: float, running_weight: float | None = None
) -> Psd:
    """Welch's estimate with a median over segments, which a loud transient barely moves.

    With `running_weight`, it is an exponential average, in time order, of medians over three segments each.
    """
    length = 2 * round(segment_s * sample_rate_hz / 2)
    taper = hann(length)
    segments = sliding_window_view(strain, length)[:: length // 2]
    unit = float(np.abs(strain[:: length // 64 + 1]).max()) or 1.0  # squared strain underflows float32
    power = squared_magnitude(fft.rfft(segments * (taper / unit).astype(strain.dtype)))
    if running_weight is None:
        level = _unbiased_median(power)
    else:
        groups = np.array_split(power, len(power) // SEGMENTS_PER_RUNNING_ESTIMATE)
        level = _unbiased_median(groups[0])
        for group in groups[1:]:
            level += running_weight * (_unbiased_median(group) - level)
    return Psd(level * unit**2 * 2 / (sample_rate_hz * np.sum(taper**2)), sample_rate_hz)


def _unbiased_median(power: Array) -> Array:
    count, middle = len(power), (len(power) - 1) // 2
    if count == 3:
        low, high = np.minimum(power[0], power[1]), np.maximum(power[0], power[1])
        level = np.clip(power[2], low, high)
    else:
        level = np.sort(np.ascontiguousarray(power.T))[:, middle]  # this vectorised sort outruns np.median
    # The k-th smallest of n unit exponentials has mean 1/n + ... + 1/(n - k + 1), which tends to ln 2.
    median: Array = level / np.sum(1 / np.arange(count - middle, count + 1))
    return median
