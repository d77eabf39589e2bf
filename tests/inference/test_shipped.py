"""The two models inside the package."""

import h5py
import numpy as np
import pytest
from gwpy.timeseries import TimeSeries

from kilohertz import load_model, load_recipe
from kilohertz.dsp.snr import optimal_snr
from kilohertz.workflows.models import SHIPPED
from support import GPS, coloured_noise, design_psd, ringdown, run_json, with_signal

RATES = {"postmerger": 16384, "supernova": 4096}


def series(strain, task):
    return TimeSeries(strain, t0=GPS, sample_rate=RATES[task], name="H1:STRAIN")


@pytest.mark.parametrize("task", RATES)
def test_it_is_small_and_comes_from_the_full_recipe(task):
    assert sum(path.stat().st_size for path in (SHIPPED / task).iterdir()) < 2_000_000
    model = load_model(task)
    assert (model.recipe, len(model.ensemble.members)) == (load_recipe(f"{task}/full"), 5)


@pytest.mark.parametrize("snr", [30, 100, 300])
@pytest.mark.parametrize("damping_s", [0.005, 0.05])
def test_a_loud_ringdown_is_neither_gated_nor_whitened_away(snr, damping_s):
    strain = with_signal(coloured_noise(0), ringdown(3150, damping_s, snr), 16)
    (answer,) = load_model("postmerger").predict(series(strain, "postmerger"), GPS + 16)
    assert answer.p_value < 1e-3
    assert answer.f_peak_hz == pytest.approx(3150, abs=5)


@pytest.mark.parametrize("snr", [30, 100, 300])
def test_a_loud_ridge_is_neither_gated_nor_whitened_away(snr):
    time_s = np.arange(0.15, 0.7, 1 / 4096)
    wobble = np.cumsum(np.random.default_rng(0).normal(0, 0.3, len(time_s)))  # real ridges are not pure tones
    ridge = np.sin(2 * np.pi * (50 * time_s + 1800 * time_s**2 / 2) + wobble) * np.hanning(len(time_s)) ** 0.3
    ridge *= snr / optimal_snr(ridge[None], design_psd("O4", 4096), (100, 1800))
    strain = with_signal(coloured_noise(1, rate=4096), ridge, 16.15, 4096)
    (answer,) = load_model("supernova").predict(series(strain, "supernova"), GPS + 16)
    assert answer.detected
    assert answer.slope_hz_per_s == pytest.approx(1800, rel=0.1)


@pytest.mark.parametrize("curve", ["A+", "ET", "CE"])
@pytest.mark.parametrize(("task", "step_s", "files"), [("postmerger", 0.11, 2), ("supernova", 0.5, 8)])
def test_p_values_are_honest_in_future_detectors(task, step_s, files, curve):
    model, times = load_model(task), GPS + np.arange(3, 29, step_s)
    noises = (coloured_noise(seed, rate=RATES[task], curve=curve) for seed in range(files))
    p_values = np.array(
        [each.p_value for noise in noises for each in model.predict(series(noise, task), times)]
    )
    assert 0.03 < np.mean(p_values <= 0.1) < 0.14 and np.mean(p_values <= 0.01) < 0.025


def test_noise_full_of_ringing_is_marked_as_drifted_and_its_p_values_stay_honest():
    strain, rng = coloured_noise(2), np.random.default_rng(0)
    offsets_s = np.arange(2.5, 29.5, 1792 / 16384)  # one in each of the off-source windows
    for at in offsets_s:
        strain = with_signal(strain, ringdown(rng.uniform(2000, 4000), 0.01, 9), at)
    answers = load_model("postmerger").predict(series(strain, "postmerger"), GPS + offsets_s[::12])
    assert all(each.drifted for each in answers)
    assert np.median([each.log_odds for each in answers]) > 5
    assert sum(each.detected for each in answers) <= 1


def test_gw190425_has_no_remnant(real_data):
    (path,) = real_data.glob("strain/16k/L-*-1240215487-32.gwf")
    (answer,) = run_json("predict", "postmerger", path, "--gps", 1240215503.017)
    assert (answer["detectors"], answer["detected"]) == (["L1"], False)


def test_gw170817_and_its_glitch_are_no_supernova(real_data):
    model, paths = load_model("supernova"), sorted(real_data.glob("strain/4k/*-1187008867-32.hdf5"))
    times = [1187008882.43, *(1187008881.389 - np.arange(0, 1, 0.1))]
    assert not any(each.detected for strain in (paths, paths[1]) for each in model.predict(strain, times))


@pytest.mark.parametrize("after_bounce_s", [0, 0.1, 0.2, 0.3, 0.5, 0.8])
def test_few_real_glitches_are_called_a_supernova(real_data, after_bounce_s):
    model, called = load_model("supernova"), []
    with h5py.File(real_data / "glitches/o3_whitened_glitches.hdf5") as file:
        glitches = [
            row for run in file.values() for site in run.values() for kind in site.values() for row in kind
        ]
    for glitch in glitches:  # 12 s, with the glitch in the middle; its own noise extends it to 20 s
        strain = 1e-21 * np.concatenate([glitch[4096 : 5 * 4096], glitch, glitch[7 * 4096 : 11 * 4096]])
        (answer,) = model.predict(series(strain, "supernova"), GPS + 10 - after_bounce_s)
        called.append(answer.detected)
    assert len(called) == 60 and sum(called) <= 3
