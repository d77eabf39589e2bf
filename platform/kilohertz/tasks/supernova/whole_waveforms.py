"""Phenomenological core-collapse signals: a bending ridge and its surroundings. Time 0 is the bounce."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft

from kilohertz.arrays import Array, complex_normal
from kilohertz.config.strict import Knots, Share
from kilohertz.task import Signals, Waveforms
from kilohertz.tasks.draws import Draws, decay, sample_rate_of
from kilohertz.tasks.supernova.oscillator import KICKS_PER_S, random_kicks, ring

RIDGE_STRAIN_AT_1_KPC = 1e-21  # rms; 3 cm times the distance, typical of simulations
LOWEST_HZ, HIGHEST_HZ = 70, 1900
HAZE_BELOW_HZ = 1500  # above a higher ridge it would alias
FIT_END_S = 1.0


@dataclass(frozen=True)
class Ridge:
    frequency_hz: Array  # [waveform, time]
    start_s: Array  # of the stretch in which it carries its power
    end_s: Array


class WholeSignals(Signals):
    kind: Literal["whole"]
    slope_hz_per_s: Knots = (750, 1050, 1300, 1600, 2000, 2800, 5000)
    """Drawn like `snr`."""
    bare_share: Share = 0.3
    """Share of waveforms that are a ridge alone."""

    def draw(self, rng: np.random.Generator, count: int, time_s: Array) -> Waveforms:
        draws = Draws(rng, count, time_s.astype(np.float32))
        ridge = _ridge(draws, draws.log_uniform(*self.slope_hz_per_s))
        whole = draws.uniform(0, 1) >= self.bare_share
        lead_in_s, fade_s = (
            np.where(whole, draws.uniform(0.005, longest), 0.005) for longest in (0.05, 0.06)
        )
        envelope = _swell(draws, ridge) * _between(draws, ridge.start_s, ridge.end_s, lead_in_s, fade_s)
        accretion, lingering = _accretion(draws, ridge), draws.log_uniform(0.08, 0.5)
        envelope *= lingering + (1 - lingering) * accretion
        # The ridge is broad at first, and sharpens as the star settles.
        width_hz = draws.log_uniform(40, 100, 300) * np.exp(-draws.uniform(0, 1.8) * draws.time_s)
        samples = envelope * _mode(draws, ridge.frequency_hz, width_hz)
        samples += _neighbours(draws, ridge, envelope) * (whole | (draws.uniform(0, 1) < 0.7))
        samples += envelope * accretion * _upper_haze(draws, ridge)
        samples = _with_weak_low_side(draws, samples)
        samples += whole * (_prompt_convection(draws, ridge) + _accretion_shock(draws, ridge))
        samples = (_with_gap(draws, samples) * (time_s >= 0)).astype(np.float32)
        truth = {
            "family": np.where(whole[:, 0], "whole", "ridge"),
            "slope_hz_per_s": _fitted_slope(draws, ridge, whole),
            "duration_s": (ridge.end_s - ridge.start_s)[:, 0].astype(float),
        }
        return Waveforms(samples, samples, np.full(count, RIDGE_STRAIN_AT_1_KPC), truth)


def _ridge(draws: Draws, slope: Array) -> Ridge:
    start_s = draws.uniform(0, 0.15) + draws.uniform(0, 0.12)
    start_hz = np.clip(
        draws.uniform(-120, 260) + slope * start_s, draws.uniform(100, 200), draws.uniform(450, 700)
    )
    room_s = np.minimum(FIT_END_S - start_s, (HIGHEST_HZ - 100 - start_hz) / slope)
    duration_s = np.minimum(draws.log_uniform(0.15, 0.45, 2.0), room_s)
    along = np.clip((draws.time_s - start_s) / duration_s, -0.5, 1.3)
    rise = along + draws.uniform(-0.15, 0.55) * along * (1 - along)
    wiggle_hz = draws.uniform(0, 30) * draws.tone(draws.uniform(1, 4) * draws.time_s)
    frequency_hz = np.clip(start_hz + slope * duration_s * rise + wiggle_hz, LOWEST_HZ, HIGHEST_HZ)
    return Ridge(frequency_hz, start_s, start_s + duration_s)


def _fitted_slope(draws: Draws, ridge: Ridge, whole: Array) -> Array:
    """Least squares over the ridge's stretch, whose ends are a matter of judgement when they are soft."""
    doubt_s = 0.08 * (ridge.end_s - ridge.start_s) * whole
    start_s, end_s = (end + doubt_s * draws.uniform(-1, 1) for end in (ridge.start_s, ridge.end_s))
    inside = (draws.time_s >= start_s) & (draws.time_s <= np.minimum(end_s, FIT_END_S))
    centred_s = (
        draws.time_s
        - np.sum(draws.time_s * inside, axis=1, keepdims=True) / inside.sum(axis=1, keepdims=True)
    ) * inside
    return np.asarray(np.sum(centred_s * ridge.frequency_hz, axis=1) / np.sum(centred_s**2, axis=1), float)


def _between(
    draws: Draws, start_s: Array, end_s: Array, lead_in_s: Array | float, fade_s: Array | float
) -> Array:
    outside = np.maximum(start_s - draws.time_s, 0) / lead_in_s + np.maximum(draws.time_s - end_s, 0) / fade_s
    return decay(outside.astype(np.float32))


def _swell(draws: Draws, ridge: Ridge) -> Array:
    """A trend, a hump, and the flares of downflows that strike the star."""
    along = np.clip((draws.time_s - ridge.start_s) / (ridge.end_s - ridge.start_s) - 0.5, -0.5, 0.5)
    exponent = draws.uniform(-1.8, 1.2) * along - draws.uniform(0, 4) * along**2
    for slowest_hz, fastest_hz in ((1.5, 5), (5, 12), (10, 30)):
        exponent += draws.uniform(0, 0.45) * draws.tone(draws.uniform(slowest_hz, fastest_hz) * draws.time_s)
    return np.asarray(np.exp(exponent))


def _accretion(draws: Draws, ridge: Ridge) -> Array:
    """1 until the star explodes, as half of them do while the ridge lasts."""
    explosion_s = ridge.start_s + (ridge.end_s - ridge.start_s) * draws.uniform(0.45, 1.5)
    return decay(np.maximum(draws.time_s - explosion_s, 0) / draws.uniform(0.01, 0.05))


def _mode(draws: Draws, frequency_hz: Array, width_hz: Array) -> Array:
    """A driven oscillator of this line width, with an rms of 1 all along its track."""
    rate, quality = sample_rate_of(draws.time_s), np.maximum(frequency_hz / width_hz, 1.5)
    kicks = random_kicks(draws.rng, frequency_hz.shape, rate) * np.sign(draws.tone(997 * draws.time_s))
    strength = 2 * np.pi * frequency_hz * np.sqrt(12 * np.pi * frequency_hz / quality / KICKS_PER_S)
    return ring(frequency_hz, quality, kicks * strength, rate)


def _band(draws: Draws, centre_hz: Array, octaves: Array) -> Array:
    """Noise with a log-normal spectrum and an rms of 1."""
    length = fft.next_fast_len(len(draws.time_s), real=True)
    frequencies_hz = np.maximum(fft.rfftfreq(length, 1 / sample_rate_of(draws.time_s)), 1).astype(np.float32)
    shape = decay(0.5 * ((np.log2(frequencies_hz) - np.log2(centre_hz)) / octaves) ** 2)
    white = draws.rng.standard_normal((draws.count, 2 * len(frequencies_hz)), np.float32).view(np.complex64)
    noise = fft.irfft(shape * white, length)[:, : len(draws.time_s)]
    return np.asarray(noise / noise.std(axis=1, keepdims=True))


def _neighbours(draws: Draws, ridge: Ridge, envelope: Array) -> Array:
    """A broadband haze, and a weaker mode that leaves the ridge at an avoided crossing."""
    haze = draws.uniform(0, 0.75) * _band(draws, draws.uniform(250, 1300), draws.uniform(0.5, 1.3))
    haze *= decay(draws.uniform(0, 2.5) * np.maximum(draws.time_s - ridge.start_s, 0))
    crossing_hz = draws.uniform(400, 1000) + draws.uniform(-250, 250) * (draws.time_s - 0.4)
    branch = _mode(draws, np.minimum(ridge.frequency_hz, crossing_hz), draws.log_uniform(30, 200))
    return np.asarray(envelope * (haze + np.maximum(draws.uniform(-0.7, 0.6), 0) * branch))


def _upper_haze(draws: Draws, ridge: Ridge) -> Array:
    """Higher modes, which accretion excites just above the ridge, and which rise with it."""
    rate, length = sample_rate_of(draws.time_s), fft.next_fast_len(len(draws.time_s))
    offsets_hz = np.arange(1, length // 4, dtype=np.float32) * np.float32(rate / length)
    shape = decay(0.5 * (np.log2(offsets_hz / draws.log_uniform(70, 350)) / draws.uniform(0.6, 1.4)) ** 2)
    white = complex_normal(draws.rng, shape.size).reshape(shape.shape)
    noise = fft.ifft(shape * white, length)[:, : len(draws.time_s)]
    phase = np.cumsum(ridge.frequency_hz, axis=1) * np.float32(2 * np.pi / rate)
    haze = (noise.real * np.cos(phase) - noise.imag * np.sin(phase)) / noise.real.std(axis=1, keepdims=True)
    return np.asarray(np.maximum(draws.uniform(-0.1, 1.3), 0) * haze * (ridge.frequency_hz < HAZE_BELOW_HZ))


def _prompt_convection(draws: Draws, ridge: Ridge) -> Array:
    """A burst soon after the bounce: strong at low frequency, and sometimes broad."""
    start_s = draws.uniform(0, 1) * np.minimum(ridge.start_s, 0.11)
    low = draws.uniform(0, 3) * _band(draws, draws.log_uniform(60, 250), draws.uniform(0.3, 0.9))
    broad = np.maximum(draws.uniform(-2, 3.5), 0) * _band(
        draws, draws.uniform(400, 1200), draws.uniform(0.4, 1.2)
    )
    envelope = _between(
        draws, start_s, start_s + draws.uniform(0, 0.02), 0.003, draws.log_uniform(0.004, 0.03)
    )
    return np.asarray(draws.uniform(0, 1) * (low + broad) * envelope)


def _accretion_shock(draws: Draws, ridge: Ridge) -> Array:
    """The standing accretion shock instability, near 100 Hz."""
    start_s = ridge.start_s + draws.uniform(-0.03, 0.15)
    envelope = _between(draws, start_s, start_s + draws.log_uniform(0.05, 0.6), 0.03, 0.05)
    noise = _band(draws, draws.log_uniform(60, 220), draws.log_uniform(0.08, 0.8))
    return np.asarray(np.maximum(draws.uniform(-0.5, 1.2), 0) * envelope * noise)


def _with_weak_low_side(draws: Draws, samples: Array) -> Array:
    """An oscillator's spectrum is level below its resonance, where three-dimensional simulations' falls."""
    corner_hz = np.maximum(draws.uniform(-150, 300), 0)
    return _filtered(draws, samples, lambda hz: 1 / (1 + (corner_hz / np.maximum(hz, 1)) ** 6))


def _with_gap(draws: Draws, samples: Array) -> Array:
    """Many simulations emit nothing in a narrow band near 1 kHz."""
    centre_hz, width_hz, has_gap = draws.uniform(750, 1350), draws.uniform(15, 70), draws.uniform(0, 1) < 0.5
    return _filtered(draws, samples, lambda hz: 1 - has_gap * decay(0.5 * ((hz - centre_hz) / width_hz) ** 2))


def _filtered(draws: Draws, samples: Array, gain_at: Callable[[Array], Array]) -> Array:
    length = fft.next_fast_len(samples.shape[1], real=True)
    gain = gain_at(fft.rfftfreq(length, 1 / sample_rate_of(draws.time_s)).astype(np.float32))
    return np.asarray(fft.irfft(fft.rfft(samples, length) * gain, length)[:, : samples.shape[1]])
