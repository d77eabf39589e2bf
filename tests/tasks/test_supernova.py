import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, signal, stats

from kilohertz import load_recipe
from kilohertz.tasks.supernova.baselines import line_search
from kilohertz.tasks.supernova.classes import class_of
from kilohertz.tasks.supernova.features import short_time_power
from kilohertz.tasks.supernova.oscillator import ring
from kilohertz.tasks.supernova.ridge_fit import fit_ridge
from support import GAUSSIAN, first_rows, plan_of

RATE = 4096


@pytest.fixture(scope="module")
def paper():
    return plan_of("supernova/paper")


def test_the_oscillator_solves_its_equation():
    rate, kicks_at = 16384, (400, 1500, 5200, 9000)
    time_s = np.arange(9830) / rate
    kicks = np.zeros((1, len(time_s)), np.float32)
    kicks[0, kicks_at] = 1

    def frequency_hz(time):
        return 125 + 6000 * time - 2500 * time**2

    def motion(time, state):
        omega = 2 * np.pi * frequency_hz(time)
        return state[1], -omega / 10 * state[1] - omega**2 * state[0]

    expected, state = np.zeros(len(time_s)), np.zeros(2)
    for first, last in zip(kicks_at, (*kicks_at[1:], len(time_s) - 1), strict=True):
        times = time_s[first : last + 1]
        solved = integrate.solve_ivp(
            motion, times[[0, -1]], state + np.array([0, 1]), "DOP853", times, rtol=1e-7, atol=1e-12
        )
        expected[first : last + 1], state = solved.y[0], solved.y[:, -1]
    response = ring(np.float32(frequency_hz(time_s))[None], 10, kicks, rate)[0]
    for first in kicks_at:
        part = slice(first, first + 800)
        assert np.linalg.norm(response[part] - expected[part]) < 0.02 * np.linalg.norm(expected[part])


def test_there_are_200_waveforms_in_each_class_and_splits_share_none(paper):
    counts = [np.bincount(class_of(pool.truth["slope_hz_per_s"])).tolist() for pool in paper.pools.values()]
    assert counts == [[126] * 3, [14] * 3, [60] * 3]
    assert len({each for pool in paper.pools.values() for each in pool.truth["waveform_id"]}) == 600


def test_labels_are_true_slopes_and_duration_gives_nothing_away(paper):
    pool = paper.pools["train"]
    slopes, in_band = (
        pool.truth["slope_hz_per_s"],
        pool.truth["slope_hz_per_s"] * pool.truth["duration_s"] < 1600,
    )
    frequencies, times, power = signal.spectrogram(pool.samples[in_band], RATE, "hann", 128, 96, 512)
    ratios = []
    for own, slope in zip(power, slopes[in_band], strict=True):
        ringing = own.sum(axis=0) * frequencies[own.argmax(axis=0)] ** 3
        ringing = ringing > 0.05 * np.median(ringing[ringing > 1e-3 * ringing.max()])
        ratios.append(
            stats.theilslopes(frequencies[own.argmax(axis=0)][ringing], times[ringing]).slope / slope
        )
    assert np.median(ratios) == pytest.approx(1, abs=0.04)
    assert abs(stats.spearmanr(slopes, pool.truth["duration_s"]).statistic) < 0.15


def test_a_steep_track_leaves_the_band_and_does_not_fold_back():
    signals = load_recipe("supernova/paper", {"signals.populations": "authors"}).signals
    waveforms = signals.draw(np.random.default_rng(0), 30, np.arange(3971) / RATE)
    steepest = np.argmax(waveforms.truth["true_slope_hz_per_s"] * waveforms.truth["duration_s"])
    end = round((0.9695 + waveforms.truth["duration_s"][steepest]) / 2 * RATE)
    late = waveforms.samples[steepest, end - 256 : end]
    assert waveforms.truth["true_slope_hz_per_s"][steepest] * waveforms.truth["duration_s"][steepest] > 3000
    # Only the tails of single kicks remain. An aliased ridge would stand out as a peak below Nyquist.
    frequencies, power = signal.welch(late, RATE, nperseg=32)
    inside = power[(frequencies > 300) & (frequencies < 1600)]
    assert inside.max() < 5 * np.median(inside)


def test_the_authors_populations_have_their_published_true_slopes():
    signals = load_recipe("supernova/paper", {"signals.populations": "authors"}).signals
    truth = signals.draw(np.random.default_rng(0), 90, np.arange(3971) / RATE).truth
    for index, (low, high) in enumerate([(1024, 1839), (1734, 1891), (3665, 9652)]):
        own = truth["true_slope_hz_per_s"][class_of(truth["slope_hz_per_s"]) == index]
        assert len(own) == 30 and own.min() > 0.9 * low and own.max() < 1.1 * high


def test_the_papers_rows_are_jittered_and_under_its_snr_cut(paper):
    rows = first_rows(paper, 48)
    assert rows.windows.samples.shape == (48, 1, 3971)
    assert set(rows.truth["detector"]) == {"H1", "L1", "V1"}
    assert rows.truth["snr"].max() <= 100
    assert 0.008 < np.abs(rows.truth["time_shift_s"]).max() < 0.0101
    images = paper.recipe.features.stored(rows.windows)["scalogram"]
    assert images.shape == (48, 1, 64, 64) and (images.min(), images.max()) == (0, 1)


def test_the_short_time_power_of_white_noise_is_one():
    assert short_time_power(np.random.default_rng(0).standard_normal((20, 4160))).mean() == pytest.approx(
        1, abs=0.02
    )


def test_the_ridge_fit_recovers_a_chirp():
    time_s = np.arange(4160) / RATE
    assert fit_ridge(signal.chirp(time_s, 200, 1, 1500)[None], time_s)[0] == pytest.approx(1300, rel=0.01)


def test_whole_signals_carry_the_slope_that_independent_fits_find():
    rows = first_rows(plan_of("supernova/full", GAUSSIAN, {"signals.snr": [60, 60]}), 200)
    rows = rows.take(rows.truth["is_signal"])
    assert set(rows.truth["family"]) == {"whole", "ridge"}
    ratios = line_search(rows.windows)["estimate"] / rows.truth["slope_hz_per_s"]
    assert np.median(ratios) == pytest.approx(1, abs=0.1)

    # Without noise, whose pixels would flatten a fit through each time's loudest.
    waveforms = load_recipe("supernova/full").signals.draw(
        np.random.default_rng(0), 200, np.arange(RATE) / RATE
    )
    hz, times_s, pictures = signal.spectrogram(waveforms.samples, RATE, "hann", 128, 64)
    slopes = []
    for picture in pictures * (hz[:, None] >= 250) * (times_s > 0.1):
        loud = picture.max(axis=0) > 0.02 * picture.max()
        slopes.append(stats.theilslopes(hz[picture.argmax(axis=0)][loud], times_s[loud]).slope)
    assert np.median(slopes / waveforms.truth["slope_hz_per_s"]) == pytest.approx(1, abs=0.05)


CONVOLUTIONS = """
import keras, numpy as np
from kilohertz.tasks.supernova.resnet import convolve_two_by_two
rng = np.random.default_rng(0)
images, kernel = (rng.standard_normal(shape, np.float32) for shape in ((3, 2, 2, 5), (3, 3, 5, 4)))
np.testing.assert_allclose(
    convolve_two_by_two(images, kernel), keras.ops.conv(images, kernel, padding="same"), atol=1e-5
)
"""


def test_the_shortcut_for_small_images_is_a_convolution():
    """In a process of its own, since this one has loaded PyTorch."""
    assert subprocess.run([sys.executable, "-c", CONVOLUTIONS]).returncode == 0
