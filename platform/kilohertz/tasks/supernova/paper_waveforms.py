"""The supernova paper's signals: one oscillator on a quadratic track."""

from typing import Literal

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.strict import Range
from kilohertz.dsp.resampling import downsample
from kilohertz.task import Signals, Waveforms
from kilohertz.tasks.draws import sample_rate_of
from kilohertz.tasks.supernova.classes import CLASSES, PAPER_EDGES_HZ_PER_S
from kilohertz.tasks.supernova.oscillator import random_kicks, ring
from kilohertz.tasks.supernova.whole_waveforms import RIDGE_STRAIN_AT_1_KPC

QUALITY = 10
OVERSAMPLING = 4  # steep tracks reach 5 kHz, and would alias at 4096 Hz
TURNOVER_AFTER_END_S = 0.5
# Duration in s, and frequency in Hz at 0 s and at 1 s, of the authors' low, moderate and steep waveforms.
AUTHORS_POPULATIONS = np.array(
    [
        [(0.6, 0.95), (100, 150), (1100, 1500)],
        [(0.8, 0.9), (100, 120), (1750, 1800)],
        [(0.3, 0.7), (120, 130), (3100, 4800)],
    ]
)


def track_shape(age_s: Array, duration_s: Array) -> Array:
    """The rise in frequency, as a share of the rise after 1 s."""
    turnover_s = duration_s + TURNOVER_AFTER_END_S
    return np.asarray((2 * turnover_s * age_s - age_s**2) / (2 * turnover_s - 1))


class Oscillators(Signals):
    kind: Literal["oscillator"]
    populations: Literal["by_slope", "authors"] = "by_slope"
    """Classes by true slope; or the authors' three populations, centred and labelled as they did."""
    duration_s: Range = (0.3, 0.95)
    """Drawn apart from the slope, so that it gives nothing away."""

    def draw(self, rng: np.random.Generator, count: int, time_s: Array) -> Waveforms:
        classes = (np.arange(count) + rng.integers(len(CLASSES))) % len(CLASSES)
        lowest, highest = np.array(PAPER_EDGES_HZ_PER_S)[[classes, classes + 1]]
        if self.populations == "authors":
            duration_s, start_hz, after_1_s_hz = rng.uniform(*AUTHORS_POPULATIONS[classes].T)
            slope = (after_1_s_hz - start_hz) * track_shape(duration_s, duration_s) / duration_s
            label = np.clip(start_hz + slope * duration_s - start_hz / duration_s, lowest, highest - 1)
            delay = np.full(count, 0.5)
        else:
            duration_s, start_hz = rng.uniform(*self.duration_s, count), rng.uniform(100, 150, count)
            slope = label = rng.uniform(lowest, highest)
            delay = rng.random(count)  # a real ridge is not centred in a window that opens at the bounce
        slack_s = np.maximum(time_s[-1] + time_s[0] - duration_s, 0)
        columns = (delay * slack_s, duration_s, start_hz, slope)
        samples = np.zeros((count, len(time_s)), np.float32)
        for first in range(0, count, 64):  # bounds the memory at the high rate
            rows = slice(first, first + 64)
            samples[rows] = _oscillate(rng, time_s, *(column[rows, None] for column in columns))
        truth = {"family": np.full(count, "oscillator"), "slope_hz_per_s": label, "duration_s": duration_s}
        scale = (
            RIDGE_STRAIN_AT_1_KPC
            * np.sqrt(duration_s * sample_rate_of(time_s))
            / np.linalg.norm(samples, axis=1)
        )
        return Waveforms(samples, samples, scale, truth | {"true_slope_hz_per_s": slope})


def _oscillate(
    rng: np.random.Generator, time_s: Array, onset_s: Array, duration_s: Array, start_hz: Array, slope: Array
) -> Array:
    """A parabola's chord has the slope of its least-squares line, so `slope` is the true one."""
    rate = sample_rate_of(time_s)
    age_s = time_s[0] + np.arange(OVERSAMPLING * len(time_s)) / (OVERSAMPLING * rate) - onset_s
    rise = track_shape(np.clip(age_s, 0, duration_s), duration_s) / track_shape(duration_s, duration_s)
    frequency_hz = (start_hz + slope * duration_s * rise).astype(np.float32)
    kicks = random_kicks(rng, age_s.shape, OVERSAMPLING * rate) * ((age_s >= 0) & (age_s < duration_s))
    return downsample(
        ring(frequency_hz, QUALITY, 1000 * kicks, OVERSAMPLING * rate), OVERSAMPLING * rate, rate
    )
