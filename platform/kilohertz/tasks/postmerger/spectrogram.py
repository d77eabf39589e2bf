"""The post-merger paper's features: a spectrogram of 2-4 kHz, in four bands of 500 Hz."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from kilohertz.arrays import Array, Columns
from kilohertz.dsp.conditioning import Windows
from kilohertz.dsp.spectrum import hann
from kilohertz.task import Features
from kilohertz.tasks.postmerger.baseband import WINDOW

BAND_HZ = (2000, 4000)
BANDS, BINS, FRAMES = 4, 64, 37
FRAME, HOP = 164, 41  # 10 ms, overlapping by 75%
FREQUENCIES_HZ = np.linspace(*BAND_HZ, BANDS * BINS, endpoint=False)


@cache
def _transform() -> tuple[Array, Array]:
    """A zero-padded DFT at the wanted bins, as two factors: so short a frame has a low rank there."""
    phase = 2 * np.pi * np.outer(np.arange(FRAME), FREQUENCIES_HZ) / WINDOW.sample_rate_hz
    taper = hann(FRAME)[:, None] / np.linalg.norm(hann(FRAME))
    left, gains, right = np.linalg.svd(taper * np.hstack([np.cos(phase), np.sin(phase)]), full_matrices=False)
    kept = gains > 1e-5 * gains[0]
    return (left * gains)[:, kept].astype(np.float32), right[kept].astype(np.float32)


def spectrogram_power(windows: Windows) -> Array:
    """[row, frame, frequency] over the window's first 100 ms. Whitened noise has a mean of 1."""
    frames = sliding_window_view(windows.samples[:, 0], FRAME, axis=1)[:, : FRAMES * HOP : HOP]
    narrow, widen = _transform()
    squares = np.square(frames.reshape(-1, FRAME) @ narrow @ widen).reshape(len(frames), FRAMES, 2, -1)
    return np.asarray(squares[:, :, 0] + squares[:, :, 1])


class Spectrogram(Features):
    kind: Literal["spectrogram"]

    def compute(self, windows: Windows) -> Columns:
        """[row, band, bin, frame] of log(1 + power), with each row standardised over all four bands."""
        level = np.log1p(spectrogram_power(windows))
        level -= level.mean(axis=(1, 2), keepdims=True)
        level /= level.std(axis=(1, 2), keepdims=True)
        return {"spectrogram": level.mT.reshape(-1, BANDS, BINS, FRAMES)}
