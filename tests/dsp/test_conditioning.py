import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycbc.filter import sigma
from pycbc.types import FrequencySeries, TimeSeries
from scipy import signal

from kilohertz import load_recipe
from kilohertz.dsp.conditioning import band_gain, condition, estimate_psd
from kilohertz.dsp.context import off_source_context
from kilohertz.dsp.filters import apply_taps, butterworth_gain
from kilohertz.dsp.resampling import downsample, to_baseband
from kilohertz.dsp.snr import optimal_snr
from kilohertz.dsp.spectrum import Psd, median_psd
from support import coloured_noise, design_psd, ringdown, with_signal

RATE = 16384
DEFAULT = load_recipe("postmerger/full").conditioning
PAPER = load_recipe("postmerger/paper").conditioning
quick = settings(max_examples=20, derandomize=True, deadline=None, database=None)


def test_median_psd_equals_scipys():
    strain = coloured_noise(0)
    expected = signal.welch(strain, RATE, nperseg=RATE, average="median", detrend=False)[1]
    np.testing.assert_allclose(median_psd(strain, RATE, 1).values[1:-1], expected[1:-1], rtol=1e-9)


@pytest.mark.parametrize("conditioning", [DEFAULT, PAPER], ids=["default", "paper"])
def test_whitened_noise_has_unit_variance_before_the_band_pass(conditioning):
    whitened = condition(coloured_noise(1, 60), conditioning).gated[RATE:-RATE]
    assert whitened.var() / np.mean(band_gain(conditioning, 4097) ** 2) == pytest.approx(1, abs=0.06)


def test_whitening_agrees_with_pycbc():
    conditioning, strain = load_recipe("supernova/paper").conditioning, coloured_noise(2, 128, 4096)
    theirs = (
        TimeSeries(strain, 1 / 4096).whiten(4, 4, remove_corrupted=False, low_frequency_cutoff=15).numpy()
    )
    for corner_hz, kind in ((100, "high"), (1800, "low")):
        theirs = signal.sosfiltfilt(signal.butter(8, corner_hz, kind, fs=4096, output="sos"), theirs)
    middle = slice(5 * 4096, -5 * 4096)
    ours, theirs = condition(strain, conditioning).gated[middle], theirs[middle] / np.sqrt(4096 / 2)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.998
    assert ours.std() / theirs.std() == pytest.approx(1, abs=0.01)


@quick
@given(st.floats(1100, 4400), st.floats(0.002, 0.08), st.sampled_from(["O3", "A+", "ET", "CE"]))
def test_optimal_snr_equals_pycbcs_even_beside_a_line(frequency_hz, damping_s, curve):
    smooth = design_psd(curve)
    psd = Psd(
        smooth.values * (1 + 1000 * np.exp(-(((smooth.frequencies_hz - frequency_hz - 3) / 2) ** 2))), RATE
    )
    waveform = ringdown(frequency_hz, damping_s, 10)[:1792]
    padded = TimeSeries(np.pad(waveform, (0, 4 * RATE - len(waveform))), 1 / RATE)
    expected = sigma(padded, FrequencySeries(psd.values, 0.25), 1000, 4500)
    assert optimal_snr(waveform[None], psd, (1000, 4500))[0] == pytest.approx(expected, rel=0.003)


def test_optimal_snr_of_a_ringdown_has_its_closed_form():
    assert optimal_snr(ringdown(3000, 0.03, 12)[None], design_psd(), (1000, 4500))[0] == pytest.approx(
        12, rel=0.005
    )


def test_a_signal_of_snr_100_does_not_whiten_itself_away():
    noise, waveform = coloured_noise(3), ringdown(2500, 0.05, 100)
    taps = condition(with_signal(noise, waveform, 16), DEFAULT).taps
    assert np.linalg.norm(apply_taps(np.pad(waveform, RATE), taps)) == pytest.approx(100, rel=0.1)


def _blip(snr):
    time_s = np.arange(-200, 200) / RATE
    shape = np.exp(-((time_s / 0.0003) ** 2)) * np.cos(2 * np.pi * 2000 * time_s)
    return shape * snr / optimal_snr(shape[None], design_psd(), (1000, 4500))


def test_gating_removes_a_loud_glitch_and_its_ringing_at_a_line():
    noise = coloured_noise(4) + 3e-22 * np.sin(2 * np.pi * 2003.3 * np.arange(32 * RATE) / RATE)
    conditioned = condition(with_signal(noise, _blip(5000), 16), DEFAULT)
    ((_, hole_end),) = conditioned.holes
    clean, after = apply_taps(noise, conditioned.taps), slice(hole_end + RATE // 100, hole_end + RATE // 4)
    assert np.linalg.norm((conditioned.ungated - clean)[after]) > 50
    assert np.linalg.norm((conditioned.gated - clean)[after]) < 3
    assert np.abs(conditioned.gated).max() < 6


def test_a_window_keeps_the_loud_thing_that_it_holds():
    conditioned = condition(with_signal(coloured_noise(5), ringdown(3000, 0.005, 300), 16), DEFAULT)
    assert conditioned.holes
    assert np.linalg.norm(conditioned.windows(np.array([16 * RATE - 128])).samples) == pytest.approx(
        300, rel=0.08
    )


def test_context_shows_a_neighbouring_burst_but_not_the_window_itself():
    strain = with_signal(coloured_noise(6), ringdown(3200, 0.01, 12), 16)
    context = condition(strain, DEFAULT).windows(np.array([16 * RATE - 128, round(16.25 * RATE)])).context
    own, neighbour = context[:, 0, 0, 3200 // 16]
    assert own < 2 < neighbour


def test_the_papers_floor_caps_the_gain_in_a_hole_of_the_spectrum():
    notched = signal.sosfilt(
        signal.butter(8, (2900, 3100), "bandstop", fs=RATE, output="sos"), coloured_noise(7)
    )
    psd = estimate_psd(notched, PAPER)
    assert psd.values[3000 * 4] == pytest.approx(0.05 * psd.median_in(PAPER.band_hz))


def test_the_running_average_leans_towards_the_past():
    strain = np.random.default_rng(8).standard_normal(62 * 1024) * np.repeat([1, 3], 31 * 1024)
    level = np.mean(median_psd(strain, 1024, 4, running_weight=0.1).values) * 512
    assert level == pytest.approx(1 + 8 * (1 - 0.9**5), rel=0.08)


def test_the_band_pass_is_scipys_butterworth_run_both_ways():
    frequencies = np.linspace(0, 2048, 200)
    parts = [
        signal.butter(8, corner, kind, fs=4096, output="sos")
        for corner, kind in ((100, "high"), (1800, "low"))
    ]
    expected = np.abs(signal.sosfreqz(np.vstack(parts), frequencies, fs=4096)[1]) ** 2
    np.testing.assert_allclose(butterworth_gain(frequencies, 4096, (100, 1800), 8), expected, atol=1e-9)


@quick
@given(st.integers(1, 5000), st.integers(1, 300))
def test_filtering_is_a_centred_convolution(length, half):
    rng = np.random.default_rng(length)
    series, side = rng.standard_normal(length), rng.standard_normal(half + 1)
    taps = np.r_[side[:0:-1], side]
    np.testing.assert_allclose(apply_taps(series, taps), np.convolve(series, taps)[half:-half], atol=1e-9)


def test_downsampling_keeps_the_band_and_lets_nothing_alias():
    time_s = np.arange(RATE) / RATE
    kept, aliasing = np.sin(2 * np.pi * 1750 * time_s), np.sin(2 * np.pi * 2400 * time_s)
    np.testing.assert_allclose(
        downsample(kept + aliasing, RATE, 4096)[200:-200], kept[::4][200:-200], atol=1e-3
    )


def test_baseband_keeps_white_noise_at_unit_variance():
    assert to_baseband(
        np.random.default_rng(9).standard_normal((200, 1792)), 164, 336
    ).var() == pytest.approx(1, abs=0.02)


def test_unrest_marks_the_bands_that_flare_together_and_not_the_window_itself():
    settings, rate, rng = load_recipe("supernova/full").conditioning, 4096, np.random.default_rng(7)
    time_s = np.arange(32 * rate) / rate
    flares = sum(np.sin(2 * np.pi * hz * time_s) for hz in (320, 640, 960)) * (time_s % 4 < 0.4)
    steady = rng.standard_normal(len(time_s))
    unrest = [
        np.log(off_source_context(steady + 0.5 * added, None, np.array([16 * rate]), settings)[0, -1])
        for added in (flares, flares * (np.abs(time_s - 16.2) < 0.3))
    ]
    assert unrest[0][[10, 20, 30]].min() > 0.3 > 0.15 > np.abs(unrest[0][35:]).max()
    assert np.abs(unrest[1]).max() < 0.15
