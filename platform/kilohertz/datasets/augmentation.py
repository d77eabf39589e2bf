"""Random changes that make many rows from one waveform. Labels follow each change."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from kilohertz.arrays import Array
from kilohertz.config.conditioning import Conditioning, Window
from kilohertz.config.rows import Strengths
from kilohertz.dsp.conditioning import band_gain
from kilohertz.task import Waveforms

# How a label with each unit scales when its waveform speeds up.
SPEED_EXPONENTS = {"_hz_per_s": 2, "_hz": 1, "_s": -1}
BURST_DURATION_S = (0.005, 0.05)
PSD_ERROR_SCALE_HZ = 250


def place(waveforms: Waveforms, strengths: Strengths, window: Window, rng: np.random.Generator) -> Waveforms:
    """Warp, rotate and shift padded waveforms, and cut them to the window."""
    count, length = len(waveforms.samples), waveforms.samples.shape[1]
    pad = (length - window.samples) // 2
    both, truth = np.stack([waveforms.samples, waveforms.counted]), dict(waveforms.truth)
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
    samples, counted = sliding_window_view(both, window.samples, axis=-1)[:, np.arange(count), pad - shifts]
    return Waveforms(samples, counted, waveforms.strain_scale, truth)


def _warp(series: Array, speed: Array, origin: int) -> Array:
    """Play [part, waveform, time] at `speed`, about the sample `origin`, through quintic splines."""
    warped = np.empty_like(series)
    for part, row in np.ndindex(series.shape[:2]):
        offset = origin * (1 - speed[row])
        warped[part, row] = ndimage.affine_transform(series[part, row], speed[row : row + 1], offset, order=5)
    return warped


def white_bursts(count: int, strengths: Strengths, settings: Conditioning, rng: np.random.Generator) -> Array:
    """[burst, time], band-passed like the noise."""
    time_s = settings.window.times_s()
    age_s = time_s - rng.uniform(time_s[0], time_s[-1], (count, 1))
    inside = np.abs(age_s) < rng.uniform(*BURST_DURATION_S, (count, 1)) / 2
    bursts = rng.uniform(*strengths.burst_amplitude, (count, 1)) * rng.standard_normal(age_s.shape) * inside
    spectrum = fft.rfft(bursts)
    return np.asarray(fft.irfft(spectrum * band_gain(settings, spectrum.shape[-1]), len(time_s)))


def miswhiten(samples: Array, psd_error: float, sample_rate_hz: int, rng: np.random.Generator) -> Array:
    """Whiten as if the PSD were smoothly wrong. Signal and noise change alike, so SNR does not."""
    spectrum = fft.rfft(samples)
    knots = rng.uniform(-1, 1, (*samples.shape[:-1], sample_rate_hz // 2 // PSD_ERROR_SCALE_HZ + 1))
    error = fft.irfft(fft.rfft(knots), spectrum.shape[-1])
    error *= psd_error * rng.random((*samples.shape[:-1], 1)) / np.abs(error).max(axis=-1, keepdims=True)
    return np.asarray(fft.irfft(spectrum / np.sqrt(1 + error), samples.shape[-1]), np.float32)
