"""Classical ways to find a ringdown and measure its frequency, on the model's own whitened windows."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from kilohertz.arrays import Array, Columns
from kilohertz.dsp.conditioning import Windows
from kilohertz.dsp.spectrum import squared_magnitude
from kilohertz.metrics.posterior import Evidence
from kilohertz.tasks.postmerger.baseband import BANDWIDTH_HZ, LOWEST_HZ, TIMES_S, baseband_of
from kilohertz.tasks.postmerger.spectrogram import BAND_HZ, FREQUENCIES_HZ, spectrogram_power

DAMPING_TIMES_S = (0.003, 0.006, 0.012, 0.024, 0.048, 0.096)
STARTS_S = (-0.0013, 0.0003, 0.002)
BINS = 1536
STEP_HZ = BANDWIDTH_HZ / BINS
CELLS_PER_BIN = 3
CHI_SQUARED_PARTS = 8
PRIOR_SNR = 10
LORENTZIAN_STEP_HZ, LORENTZIAN_WIDTH_HZ = 50, 200


@cache
def _envelopes() -> Array:
    """[template, time], of unit norm."""
    ages_s = TIMES_S - np.array(STARTS_S)[:, None, None]
    envelopes = (np.exp(-ages_s / np.array(DAMPING_TIMES_S)[:, None]) * (ages_s >= 0)).reshape(
        -1, len(TIMES_S)
    )
    envelopes[envelopes < 1e-6] = 0
    return np.asarray(envelopes / np.linalg.norm(envelopes, axis=1, keepdims=True), np.float32)


def bank_power(series: Array) -> Array:
    """[row, template, frequency]: half the squared matched-filter SNR, maximised over phase."""
    return squared_magnitude(fft.fft(series[:, None] * _envelopes(), BINS))


def matched_filter(series: Array, power: Array) -> Columns:
    """The loudest template, with its SNR reweighted by a chi-squared test as in PyCBC."""
    rows = np.arange(len(series))
    template, peak = np.divmod(power.reshape(len(rows), -1).argmax(axis=1), BINS)
    left, centre, right = (power[rows, template, (peak + step) % BINS] for step in (-1, 0, 1))
    offset_hz = STEP_HZ * (peak + 0.5 * (left - right) / np.minimum(left - 2 * centre + right, -1e-9))

    # A ringdown is spread in time, not in frequency, so the parts of equal power are cut in time.
    envelope = _envelopes()[template]
    terms = series * envelope * np.exp(-2j * np.pi * offset_hz[:, None] * (TIMES_S - TIMES_S[0]))
    before = np.cumsum(envelope**2, axis=1) - envelope**2 / 2
    part = np.minimum((before * CHI_SQUARED_PARTS).astype(int), CHI_SQUARED_PARTS - 1)
    member = part[:, None] == np.arange(CHI_SQUARED_PARTS)[:, None]
    found, expected_share = (
        (member * terms[:, None]).sum(axis=2),
        (member * envelope[:, None] ** 2).sum(axis=2),
    )
    misfit = squared_magnitude(found - expected_share * found.sum(axis=1, keepdims=True)) / np.maximum(
        expected_share, 1e-9
    )
    reduced = misfit.sum(axis=1) / (np.count_nonzero(expected_share, axis=1) - 1)
    statistic = np.sqrt(2 * centre) / ((1 + np.maximum(reduced, 1) ** 3) / 2) ** (1 / 6)
    return {"statistic": statistic, "estimate": LOWEST_HZ + offset_hz}


def grid_posterior(power: Array) -> Evidence:
    """A damped sinusoid in Gaussian noise, marginalised over the bank and a complex Gaussian amplitude."""
    prior_power = PRIOR_SNR**2 / 2
    exponent = power * np.float32(prior_power / (1 + prior_power))
    peak = exponent.max(axis=1)
    log_factors = peak + np.log(np.exp(np.maximum(exponent - peak[:, None], -60)).mean(axis=1))
    # A loud signal's posterior is narrower than the bank's step, so parabolas fill in between.
    near = sliding_window_view(np.pad(log_factors, ((0, 0), (1, 1)), "edge"), 3, axis=1)
    at = (np.arange(CELLS_PER_BIN, dtype=np.float32) + 0.5) / CELLS_PER_BIN - 0.5
    cells = (near @ np.array([at * (at - 1) / 2, 1 - at**2, at * (at + 1) / 2])).reshape(len(near), -1)
    edges = LOWEST_HZ + STEP_HZ * np.linspace(-0.5, BINS - 0.5, cells.shape[1] + 1)
    return Evidence(cells - np.float32(np.log(cells.shape[1] * (1 + prior_power))), edges)


def lorentzian_bank(windows: Windows) -> Columns:
    """The paper's baseline: the time-averaged spectrogram's best overlap with a Lorentzian."""
    centres_hz = np.arange(BAND_HZ[0], BAND_HZ[1] + 1, LORENTZIAN_STEP_HZ)
    templates = 1 / (1 + ((FREQUENCIES_HZ[:, None] - centres_hz) / LORENTZIAN_WIDTH_HZ) ** 2)
    overlaps = (spectrogram_power(windows).mean(axis=1) - 1) @ (templates / np.linalg.norm(templates, axis=0))
    return {"statistic": overlaps.max(axis=1), "estimate": centres_hz[overlaps.argmax(axis=1)].astype(float)}


def all_baselines(windows: Windows, truth_hz: Array) -> dict[str, Columns]:
    series = baseband_of(windows)
    power = bank_power(series)
    posterior = grid_posterior(power)
    return {
        "Matched filter with veto": matched_filter(series, power),
        "Bayesian grid": {
            "statistic": posterior.log_odds,
            "estimate": posterior.quantile(0.5),
            "rank": posterior.probability_below(truth_hz),
        },
        "Lorentzian bank": lorentzian_bank(windows),
    }
