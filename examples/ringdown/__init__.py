"""A third task: find a black hole's ringdown, and measure its frequency.

PYTHONPATH=examples kilohertz train examples/ringdown/recipe.yaml
"""

from typing import Any, ClassVar

import numpy as np
from scipy import fft

from kilohertz.arrays import Array, Columns
from kilohertz.config.strict import Count, Range
from kilohertz.dsp.conditioning import Windows
from kilohertz.task import Architecture, Features, Quantity, Recipe, Signals, Waveforms

STRAIN_AT_1_MPC = 4e-19  # about GW150914's peak, which was 1e-21 at 400 Mpc
FREQUENCIES_HZ = np.arange(80, 520, 2.0)
DAMPING_TIMES_S = np.array([0.003, 0.008, 0.02])


class Rings(Signals):
    frequency_hz: Range
    quality: Range

    def draw(self, rng: np.random.Generator, count: int, time_s: Array) -> Waveforms:
        frequency_hz, quality = (rng.uniform(*span, (count, 1)) for span in (self.frequency_hz, self.quality))
        cycles = frequency_hz * np.maximum(time_s, 0)
        ring = np.exp(-np.pi * cycles / quality) * np.sin(2 * np.pi * (cycles + rng.random((count, 1))))
        samples = (ring * (time_s >= 0)).astype(np.float32)
        truth = {"family": np.full(count, "ringdown"), "frequency_hz": frequency_hz[:, 0]}
        return Waveforms(samples, samples, np.full(count, STRAIN_AT_1_MPC), truth)


class FilterBank(Features):
    def compute(self, windows: Windows) -> Columns:
        """[row, damping time, frequency]: each damped sinusoid's matched-filter power."""
        window = windows.settings.window
        time_s = window.times_s()
        envelopes = np.exp(-np.abs(time_s) / DAMPING_TIMES_S[:, None]) * (time_s >= 0)
        envelopes /= np.linalg.norm(envelopes, axis=1, keepdims=True)
        spectra = fft.rfft(windows.samples * envelopes, window.sample_rate_hz)  # in bins of 1 Hz
        return {"power": np.abs(spectra[..., FREQUENCIES_HZ.astype(int)]) ** 2}


class Weigher(Architecture):
    channels: Count = 16

    @property
    def edges(self) -> Array:
        return np.append(FREQUENCIES_HZ - 1, FREQUENCIES_HZ[-1] + 1)

    def build(self) -> Any:
        from ringdown.network import WeighingNetwork  # so that generation does not wait for PyTorch

        return WeighingNetwork(self.edges, len(DAMPING_TIMES_S), self.channels)


class Ringdown(Recipe):
    quantity: ClassVar[Quantity] = Quantity("frequency", "hz", "Hz", "Mpc")

    signals: Rings
    features: FilterBank
    model: Weigher
