import numpy as np
import pandas
import pytest
from gwpy.timeseries import TimeSeries

from catalogues import collapse_entries
from kilohertz import InputError, load_model, radius
from kilohertz.dsp.snr import optimal_snr
from kilohertz.tasks.supernova.simulations import CollapseSimulation
from kilohertz.tasks.supernova.tracks import trace_ridge
from support import GPS, coloured_noise, design_psd, with_signal

RATE = 4096
TIME_S = np.arange(4160) / RATE


def test_a_bending_ridge_is_traced_from_its_start_to_its_end():
    track_hz = 200 + 1700 * TIME_S - 500 * TIME_S**2
    ridge = np.sin(2 * np.pi * np.cumsum(track_hz) / RATE) * (np.abs(TIME_S - 0.45) < 0.25)
    traced = trace_ridge(ridge + np.random.default_rng(0).standard_normal((1, len(TIME_S))), TIME_S, 1250)
    assert (traced["time_s"][0], traced["time_s"][-1]) == pytest.approx((0.2, 0.7), abs=0.04)
    np.testing.assert_allclose(traced["frequency_hz"], np.interp(traced["time_s"], TIME_S, track_hz), atol=25)


def test_only_the_part_of_a_ridge_within_the_relations_range_is_used():
    result = radius([{"ridge": {"time_s": [0.1, 0.5, 0.9], "frequency_hz": [100, 1000, 1700]}}])
    assert (result.time_s, result.m_over_r2) == ([0.5], pytest.approx([2e-3 - 1.64e-3 + 2.03e-3]))
    with pytest.raises(InputError, match="where the relation holds"):
        radius([{"ridge": {"time_s": [0.9], "frequency_hz": [1700]}}])


def test_the_track_follows_the_simulated_stars_mass_and_radius(real_data):
    model, ratios, covered = load_model("supernova"), [], []
    for truth_path in sorted(real_data.glob("supernova/aenus_alcar/pns_truth/*_mass_r.csv")):
        name = truth_path.name.removesuffix("_mass_r.csv")
        (entry,) = (each for each in collapse_entries(real_data) if name in each["file"])
        wave = CollapseSimulation(**entry).load(real_data / entry["file"], TIME_S).samples.astype(float)
        wave *= 40 / optimal_snr(wave, design_psd("O4", RATE), (100, 1800))
        strain = with_signal(coloured_noise(len(ratios), rate=RATE), wave[0], 16, RATE)
        result = radius(model.predict(TimeSeries(strain, t0=GPS, sample_rate=RATE), GPS + 16))
        table = pandas.read_csv(truth_path)
        truth = np.interp(result.time_s, table.time - entry["bounce_time_s"], table.mass_pns / table.r_pns**2)
        ratios.append(np.median(result.m_over_r2 / truth))
        covered.append(np.mean((result.m_over_r2_low < truth) & (truth < result.m_over_r2_high)))
    assert len(ratios) == 5 and ratios == pytest.approx([1] * 5, abs=0.2) and np.mean(covered) > 0.75
