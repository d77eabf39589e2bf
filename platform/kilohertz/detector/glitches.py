"""Glitches, drawn as they look after whitening."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from kilohertz.arrays import Array, complex_normal, log_uniform
from kilohertz.config.conditioning import Conditioning
from kilohertz.dsp.conditioning import band_gain

Span = tuple[float, ...]  # knots of a log-uniform draw


@dataclass(frozen=True)
class Morphology:
    """A Gaussian envelope on a tone or on noise."""

    frequency_hz: Span
    width_s: Span  # standard deviation of the envelope
    snr: Span  # over all frequencies and times, so a window may hold less
    sweep: float = 0  # largest change of frequency over one width, as a share
    beats: bool = False  # the tone is the beat of two oscillators, and traces a V or a W
    lasts: bool = False  # it keeps its strength, and wavers, until it leaves the band
    noise_octaves: float = 0  # if set, the carrier is noise of this log-normal bandwidth
    repeats_s: Span | None = None  # if set, the envelope recurs with this period


# Frequencies and SNRs follow the 10-90% ranges of the O1 Gravity Spy catalogue (Zevin et al. 2017), widened
# where the post-merger paper states a range. Widths are set by each class's shape, since catalogued
# durations describe clusters of triggers.
GRAVITY_SPY = {
    "1080Lines": Morphology((1070, 1090), (0.02, 0.15), (8, 18), repeats_s=(0.2, 0.8)),
    "1400Ripples": Morphology((1400, 1550), (0.01, 0.04), (8.6, 13)),
    "Air_Compressor": Morphology((47, 50), (0.08, 0.15), (7.7, 10)),
    "Blip": Morphology((90, 325, 1000, 4000), (0.0005, 0.002, 0.017), (10, 17, 41), noise_octaves=1),
    "Blip_Low_Frequency": Morphology((25, 90), (0.004, 0.015), (8, 25)),
    "Chirp": Morphology((120, 185), (0.02, 0.08), (9.7, 17), sweep=0.4),
    "Extremely_Loud": Morphology((24, 52, 325), (0.01, 0.3), (92, 1200, 3700), noise_octaves=2),
    "Fast_Scattering": Morphology((20, 60), (0.03, 0.08), (8, 15), repeats_s=(0.2, 0.5)),
    "Helix": Morphology((120, 135), (0.008, 0.03), (7.8, 10), repeats_s=(0.04, 0.12)),
    "Koi_Fish": Morphology((47, 120, 500, 2000), (0.002, 0.02), (49, 108, 248), noise_octaves=1.5),
    "Light_Modulation": Morphology(
        (12, 100, 185), (0.005, 0.05), (10, 18, 68), noise_octaves=1.5, repeats_s=(0.1, 0.6)
    ),
    "Low_Frequency_Burst": Morphology((10.5, 17.5), (0.1, 0.5), (8.5, 15, 49)),
    "Low_Frequency_Lines": Morphology((10, 18), (0.4, 1.5), (8, 14, 38)),
    "Paired_Doves": Morphology((25, 48), (0.05, 0.1), (16, 35), sweep=0.3, repeats_s=(0.35, 0.45)),
    "Power_Line": Morphology((59, 65), (0.1, 0.25), (8, 14)),
    "Repeating_Blips": Morphology(
        (110, 400), (0.001, 0.004), (10, 26, 71), noise_octaves=1, repeats_s=(0.1, 0.5)
    ),
    "Scattered_Light": Morphology((10, 30, 100), (0.1, 0.5), (9.6, 22), sweep=0.2),
    "Scratchy": Morphology((100, 235), (0.05, 0.6), (7.6, 10), noise_octaves=0.4),
    "Tomte": Morphology((38, 53, 500), (0.005, 0.02), (11, 21), noise_octaves=0.8),
    "Violin_Mode": Morphology((1980, 2060), (0.005, 0.13), (10, 20, 35)),
    "Wandering_Line": Morphology((540, 1135), (0.1, 0.5), (9.5, 16), sweep=0.1),
    "Whistle": Morphology((435, 1130, 2000), (0.025, 0.25), (7.6, 12.4), sweep=0.6),
}


def generic_classes(settings: Conditioning) -> dict[str, Morphology]:
    """Shapes that fill the band and the window, whatever those are."""
    band_hz, duration_s, snr = settings.band_hz, settings.window.duration_s, (5, 10, 20, 50, 1000)
    briefest_s = 0.3 / band_hz[1]
    return {
        "sine_gaussian": Morphology(band_hz, (briefest_s, duration_s / 20), snr),
        "blip": Morphology(band_hz, (briefest_s, duration_s / 100), snr, noise_octaves=1.2),
        "whistle": Morphology(
            (band_hz[1] / 3, band_hz[1]), (duration_s / 50, duration_s / 2), snr, beats=True
        ),
        "burst": Morphology(band_hz, (duration_s / 100, duration_s / 4), snr, noise_octaves=0.8),
    }


def sweeping_classes(settings: Conditioning) -> dict[str, Morphology]:
    """Also those that most resemble a rising ridge, mostly faint, since that is when they do."""
    (low_hz, high_hz), duration_s = settings.band_hz, settings.window.duration_s
    snr, beat_hz = (7, 10, 14, 20, 40, 500), (high_hz / 3, high_hz)
    fast_s, slow_s = (duration_s / 60, duration_s / 8), (duration_s / 8, duration_s)
    return generic_classes(settings) | {
        "fast_whistle": Morphology(beat_hz, fast_s, snr, beats=True, lasts=True),
        "slow_whistle": Morphology(beat_hz, slow_s, snr, beats=True, lasts=True),
        "repeating_blips": Morphology(
            (low_hz / 2, high_hz / 3),
            (duration_s / 1000, duration_s / 50),
            snr,
            noise_octaves=1.3,
            repeats_s=(duration_s / 30, duration_s),
        ),
    }


CLASSES: dict[str, Callable[[Conditioning], dict[str, Morphology]]] = {
    "generic": generic_classes,
    "sweeping": sweeping_classes,
    "gravity_spy": lambda _: GRAVITY_SPY,
}


def draw_glitches(
    morphology: Morphology,
    count: int,
    settings: Conditioning,
    rng: np.random.Generator,
    positions: Span = (0, 1),
) -> Array:
    """[glitch, time] windows after the band-pass, centred between `positions`, as shares of the window."""
    rate, samples = settings.window.sample_rate_hz, settings.window.samples
    length = fft.next_fast_len(samples + samples // 4, real=True)

    def draw(span: Span) -> Array:
        return log_uniform(rng, span, (count, 1)).astype(np.float32)

    frequency_hz, width_s = draw(morphology.frequency_hz), draw(morphology.width_s)
    centre = np.interp(rng.random((count, 1), np.float32), np.linspace(0, 1, len(positions)), positions)
    age_s = (np.arange(length, dtype=np.float32) - samples * centre.astype(np.float32)) / rate
    pulse_age_s = age_s
    if morphology.repeats_s:
        period_s = draw(morphology.repeats_s)
        pulse_age_s = (age_s + period_s / 2) % period_s - period_s / 2
    envelope = np.exp(-0.5 * np.minimum((pulse_age_s / width_s) ** 2, 80))
    if morphology.noise_octaves:
        octaves = np.log2(np.maximum(fft.rfftfreq(length, 1 / rate), 1).astype(np.float32) / frequency_hz)
        shape = np.exp(-0.5 * np.minimum((octaves / morphology.noise_octaves) ** 2, 80))
        carrier = fft.irfft(shape * complex_normal(rng, shape.size).reshape(shape.shape), length)
    elif morphology.beats:
        along, (offset, slope, bend) = age_s / width_s, rng.uniform(-1, 1, (3, count, 1)).astype(np.float32)
        beat_hz = frequency_hz * (offset + along * (slope + 2 * bend * along))
        if morphology.lasts:
            envelope = np.ones_like(envelope)
            depth, pace, phase = (
                rng.uniform((0, 3, 0), (0.08, 20, 2 * np.pi), (count, 1, 3))
                .astype(np.float32)
                .transpose(2, 0, 1)
            )
            beat_hz += depth * frequency_hz * np.sin(pace * along + phase)
        carrier = np.sin(2 * np.pi / rate * np.cumsum(beat_hz, axis=1)) * (np.abs(beat_hz) < rate / 2)
    else:
        sweep = morphology.sweep * (2 * rng.random((count, 1), np.float32) - 1)
        cycles = frequency_hz * pulse_age_s * (1 + sweep * pulse_age_s / (2 * width_s))
        carrier = np.sin(2 * np.pi * (cycles + rng.random((count, 1), np.float32)))
    glitch = envelope * carrier
    # A glitch longer than the window spends only part of its SNR there.
    inside = np.minimum(np.sum(envelope**2, axis=1, keepdims=True) / (np.sqrt(np.pi) * width_s * rate), 1)
    glitch *= draw(morphology.snr) * np.sqrt(inside) / np.linalg.norm(glitch, axis=1, keepdims=True)
    # Fade both ends, so that the FFT's wrap-around makes no click.
    spare = np.linspace(0, np.pi, length - samples, dtype=np.float32)
    glitch[:, samples:] *= (1 + np.cos(spare)) / 2
    glitch[:, : samples // 32] *= (1 - np.cos(np.linspace(0, np.pi, samples // 32, dtype=np.float32))) / 2
    gain = band_gain(settings, length // 2 + 1).astype(np.float32)
    return np.asarray(fft.irfft(fft.rfft(glitch) * gain, length)[:, :samples])
