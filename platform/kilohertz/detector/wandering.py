"""Noise that no PSD describes: bands whose power wanders, and lines whose frequency does."""

import numpy as np
from scipy import fft

from kilohertz.arrays import Array, complex_normal, log_uniform
from kilohertz.detector.curves import LOWEST_HZ
from kilohertz.dsp.spectrum import Psd

MOST_BANDS = 20
STEP_S = 0.01


def add_wandering_bands(
    spectrum: Array, curve: Psd, band_hz: tuple[float, float], duration_s: int, rng: np.random.Generator
) -> Array:
    """Add bands that swell and fade together to an orthonormal FFT, and return their median PSD."""
    added, grid_hz = np.zeros(len(curve.values)), curve.frequencies_hz
    time_s = np.arange(0, duration_s, STEP_S)
    swell = _swell(rng, time_s)
    count = int(log_uniform(rng, (1, 7, MOST_BANDS + 1), 1)[0])
    centres_hz = log_uniform(rng, band_hz, count) if rng.random() < 0.5 else rng.uniform(*band_hz, count)
    widths_hz = log_uniform(rng, (3, (band_hz[1] - band_hz[0]) / 8), count)
    heights = log_uniform(rng, (0.03, 0.4, 15), count) * np.interp(centres_hz, grid_hz, curve.values)
    for centre_hz, width_hz, height in zip(centres_hz, widths_hz, heights, strict=True):
        near = slice(*np.searchsorted(grid_hz, centre_hz + np.array([-1, 1]) * (5 * width_hz + 25)))
        psd = height * np.exp(-0.5 * np.minimum(((grid_hz[near] - centre_hz) / width_hz) ** 2, 80))
        # Each band is modulated in its own baseband, which is far shorter than the stretch.
        first = max(round((centre_hz - 3 * width_hz - 20) * duration_s), LOWEST_HZ * duration_s)
        bins = fft.next_fast_len(round((6 * width_hz + 40) * duration_s))
        own_psd = np.interp((first + np.arange(bins)) / duration_s, grid_hz[near], psd)
        asd = np.sqrt(own_psd * curve.sample_rate_hz / 2).astype(np.float32)
        baseband = fft.ifft(complex_normal(rng, bins) * asd)
        baseband *= np.interp(np.arange(bins) * duration_s / bins, time_s, swell).astype(np.float32)
        target = spectrum[first : first + bins]
        target += fft.fft(baseband)[: len(target)]
        added[near] += psd
    return added


def _swell(rng: np.random.Generator, time_s: Array) -> Array:
    """A gain with a median of about 1: log-normal, or that of a coupling through a drifting misalignment."""
    slow, fast = (_smooth_noise(rng, time_s, scales_s) for scales_s in ((0.5, 5), (0.03, 0.4)))
    if rng.random() < 0.5:
        return np.asarray(np.exp((rng.uniform(0.3, 1.6) * slow + rng.uniform(0.2, 1.2) * fast) / 2))
    misalignment = np.abs(_smooth_noise(rng, time_s, (0.1, 0.6)) + rng.uniform(0, 1.5) * slow)
    return np.asarray((misalignment / np.median(misalignment)) ** rng.uniform(0.7, 1.4))


def wandering_line(
    curve: Psd, band_hz: tuple[float, float], duration_s: int, rng: np.random.Generator
) -> Array:
    """The strain of a tone that roams by up to hundreds of Hz, with an SNR of 3-20 in each second."""
    rate, steps_s = curve.sample_rate_hz, np.arange(0, duration_s + STEP_S, STEP_S)
    roaming_hz = log_uniform(rng, (10, 300), 1) * _smooth_noise(rng, steps_s, (0.3, 3))
    track_hz = np.clip(rng.uniform(*band_hz) + roaming_hz, *band_hz)
    amplitude = log_uniform(rng, (3, 20), 1) * np.sqrt(
        np.interp(track_hz.mean(), curve.frequencies_hz, curve.values)
    )
    # The phase is summed at each step in float64, so the frequency holds within a step.
    turns = np.cumsum((track_hz[1:] + track_hz[:-1]) * STEP_S / 2)
    time_s = np.arange(duration_s * rate) / rate
    cycles = np.interp(time_s, steps_s, np.append(0, turns))
    tone = np.sin((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32))
    return np.asarray(amplitude.astype(np.float32) * tone)


def _smooth_noise(rng: np.random.Generator, time_s: Array, scales_s: tuple[float, float]) -> Array:
    knots_s = np.arange(0, time_s[-1] + scales_s[1], log_uniform(rng, scales_s, 1)[0])
    return np.asarray(np.interp(time_s, knots_s, rng.standard_normal(len(knots_s))))
