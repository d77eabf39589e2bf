"""The default features: 1500-4572 Hz of the window as a complex series, and the spectra around it."""

from typing import Literal

import numpy as np

from kilohertz.arrays import Array, Columns
from kilohertz.config.conditioning import Window
from kilohertz.dsp.conditioning import Windows
from kilohertz.dsp.resampling import to_baseband
from kilohertz.task import Features

WINDOW = Window(sample_rate_hz=16384, samples=1792, lead_samples=128)
FIRST_BIN, SAMPLES = 164, 336
LOWEST_HZ = FIRST_BIN / WINDOW.duration_s
BANDWIDTH_HZ = round(SAMPLES / WINDOW.duration_s)
TIMES_S = np.arange(SAMPLES) / BANDWIDTH_HZ - WINDOW.lead_samples / WINDOW.sample_rate_hz
CONTEXT_RESOLUTION_HZ, CONTEXT_REACHES = 16, 3


def baseband_of(windows: Windows) -> Array:
    """[row, time], complex, with unit variance in noise."""
    return to_baseband(windows.samples[:, 0], FIRST_BIN, SAMPLES)


class Baseband(Features):
    kind: Literal["baseband"]

    def compute(self, windows: Windows) -> Columns:
        first = round(LOWEST_HZ / CONTEXT_RESOLUTION_HZ)
        context = windows.context[:, 0, :, first : first + BANDWIDTH_HZ // CONTEXT_RESOLUTION_HZ]
        pairs = baseband_of(windows).view(np.float32).reshape(-1, SAMPLES, 2)
        return {"baseband": pairs, "context": np.log(context)}
