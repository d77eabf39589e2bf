"""The randomly driven damped oscillator, h'' + (w/Q) h' + w^2 h = kicks, solved for a batch at once."""

import numpy as np

from kilohertz.arrays import Array

KICKS_PER_S = 400
LARGEST_EXPONENT = 500  # float64 holds exp(709)


def random_kicks(rng: np.random.Generator, shape: tuple[int, ...], sample_rate_hz: int) -> Array:
    """Impulses at random times, uniform in strength between 0 and 1."""
    strength = rng.random(shape, np.float32) * np.float32(sample_rate_hz / KICKS_PER_S)
    return np.asarray(strength * (strength < 1))


def ring(frequency_hz: Array, quality: Array | float, kicks: Array, sample_rate_hz: int) -> Array:
    """The response [waveform, time] to `kicks`, which are the jumps in h' at each sample.

    Each kick starts a WKB solution, sin(phase since) exp(-damping since) / sqrt(w then * w now). Their sum
    is a cumulative sum, so nothing steps through time, and the accuracy does not depend on the rate.
    """
    damping_rate = np.pi * frequency_hz / quality
    ringing_hz = frequency_hz * np.sqrt(1 - 0.25 / np.square(quality), dtype=np.float32)
    cycles = _integral(ringing_hz, sample_rate_hz)
    phase = (2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32)
    amplitude = 1 / np.sqrt(2 * np.pi * ringing_hz)
    rotation = np.stack([np.cos(phase) * amplitude, np.sin(phase) * amplitude])
    damping = _integral(damping_rate, sample_rate_hz)

    response, state = np.empty(kicks.shape, np.float32), np.zeros((2, len(kicks), 1))
    step = int(LARGEST_EXPONENT * sample_rate_hz / np.max(damping_rate, initial=1))
    for first in range(0, kicks.shape[1], step):
        part = slice(first, first + step)
        growth = np.exp(damping[:, part] - damping[:, [max(first - 1, 0)]])
        sums = (state + np.cumsum(rotation[..., part] * (kicks[:, part] * growth), axis=-1)) / growth
        response[:, part] = rotation[1, :, part] * sums[0] - rotation[0, :, part] * sums[1]
        state = sums[..., -1:]
    return response


def _integral(rate: Array, sample_rate_hz: int) -> Array:
    """By the trapezium rule, up to a constant."""
    return np.asarray((np.cumsum(rate, axis=1, dtype=np.float64) - rate / 2) / sample_rate_hz)
