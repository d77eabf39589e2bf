"""The two pictures of a window: a short-time spectrum by default, and the paper's scalogram."""

from typing import Annotated, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field
from scipy import fft

from kilohertz.arrays import Array, Columns
from kilohertz.config.conditioning import Window
from kilohertz.config.strict import Range
from kilohertz.dsp.conditioning import Windows
from kilohertz.dsp.morlet import plan_scalogram
from kilohertz.dsp.spectrum import hann, squared_magnitude
from kilohertz.task import Features

WINDOW = Window(sample_rate_hz=4096, samples=4160, lead_samples=64)
FRAME, HOP = 128, 64
BINS = slice(3, 59)
RESOLUTION_HZ = WINDOW.sample_rate_hz // FRAME
FREQUENCIES_HZ = np.arange(BINS.start, BINS.stop) * RESOLUTION_HZ
CONTEXT_REACHES, UNREST_S = 3, 0.25
PIXELS = 64


def short_time_power(samples: Array) -> Array:
    """[..., frequency, frame] of a 4096 Hz series. Unit-variance white noise has a mean of 1."""
    taper = np.sqrt(hann(FRAME) * 2 / FRAME).astype(np.float32)  # its squares add up evenly over the hops
    frames = sliding_window_view(samples, FRAME, axis=-1)[..., ::HOP, :]
    return squared_magnitude(fft.rfft(frames * taper)[..., BINS]).mT


def frame_times_s(time_s: Array) -> Array:
    return time_s[FRAME // 2 : len(time_s) - FRAME // 2 + 1 : HOP]


class Spectrogram(Features):
    kind: Literal["spectrogram"]

    def compute(self, windows: Windows) -> Columns:
        power = short_time_power(windows.samples[:, 0])
        return {"log_power": np.log1p(power), "context": np.log(windows.context[:, 0, :, BINS])}


class Scalogram(Features):
    kind: Literal["scalogram"]
    band_hz: Range = (10, 2000)
    rows: Annotated[int, Field(ge=PIXELS, le=2000)] = 200
    """Wavelets, evenly spaced over the band."""
    width: Annotated[float, Field(ge=4, le=50)] = 7
    """Each wavelet's frequency over its spectral standard deviation."""

    def compute(self, windows: Windows) -> Columns:
        """[row, detector, frequency, time], each image scaled to run from 0 to 1."""
        window = windows.settings.window
        transform = plan_scalogram(
            window.samples, window.sample_rate_hz, self.band_hz, self.rows, self.width, PIXELS
        )
        images = transform(windows.samples)
        images -= images.min(axis=(2, 3), keepdims=True)
        return {"scalogram": images / images.max(axis=(2, 3), keepdims=True)}
