"""Weighted sums of several detectors' whitened windows, in which noise keeps its unit variance."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from kilohertz.arrays import Array
from kilohertz.dsp.conditioning import Conditioned, Windows

SENSITIVITY_SMOOTHING_HZ = 128  # weights that followed each line would ring around the window
# Amplitudes of h+ and hx: the two circular polarisations, and four linear ones.
POLARISATIONS = np.array([(1, 1j), (1, -1j), (2**0.5, 0), (0, 2**0.5), (1, 1), (1, -1)]) / 2**0.5
POLARISATION_PRIOR = np.array([3, 3, 1, 1, 1, 1])  # the sources that we can see are mostly face-on


@dataclass(frozen=True)
class Aligned:
    """Detectors' windows at one wave's arrival times."""

    windows: Windows
    spectra: Array  # [row, detector, frequency]
    response: Array  # [frequency, detector, 2]: the whitened response to h+ and to hx

    @classmethod
    def of(cls, stretches: list[Conditioned], windows: Windows, late_s: Array, antenna: Array) -> "Aligned":
        """`late_s` [row, detector] is the part of a sample by which the wave comes late in each window."""
        window = windows.settings.window
        grid_hz = fft.rfftfreq(window.samples, 1 / window.sample_rate_hz)
        advance = np.exp(2j * np.pi * grid_hz * late_s[..., None]).astype(np.complex64)
        sensitivity = np.column_stack([_sensitivity(each, grid_hz) for each in stretches])
        response = sensitivity[..., None] / sensitivity.max(axis=1)[:, None, None] * antenna
        return cls(windows, fft.rfft(windows.samples) * advance, response)

    @property
    def _in_band(self) -> Array:
        settings = self.windows.settings
        grid_hz = fft.rfftfreq(settings.window.samples, 1 / settings.window.sample_rate_hz)
        return np.asarray(self.response[slice(*np.searchsorted(grid_hz, settings.band_hz))])

    def polarisation_weights(self) -> Array:
        """The prior, times the volume in which the network sees each polarisation."""
        reach = np.median(np.linalg.norm(self._in_band @ POLARISATIONS.T, axis=1), axis=0)
        weights = POLARISATION_PRIOR * (reach**3 + 1e-12)
        return np.asarray(weights / weights.sum())

    def coherent(self, polarisation: Array) -> Windows:
        """The sum that holds all of the network's SNR for a wave of this polarisation."""
        return self._sum(np.conj(self.response @ polarisation))

    def null(self) -> tuple[Windows, float]:
        """The sum that responds least, and its response as a share of the greatest.

        Three detectors can cancel both polarisations. Two cancel only the one that they see best.
        """
        weights = np.linalg.svd(self.response)[0][..., -1]
        weights[1:] *= np.cumprod(np.copysign(1, np.sum(weights[1:] * weights[:-1], axis=1)))[:, None]
        gains = np.linalg.svd(self._in_band, compute_uv=False)
        leak = np.median(gains[:, 1] / gains[:, 0]) if self.response.shape[1] == 2 else 0
        return self._sum(weights), float(leak)

    def _sum(self, weights: Array) -> Windows:
        unit = (weights / np.maximum(np.linalg.norm(weights, axis=1, keepdims=True), 1e-30)).T
        settings, context = self.windows.settings, self.windows.context
        samples = fft.irfft(np.sum(self.spectra * unit.astype(np.complex64), axis=1), settings.window.samples)
        nearest = np.linspace(0, unit.shape[1] - 1, context.shape[-1]).round().astype(int)
        shares = (np.abs(unit[:, None, nearest]) ** 2).astype(np.float32)
        return Windows(samples[:, None], np.sum(context * shares, axis=1, keepdims=True), settings)


def _sensitivity(stretch: Conditioned, grid_hz: Array) -> Array:
    own_hz = stretch.psd.frequencies_hz
    inverse = ndimage.median_filter(1 / stretch.psd.values, round(SENSITIVITY_SMOOTHING_HZ / own_hz[1]))
    return np.asarray(np.sqrt(np.interp(grid_hz, own_hz, inverse)))
