"""A window's power over time and frequency, for people to look at."""

import numpy as np
from scipy import signal

from kilohertz.arrays import Array
from kilohertz.config.conditioning import Window


def power_picture(samples: Array, window: Window) -> tuple[Array, Array, Array]:
    """Times in ms, frequencies, and log(1 + power), which is averaged over `samples` [detector, time]."""
    frame = 2 * round(np.sqrt(window.samples) * 1.2)
    frequency_hz, time_s, psd = signal.spectrogram(
        samples, window.sample_rate_hz, "hann", frame, frame * 7 // 8, 2 * frame
    )
    level = np.log1p(psd.mean(axis=0) * window.sample_rate_hz / 2)
    return 1000 * (time_s + window.times_s()[0]), frequency_hz, level
