"""Random changes that make many rows from one waveform. Labels follow each change."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from kilohertz.arrays import Array
from kilohertz.config.conditioning import Conditioning, Window
from kilohertz.config.rows import Strengths
from kilohertz.dsp.conditioning import band_gain
from kilohertz.task import Waveforms

# How a label with each unit scales when its waveform speeds up.
SPEED_EXPONENTS = {"_hz_per_s": 2, "_hz": 1, "_s": -1}
BURST_DURATION_S = (0.005, 0.05)
PSD_ERROR_SCALE_HZ = 250
WARP_OVERSAMPLING, WARP_BATCH = 8, 16
WARP_MARGIN = 16  # samples of silence, from which times beyond either end are read


def place(waveforms: Waveforms, strengths: Strengths, window: Window, rng: np.random.Generator) -> Waveforms:
    """Warp, rotate and shift padded waveforms, and cut them to the window."""
    count, length = len(waveforms.samples), waveforms.samples.shape[1]
    pad = (length - window.samples) // 2
    all_counts = np.array_equal(waveforms.samples, waveforms.counted)
    both = waveforms.samples[None] if all_counts else np.stack([waveforms.samples, waveforms.counted])
    truth = dict(waveforms.truth)
    if strengths.time_warp:
        speed = rng.uniform(1 - strengths.time_warp, 1 + strengths.time_warp, count)
        both = _warp(both, speed, pad + window.lead_samples)
        for name in truth:
            exponent = next((power for unit, power in SPEED_EXPONENTS.items() if name.endswith(unit)), 0)
            if exponent:
                truth[name] = truth[name] * speed**exponent
    if strengths.phase_shift_deg:
        turn = np.exp(1j * np.radians(strengths.phase_shift_deg * rng.uniform(-1, 1, (count, 1))))
        padded = fft.next_fast_len(length + length // 8, real=True)
        both = fft.irfft(fft.rfft(both, padded) * turn.astype(np.complex64), padded)[..., :length]
    most = round(strengths.time_shift_s * window.sample_rate_hz)
    shifts = rng.integers(-most, most + 1, count)
    truth["time_shift_s"] = shifts / window.sample_rate_hz
    cut = sliding_window_view(both, window.samples, axis=-1)[:, np.arange(count), pad - shifts]
    return Waveforms(cut[0], cut[-1], waveforms.strain_scale, truth)


def _warp(series: Array, speed: Array, origin: int) -> Array:
    """Play [part, waveform, time] at `speed`, about the sample `origin`."""
    length = series.shape[-1]
    padded = fft.next_fast_len(length + 4 * WARP_MARGIN, real=True)
    # Oversampled through its spectrum, and sharpened by what a straight line between samples will blur.
    sharpen = WARP_OVERSAMPLING / np.sinc(fft.rfftfreq(padded) / WARP_OVERSAMPLING).astype(np.float32) ** 2
    warped = np.empty_like(series)
    for first in range(0, len(speed), WARP_BATCH):
        own = slice(first, first + WARP_BATCH)
        fine = fft.irfft(fft.rfft(series[:, own], padded) * sharpen, WARP_OVERSAMPLING * padded)
        at = np.clip(
            origin + np.outer(speed[own], np.arange(length) - origin), -WARP_MARGIN, length + WARP_MARGIN
        )
        at = (at + WARP_MARGIN) * WARP_OVERSAMPLING
        below = at.astype(int)
        share = (at - below).astype(np.float32)
        fine = np.roll(fine, WARP_MARGIN * WARP_OVERSAMPLING, axis=-1).reshape(len(series), -1)
        below += WARP_OVERSAMPLING * padded * np.arange(len(at))[:, None]
        low, high = fine.take(below, axis=1), fine.take(below + 1, axis=1)
        warped[:, own] = low + share * (high - low)
    return warped


def white_bursts(count: int, strengths: Strengths, settings: Conditioning, rng: np.random.Generator) -> Array:
    """[burst, time], band-passed like the noise."""
    time_s = settings.window.times_s()
    age_s = time_s - rng.uniform(time_s[0], time_s[-1], (count, 1))
    inside = np.abs(age_s) < rng.uniform(*BURST_DURATION_S, (count, 1)) / 2
    bursts = np.zeros(age_s.shape, np.float32)
    bursts[inside] = rng.standard_normal(inside.sum())
    spectrum = fft.rfft(bursts * rng.uniform(*strengths.burst_amplitude, (count, 1)).astype(np.float32))
    return np.asarray(
        fft.irfft(spectrum * band_gain(settings, spectrum.shape[-1]).astype(np.float32), len(time_s))
    )


def miswhiten(samples: Array, psd_error: float, sample_rate_hz: int, rng: np.random.Generator) -> Array:
    """Whiten as if the PSD were smoothly wrong. Signal and noise change alike, so SNR does not."""
    spectrum = fft.rfft(samples)
    knots = rng.uniform(-1, 1, (*samples.shape[:-1], sample_rate_hz // 2 // PSD_ERROR_SCALE_HZ + 1))
    error = fft.irfft(fft.rfft(knots.astype(np.float32)), spectrum.shape[-1])
    error *= psd_error * rng.random((*samples.shape[:-1], 1)) / np.abs(error).max(axis=-1, keepdims=True)
    return np.asarray(fft.irfft(spectrum * (1 + error) ** -0.5, samples.shape[-1]), np.float32)
