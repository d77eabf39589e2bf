"""From strain to whitened windows: the one implementation behind training and prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kilohertz.arrays import Array
from kilohertz.config.conditioning import Conditioning
from kilohertz.dsp.context import off_source_context
from kilohertz.dsp.filters import apply_taps, butterworth_gain, whitening_taps
from kilohertz.dsp.gating import find_holes, paint_out
from kilohertz.dsp.spectrum import Psd, median_psd

GATE_PAD_S = 1 / 32


@dataclass(frozen=True)
class Windows:
    """Whitened, band-passed strain. Noise has unit variance before the band-pass."""

    samples: Array  # [row, detector, time]
    context: Array  # [row, detector, measure, frequency]; see `off_source_context`
    settings: Conditioning

    def take(self, rows: Array | slice) -> "Windows":
        return Windows(self.samples[rows], self.context[rows], self.settings)

    @staticmethod
    def join(parts: Sequence["Windows"], *, as_detectors: bool = False) -> "Windows":
        axis = int(as_detectors)
        samples = np.concatenate([part.samples for part in parts], axis)
        return Windows(samples, np.concatenate([part.context for part in parts], axis), parts[0].settings)


@dataclass(frozen=True)
class Conditioned:
    """One detector's whitened stretch."""

    settings: Conditioning
    psd: Psd
    taps: Array
    ungated: Array
    gated: Array
    holes: list[tuple[int, int]]

    def windows(self, starts: Array) -> Windows:
        """The windows that begin at these samples.

        A window that touches a hole is cut from the ungated data, because what is loud may be the signal.
        """
        settings, samples = self.settings, self.settings.window.samples
        cut = sliding_window_view(self.gated, samples)[starts]
        for start, stop in self.holes:
            touching = (starts < stop) & (starts + samples > start)
            cut[touching] = sliding_window_view(self.ungated, samples)[starts[touching]]
        spoiled = len(self.taps) // 2
        context = off_source_context(self.gated[spoiled:-spoiled], self.psd, starts - spoiled, settings)
        return Windows(cut[:, None], context[:, None], settings)


@lru_cache(maxsize=16)
def band_gain(settings: Conditioning, bins: int) -> Array:
    """The band-pass's gain at `bins` frequencies from 0 Hz to Nyquist."""
    rate = settings.window.sample_rate_hz
    return butterworth_gain(
        np.linspace(0, rate / 2, bins), rate, settings.band_hz, settings.butterworth_order
    )


def estimate_psd(strain: Array, settings: Conditioning) -> Psd:
    rate = settings.window.sample_rate_hz
    psd = median_psd(strain, rate, settings.psd_segment_s, settings.psd_running_weight)
    if settings.psd_median_bins > 1:
        psd = psd.smoothed(settings.psd_median_bins, settings.psd_line_ratio)
    floor = max(settings.psd_floor, (settings.gain_cap or 1e6) ** -2)
    return psd.floored(floor * psd.median_in(settings.band_hz))


def condition(strain: Array, settings: Conditioning) -> Conditioned:
    """Whiten, band-pass and gate a gapless stretch that is already at the window's sample rate.

    It works in the strain's own precision. Recorded strain needs float64, for its loud low frequencies.
    """
    psd = estimate_psd(strain, settings)
    taps = whitening_taps(psd, band_gain(settings, len(psd.values)), settings.filter_s)
    whitened = apply_taps(strain, taps)
    whitened[: len(taps) // 2] = whitened[-(len(taps) // 2) :] = 0
    holes = find_holes(whitened, settings.gate_sigma, round(GATE_PAD_S * psd.sample_rate_hz))
    ungated = whitened.astype(np.float32, copy=False)
    gated = paint_out(whitened.astype(np.float64), taps, holes).astype(np.float32) if holes else ungated
    return Conditioned(settings, psd, taps, ungated, gated, holes)
