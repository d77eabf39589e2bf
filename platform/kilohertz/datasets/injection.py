"""Waveforms added to whitened noise, at a known SNR."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from kilohertz.arrays import Array
from kilohertz.dsp.conditioning import Windows
from kilohertz.dsp.filters import gain_of
from kilohertz.dsp.snr import optimal_snr
from kilohertz.dsp.spectrum import Psd


@dataclass(frozen=True)
class Whitening:
    """The filter that a run of rows went through, and the PSD that their SNR is counted against."""

    rows: range
    taps: Array
    psd: Psd


@dataclass(frozen=True)
class Channel:
    """One detector's noise for a block of rows."""

    windows: Windows
    gps: Array
    wanders: Array
    whitenings: list[Whitening]

    def snr(self, waveforms: Array, rows: Array, band_hz: tuple[float, float]) -> Array:
        """The optimal SNR that each waveform, taken as strain, has in its row."""
        snr = np.empty(len(rows))
        for whitening in self.whitenings:
            own = _within(rows, whitening.rows)
            snr[own] = optimal_snr(waveforms[own], whitening.psd, band_hz)
        return snr

    def inject(self, waveforms: Array, amplitudes: Array, rows: Array) -> None:
        """Add whitened waveforms to the windows. Each reaches its own row only."""
        samples = waveforms.shape[1]
        length = fft.next_fast_len(2 * samples, real=True)
        for whitening in self.whitenings:
            own = _within(rows, whitening.rows)
            gain = gain_of(whitening.taps, length)
            peak = gain.max()  # set apart, to keep float32 within its range
            spectra = fft.rfft(waveforms[own], length)
            spectra *= (gain / peak).astype(np.complex64)
            whitened = fft.irfft(spectra, length)
            scale = (amplitudes[own] * peak).astype(np.float32)
            self.windows.samples[rows[own], 0] += whitened[:, :samples] * scale[:, None]


def _within(ascending: Array, span: range) -> slice:
    return slice(*np.searchsorted(ascending, [span.start, span.stop]))
