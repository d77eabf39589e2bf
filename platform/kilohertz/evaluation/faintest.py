"""How faint a signal can be and still be detected, found by injections into an analysis's own data."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from kilohertz.arrays import Array, Columns
from kilohertz.detector.geometry import EARTH_RADIUS_S, random_sky
from kilohertz.dsp.conditioning import Conditioned, Windows
from kilohertz.dsp.filters import gain_of
from kilohertz.dsp.snr import optimal_snr
from kilohertz.inference.analysis import Analysis
from kilohertz.task import Waveforms

SNR_RANGE = (3, 200)  # below it, a signal that passes the threshold owes that to the noise
HALVINGS = 7  # of that range's logarithm, which leaves 3%


@dataclass(frozen=True)
class Injected(Conditioned):
    """A stretch whose n-th window holds the n-th signal alone, so that no injection disturbs another."""

    signals: Array  # [row, time], whitened
    firsts: Array  # the stretch's sample at which each begins

    def windows(self, starts: Array) -> Windows:
        windows = super().windows(starts)
        columns = (starts - self.firsts)[:, None] + np.arange(self.settings.window.samples)
        windows.samples[:, 0] += np.take_along_axis(self.signals, columns, axis=1)
        return windows


def faintest_detected(
    analysis: Analysis, waveforms: Waveforms, threshold: float, rng: np.random.Generator
) -> Columns:
    """The `snr`, `hrss` and `distance` at which each waveform is just detected, as at the first time.

    Each gets an off-source time, an orientation and, unless the analysis has one, a sky position.
    One that is never detected has an infinite SNR and a distance of 0.
    """
    recipe, count = analysis.recipe, len(waveforms.samples)
    rate, stretches = recipe.conditioning.window.sample_rate_hz, [d.conditioned for d in analysis.detectors]
    polarisations = recipe.signals.polarisations(rng, count)
    responses, delays_s = _project(analysis, polarisations, rng)
    own_snr = [optimal_snr(waveforms.counted, each.psd, recipe.signals.snr_band_hz) for each in stretches]
    unit_snr = np.linalg.norm(own_snr * np.abs(responses), axis=0)

    centres = np.round(rate * rng.choice(analysis.off_source_s[analysis.is_background(0)], count)).astype(int)
    timing_s = recipe.augmentation.train.time_shift_s
    late_s = delays_s + rng.uniform(-timing_s, timing_s, count)
    pad = round((2 * EARTH_RADIUS_S + timing_s) * rate)
    padded = np.pad(waveforms.samples, ((0, 0), (pad, pad)))
    whitened = [_whiten(padded, *each) for each in zip(stretches, responses / unit_snr, late_s, strict=True)]
    firsts = centres - recipe.conditioning.window.lead_samples - pad
    offsets_s = centres / rate + delays_s * bool(analysis.sky)

    def detected(snr: Array) -> Array:
        injected: list[Conditioned] = [
            Injected(**vars(stretch), signals=own * snr[:, None], firsts=firsts)
            for stretch, own in zip(stretches, whitened, strict=True)
        ]
        return (
            analysis.significance(0, analysis.combine(injected, offsets_s).evidence.log_odds)[0] < threshold
        )

    missed, found = (np.full(count, float(end)) for end in SNR_RANGE)
    for _ in range(HALVINGS):
        middle = np.sqrt(missed * found)
        hit = detected(middle)
        missed, found = np.where(hit, missed, middle), np.where(hit, middle, found)
    snr = np.where(found < SNR_RANGE[1], np.sqrt(missed * found), np.inf)
    unit_hrss = waveforms.hrss(rate) * np.linalg.norm(polarisations, axis=1)
    amplitude = snr / unit_snr
    return {"snr": snr, "hrss": amplitude * unit_hrss, "distance": waveforms.strain_scale / amplitude}


def _project(analysis: Analysis, polarisations: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each detector's complex response to each source, and its delay from the analysed time."""
    gps, responses, delays_s = analysis.times[:1], [], []
    for amplitudes in polarisations:
        sky, turn = analysis.sky or random_sky(rng), rng.uniform(0, 2 * np.pi)
        rotation = np.array([(np.cos(turn), -np.sin(turn)), (np.sin(turn), np.cos(turn))])
        responses.append([sky.antenna(name, gps[0]) @ rotation @ amplitudes for name in analysis.names])
        delays_s.append([sky.delays_s(name, gps)[0] for name in analysis.names])
    is_geocentric = bool(analysis.sky) or len(analysis.names) > 1
    return np.transpose(responses), np.transpose(delays_s) * is_geocentric


def _whiten(samples: Array, stretch: Conditioned, factors: Array, late_s: Array) -> Array:
    length = fft.next_fast_len(2 * samples.shape[1], real=True)
    grid_hz = fft.rfftfreq(length, 1 / stretch.psd.sample_rate_hz)
    gain = factors[:, None] * np.exp(-2j * np.pi * grid_hz * late_s[:, None]) * gain_of(stretch.taps, length)
    return np.asarray(fft.irfft(fft.rfft(samples, length) * gain, length)[:, : samples.shape[1]])
