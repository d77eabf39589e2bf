"""Noise coloured by a curve, with the ways in which real noise departs from one."""

import hashlib
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from kilohertz.arrays import Array, complex_normal, log_uniform
from kilohertz.config.conditioning import Conditioning
from kilohertz.config.rows import Line, Noise, Split
from kilohertz.detector.curves import LOWEST_HZ, load_curve
from kilohertz.detector.noise import Stretch
from kilohertz.detector.wandering import add_wandering_bands, wandering_line
from kilohertz.dsp.spectrum import Psd
from kilohertz.errors import InputError

WANDERING_LINE_SHARE = 0.25  # of the stretches that wander
DRIFT_KNOTS_PER_S = 4


@dataclass(frozen=True)
class SyntheticNoise:
    settings: Noise
    psds: dict[str, Psd]
    band_hz: tuple[float, float]
    duration_s: int
    starts: Array

    @classmethod
    def open(
        cls, settings: Noise, conditioning: Conditioning, duration_s: int, starts: Array
    ) -> "SyntheticNoise":
        psds = {}
        for entry in settings.curves:
            detector, name = entry.split("=", 1) if re.match(r"\w+=", entry) else (entry, entry)
            if detector in psds:
                raise InputError(f"noise.curves names {detector} twice: write DETECTOR=CURVE for each")
            psds[detector] = load_curve(name, conditioning.band_hz).psd(conditioning.window.sample_rate_hz)
        return cls(settings, psds, conditioning.band_hz, duration_s, starts)

    @property
    def detectors(self) -> list[str]:
        return list(self.psds)

    @property
    def identity(self) -> Any:
        rounded = (np.log(psd.values).astype(np.float32) for psd in self.psds.values())
        return [hashlib.sha256(values.tobytes()).hexdigest() for values in rounded]

    def distinct_windows(self, detector: str, split: Split) -> float:
        return np.inf

    def draw(self, detector: str, split: Split, rows: range, rng: np.random.Generator) -> list[Stretch]:
        settings, curve = self.settings, self.psds[detector]
        rate = curve.sample_rate_hz
        psd = curve.values * _line_profile(curve.frequencies_hz, [*settings.lines, *self._random_lines(rng)])
        spectrum = self._white_spectrum(rng, rate * self.duration_s)
        spectrum *= _refined(np.sqrt(psd * rate / 2).astype(np.float32), rate // 2, self.duration_s)
        spectrum[: LOWEST_HZ * self.duration_s] = 0
        wanders = rng.random() < settings.wandering_share
        if wanders:
            psd = psd + add_wandering_bands(spectrum, curve, self.band_hz, self.duration_s, rng)
        strain = np.fft.irfft(spectrum, norm="ortho")  # faster than SciPy's for one long series
        if wanders and rng.random() < WANDERING_LINE_SHARE:
            strain += wandering_line(curve, self.band_hz, self.duration_s, rng)
        if settings.drift:
            strain *= self._drift(rng, rate)
        for _ in range(rng.poisson(settings.scattering_per_hour * self.duration_s / 3600)):
            strain += _scattered_light(rng, np.arange(len(strain)) / rate, curve)
        return [Stretch(strain, self.starts[: len(rows)], true_psd=Psd(psd, rate), wanders=wanders)]

    def _white_spectrum(self, rng: np.random.Generator, length: int) -> Array:
        """The orthonormal FFT of unit-variance white noise. Single precision holds the published curves."""
        share = self.settings.heavy_tail_share
        if not share:
            return complex_normal(rng, length // 2 + 1)
        white = np.float32(2**0.5) * complex_normal(rng, length // 2).view(np.float32)
        heavy = np.flatnonzero(rng.random(length, np.float32) < share)
        white[heavy] = rng.standard_t(3, len(heavy)) / np.sqrt(3)  # its variance is 3
        return np.asarray(fft.rfft(white, norm="ortho"))

    def _random_lines(self, rng: np.random.Generator) -> list[Line]:
        count = int(rng.integers(self.settings.random_lines + 1))
        centres_hz = rng.uniform(*self.band_hz, count)
        widths_hz, heights = log_uniform(rng, (0.25, 0.7, 6), count), log_uniform(rng, (2, 30, 1e4), count)
        return [
            Line(frequency_hz=centre, width_hz=width, height=height)
            for centre, width, height in zip(centres_hz, widths_hz, heights, strict=True)
        ]

    def _drift(self, rng: np.random.Generator, rate: int) -> Array:
        """A gain of order one turn per stretch or slower, smooth enough to leave the spectrum's shape."""
        turn, swing = rng.uniform(1, 2 * np.pi), self.settings.drift * rng.random()
        phases = np.linspace(0, turn, DRIFT_KNOTS_PER_S * self.duration_s + 1) + rng.uniform(0, 2 * np.pi)
        return _refined((1 + swing * np.sin(phases)).astype(np.float32), self.duration_s, rate)[:-1]


def _refined(values: Array, spans: int, steps: int) -> Array:
    """Linear interpolation between even grids that both have a point at each end of each span."""
    knots = (len(values) - 1) // spans
    fine = sliding_window_view(values, knots + 1)[::knots].copy() @ _interpolator(knots, steps)
    return np.append(fine, values[-1])


@cache
def _interpolator(knots: int, steps: int) -> Array:
    gaps = np.arange(knots + 1)[:, None] - np.arange(steps) * knots / steps
    return np.asarray(np.maximum(1 - np.abs(gaps), 0), np.float32)


def _line_profile(frequencies_hz: Array, lines: list[Line]) -> Array:
    profile = np.ones(len(frequencies_hz))
    for line in lines:
        near = slice(*np.searchsorted(frequencies_hz, line.frequency_hz + np.array([-7, 7]) * line.width_hz))
        profile[near] += line.height * np.exp(
            -0.5 * ((frequencies_hz[near] - line.frequency_hz) / line.width_hz) ** 2
        )
    return profile


def _scattered_light(rng: np.random.Generator, time_s: Array, curve: Psd) -> Array:
    """A decaying tone at 10-100 Hz with an SNR of 10-25."""
    frequency_hz, decay_s, snr = rng.uniform((10, 0.1, 10), (100, 2, 25))
    age_s = np.maximum(time_s - rng.uniform(0, time_s[-1]), 0)
    amplitude = snr * np.sqrt(2 * np.interp(frequency_hz, curve.frequencies_hz, curve.values) / decay_s)
    envelope = np.exp(-age_s / decay_s) * -np.expm1(-((age_s / 0.02) ** 2))
    return np.asarray(amplitude * envelope * np.sin(2 * np.pi * frequency_hz * age_s))
