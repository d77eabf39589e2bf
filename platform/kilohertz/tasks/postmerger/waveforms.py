"""Phenomenological post-merger signals. Time 0 is the merger's amplitude peak."""

from typing import Self

import numpy as np
from pydantic import model_validator
from scipy import fft

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.config.strict import Knots, NonNegative, Range, Settings
from kilohertz.dsp.spectrum import squared_magnitude
from kilohertz.task import Signals, Waveforms
from kilohertz.tasks.draws import Draws, decay, sample_rate_of

REMNANT_FROM_S = 0.0005  # a prompt collapse emits all that comes earlier, too
PEAK_BAND_HZ = (1500, 4500)
PEAK_STRAIN_AT_1_MPC = 2.2e-20  # face-on, for two stars of 1.35 solar masses and r h22 / M = 0.27
REMNANT_AMPLITUDE = (0.2, 0.6)  # against the merger's peak
SIDE_MODES_END_S = 0.025
LIFELIKE_F_PEAK_HZ = (2000, 3500)


class Mix(Settings):
    """Relative numbers of each family."""

    damped_sinusoid: NonNegative = 0
    """One mode from time 0."""
    three_mode: NonNegative = 0
    """The same, with weaker modes at 0.75 and 1.2 times its frequency."""
    remnant: NonNegative = 0
    """Inspiral and merger, then a drifting main mode with short side modes."""
    no_remnant: NonNegative = 0
    """The same inspiral and merger alone. These rows count as no signal."""

    @model_validator(mode="after")
    def _check_some_signal(self) -> Self:
        if not self.damped_sinusoid + self.three_mode + self.remnant:
            raise ValueError("give at least one family of signals a share")
        return self


class Mergers(Signals):
    mix: Mix
    f_peak_hz: Range
    """Frequency of the main mode, drawn uniformly."""
    damping_time_s: Range = (0.015, 0.08)
    """Of the damped sinusoid and the three-mode family, drawn uniformly."""
    remnant_damping_time_s: Knots = (0.003, 0.0045, 0.006, 0.008, 0.011, 0.018, 0.06)
    """Of a remnant's main mode, drawn like `snr`."""

    @model_validator(mode="after")
    def _check_band(self) -> Self:
        if self.f_peak_hz[0] < PEAK_BAND_HZ[0] or self.f_peak_hz[1] > PEAK_BAND_HZ[1]:
            raise ValueError(f"f_peak_hz must lie within {PEAK_BAND_HZ[0]}-{PEAK_BAND_HZ[1]} Hz")
        return self

    def draw(self, rng: np.random.Generator, count: int, time_s: Array) -> Waveforms:
        shares = np.array([share for _, share in self.mix])
        counts = rng.multinomial(count, shares / shares.sum())
        families = zip((_damped_sinusoid, _three_mode, _remnant, _no_remnant), counts, strict=True)
        parts = [family(self, Draws(rng, own, time_s.astype(np.float32))) for family, own in families]
        order = rng.permutation(count)
        truth = {name: values[order] for name, values in concatenate(parts).items()}
        samples, counted = truth.pop("samples"), truth.pop("counted")
        truth["family"] = np.repeat(list(Mix.model_fields), counts)[order]
        return Waveforms(samples, counted, np.full(count, PEAK_STRAIN_AT_1_MPC), truth)

    def lifelike(self) -> "Mergers":
        return self.model_copy(update={"mix": Mix(remnant=1), "f_peak_hz": LIFELIKE_F_PEAK_HZ})

    def polarisations(self, rng: np.random.Generator, count: int) -> Array:
        """Those of the l = m = 2 mode."""
        cosine, phase = rng.uniform(-1, 1, count), np.exp(2j * np.pi * rng.random((count, 1)))
        return np.asarray(phase * np.column_stack([(1 + cosine**2) / 2, -1j * cosine]))


def labelled(samples: Array, counted: Array, **labels: Array) -> Columns:
    names = ("f_peak_hz", "f_lower_mode_hz", "f_upper_mode_hz", "damping_time_s")
    truth = {name: labels.get(name, np.full(len(samples), np.nan)).ravel().astype(float) for name in names}
    return {"samples": samples, "counted": counted} | truth


def _ringdown(draws: Draws, frequency_hz: Array, damping_s: Array) -> Array:
    age_s = np.maximum(draws.time_s, 0)
    return np.asarray(decay(age_s / damping_s) * draws.tone(frequency_hz * age_s) * (draws.time_s >= 0))


def _damped_sinusoid(settings: Mergers, draws: Draws) -> Columns:
    frequency_hz, damping_s = draws.uniform(*settings.f_peak_hz), draws.uniform(*settings.damping_time_s)
    samples = draws.uniform(*REMNANT_AMPLITUDE) * _ringdown(draws, frequency_hz, damping_s)
    return labelled(samples, samples, f_peak_hz=frequency_hz, damping_time_s=damping_s)


def _three_mode(settings: Mergers, draws: Draws) -> Columns:
    frequency_hz, damping_s = draws.uniform(*settings.f_peak_hz), draws.uniform(*settings.damping_time_s)
    modes = {"f_lower_mode_hz": 0.75 * frequency_hz, "f_upper_mode_hz": 1.2 * frequency_hz}
    samples = _ringdown(draws, frequency_hz, damping_s)
    for mode_hz in modes.values():
        samples += draws.uniform(0.15, 0.4) * _ringdown(draws, mode_hz, damping_s * draws.uniform(0.3, 0.7))
    samples *= draws.uniform(*REMNANT_AMPLITUDE)
    return labelled(samples, samples, f_peak_hz=frequency_hz, damping_time_s=damping_s, **modes)


def _remnant(settings: Mergers, draws: Draws) -> Columns:
    merger, remnant, labels = _merger_and_remnant(settings, draws)
    samples = merger + remnant
    counted = samples * (draws.time_s >= REMNANT_FROM_S)
    # The drift and the side modes move the spectrum's highest point, and that point is the label.
    nearby_hz = labels["f_peak_hz"] + np.array([-250, 250])
    labels["f_peak_hz"] = spectral_peak_hz(
        samples * (draws.time_s >= 0), sample_rate_of(draws.time_s), nearby_hz
    )
    return labelled(samples, counted, **labels)


def _no_remnant(settings: Mergers, draws: Draws) -> Columns:
    """As loud as it would be with its remnant, so that the merger's loudness gives nothing away."""
    merger, remnant, _ = _merger_and_remnant(settings, draws)
    return labelled(merger, (merger + remnant) * (draws.time_s >= REMNANT_FROM_S))


def _merger_and_remnant(settings: Mergers, draws: Draws) -> tuple[Array, Array, Columns]:
    frequency_hz = draws.uniform(*settings.f_peak_hz)
    damping_s = draws.log_uniform(*settings.remnant_damping_time_s)
    age_s = np.maximum(draws.time_s - draws.uniform(0.0002, 0.001), 0)
    remnant = _main_mode(draws, frequency_hz, damping_s, age_s)
    lower_hz, upper_hz = frequency_hz - draws.uniform(350, 900), frequency_hz + draws.uniform(600, 1100)
    early = slice(np.searchsorted(draws.time_s, SIDE_MODES_END_S))
    for mode_hz, loudest in (
        (lower_hz, 1.1),
        (frequency_hz - draws.uniform(800, 1300), 0.5),
        (upper_hz, 0.35),
    ):
        envelope = draws.uniform(0, loudest) * decay(age_s[:, early] / draws.log_uniform(0.001, 0.004))
        remnant[:, early] += envelope * draws.tone(mode_hz * age_s[:, early])
    remnant *= draws.uniform(*REMNANT_AMPLITUDE) * (1 - decay((age_s / draws.uniform(0.0002, 0.0007)) ** 2))
    labels = {"f_peak_hz": frequency_hz, "f_lower_mode_hz": lower_hz, "f_upper_mode_hz": upper_hz}
    return _merger(draws, frequency_hz), remnant, labels | {"damping_time_s": damping_s}


def _main_mode(draws: Draws, frequency_hz: Array, damping_s: Array, age_s: Array) -> Array:
    """It settles from an early offset, creeps, wobbles, leaves a faint tail, and may end in a collapse."""
    offset_hz, settling_s = draws.uniform(-260, 130) * draws.uniform(0.1, 1), draws.uniform(0.002, 0.008)
    creep_hz = draws.uniform(-40, 110) * draws.uniform(0, 1) ** 2  # over one damping time
    cycles = (frequency_hz + creep_hz * age_s / (2 * damping_s)) * age_s
    cycles -= offset_hz * settling_s * decay(age_s / settling_s)
    scaled_age, gaussian_share = age_s / damping_s, draws.uniform(0, 0.6)
    exponent = scaled_age * (1 - gaussian_share + gaussian_share * scaled_age / 2)
    exponent += draws.uniform(0, 0.3) * draws.tone(draws.uniform(40, 200) * age_s)
    # Where the tail beats against the main part, the spectrum's peak splits.
    tail = np.maximum(draws.uniform(-0.3, 0.25), 0) * decay(age_s / draws.log_uniform(0.008, 0.04))
    mode = decay(exponent) * draws.tone(cycles) + tail * draws.tone(
        (frequency_hz + draws.uniform(-80, 150)) * age_s
    )
    return np.asarray(
        mode * decay(np.maximum(age_s - draws.log_uniform(0.006, 0.025, 0.15), 0) / np.float32(0.0005))
    )


def _merger(draws: Draws, f_peak_hz: Array) -> Array:
    """A chirp whose amplitude peaks at 1 at time 0, and is gone a millisecond later."""
    time_s = draws.time_s[draws.time_s < 0.003]
    before_s, after_s = np.maximum(-time_s, 0), np.maximum(time_s, 0)
    approach = (1 + before_s / draws.uniform(0.0002, 0.0007)) ** -draws.uniform(0.18, 0.28)
    frequency_hz = f_peak_hz * draws.uniform(0.48, 0.7) * (approach + after_s * draws.uniform(300, 900))
    envelope = approach**0.55 * decay(0.5 * (after_s / draws.log_uniform(0.00018, 0.00065)) ** 2)
    envelope *= np.minimum((time_s - time_s[0]) / np.float32(0.0015), 1)
    merger = np.zeros((draws.count, len(draws.time_s)), np.float32)
    merger[:, : len(time_s)] = envelope * draws.tone(
        np.cumsum(frequency_hz, axis=1) * (time_s[1] - time_s[0])
    )
    return merger


def spectral_peak_hz(waveforms: Array, sample_rate_hz: float, within_hz: Array) -> Array:
    """The highest point of each spectrum between `within_hz` [waveform, 2], refined by a parabola."""
    length = fft.next_fast_len(2 * waveforms.shape[1], real=True)
    power, step_hz = squared_magnitude(fft.rfft(waveforms, length)), sample_rate_hz / length
    first, last = np.round(np.clip(within_hz, *PEAK_BAND_HZ) / step_hz).astype(int).T
    searched = np.minimum(first[:, None] + np.arange(np.max(last - first, initial=0) + 1), last[:, None])
    peak = first + np.argmax(np.take_along_axis(power, searched, axis=1), axis=1)
    left, centre, right = np.take_along_axis(power, peak[:, None] + np.arange(-1, 2), axis=1).T
    return np.asarray(
        (peak + np.clip((left - right) / (2 * (left - 2 * centre + right)), -0.5, 0.5)) * step_hz
    )
