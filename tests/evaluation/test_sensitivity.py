"""reach and limit, against closed forms and against signals added to the strain."""

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries

from catalogues import write_catalogue
from kilohertz import InputError, limit, load_model, reach
from kilohertz.detector.geometry import Sky
from support import GPS, coloured_noise, design_psd, ringdown, with_signal, write_gwosc

RATE, FREQUENCY_HZ, DAMPING_S, PEAK_M, MPC_M = 16384, 2800, 0.02, 300, 3.0857e22
SOLAR_MASS_S, SOLAR_MASS_M = 4.925491e-6, 1476.625
SKY = Sky(1.0, 0.6)


def source_m(time_s):
    """Face-on h+ + i hx, times the distance."""
    envelope = np.exp(np.minimum(time_s / 2e-5, -time_s / DAMPING_S))
    return PEAK_M * envelope * np.exp(2j * np.pi * FREQUENCY_HZ * time_s)


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder, time_s = tmp_path_factory.mktemp("catalogue"), np.arange(-0.01, 0.12, 1 / 65536)
    mode = source_m(time_s) / (np.sqrt(5 / (4 * np.pi)) * SOLAR_MASS_M)
    np.savetxt(folder / "h22.txt", np.column_stack([time_s / SOLAR_MASS_S, mode.real, mode.imag]))
    entry = {"file": "h22.txt", "group": "one", "format": "core", "total_mass_msun": 1}
    return write_catalogue(folder / "one.yaml", [entry])


def test_the_reach_is_the_horizon_over_the_known_average_of_the_antenna_pattern(catalogue):
    (found,) = reach("postmerger", ["O4"], rate=1000, waveforms=[catalogue], injections=400).curves
    psd = np.interp(FREQUENCY_HZ, design_psd().frequencies_hz, design_psd().values)
    horizon_mpc = PEAK_M / MPC_M * np.sqrt(DAMPING_S / (2 * psd)) / found.snr_50.value
    # Finn and Chernoff's distribution has a median of 0.327 and a cubic mean of 1 / 2.264.
    assert found.distance_50.value == pytest.approx(0.327 * horizon_mpc, rel=0.15)
    volume_gpc3 = 4 / 3 * np.pi * (horizon_mpc / 2264) ** 3
    assert found.detections_per_year.value == pytest.approx(1000 * volume_gpc3, rel=0.35)
    # A matched-filter bank finds half of such signals near SNR 4.6, at 1% false alarms.
    assert (found.paper_horizon_mpc, found.snr_50.value) == (20, pytest.approx(4.6, abs=0.5))


def series(strains):
    return {name: TimeSeries(own, t0=GPS, sample_rate=RATE) for name, own in strains.items()}


def with_sources(noises, offsets_s, distance_mpc, rng):
    strains = dict(noises)
    for at in offsets_s:
        cosine, turn = rng.uniform(-1, 1), np.exp(2j * np.pi * rng.random())
        for name, strain in strains.items():
            arrival_s = at + SKY.delays_s(name, [GPS + at])[0]
            wave = source_m(np.arange(RATE // 5) / RATE + round(arrival_s * RATE) / RATE - arrival_s)
            wave = turn * ((1 + cosine**2) / 2 * wave.real + 1j * cosine * wave.imag)
            seen = SKY.antenna(name, GPS) @ [wave.real, wave.imag] / (distance_mpc * MPC_M)
            strains[name] = with_signal(strain, seen, arrival_s)
    return series(strains)


@pytest.mark.parametrize("names", [["L1"], ["H1", "L1"]])
def test_signals_added_at_the_excluded_distance_are_detected_half_of_the_time(catalogue, names):
    noises = {name: coloured_noise(seed, 16) for seed, name in enumerate(names)}
    position, rng = {"ra": SKY.ra_rad, "dec": SKY.dec_rad}, np.random.default_rng(0)
    found = limit("postmerger", series(noises), GPS + 8, **position, waveforms=[catalogue], injections=150)
    model, answers = load_model("postmerger"), []
    for shift_s in np.arange(0, 2, 0.15):  # a few at a time, or together they would make a line
        offsets_s = shift_s + np.array([3, 7, 11])
        strains = with_sources(noises, offsets_s, found.distance_50.value, rng)
        answers += model.predict(strains, GPS + offsets_s, **position)
    assert 0.3 < np.mean([each.detected for each in answers]) < 0.7
    assert found.distance_90.value < found.distance_50.value and found.hrss_90.value > found.hrss_50.value
    # Averaged over inclination, h_rss is about 0.6 of its face-on value.
    face_on = PEAK_M / MPC_M * np.sqrt(DAMPING_S / 2) / found.distance_50.value
    assert found.hrss_50.value == pytest.approx(0.57 * face_on, rel=0.2)


def test_a_detection_gives_no_limit_and_a_supernova_no_rate(tmp_path):
    path = write_gwosc(tmp_path, with_signal(coloured_noise(0), ringdown(2750, 0.03, 15), 16))
    with pytest.raises(InputError, match="is a detection"):
        limit("postmerger", path, GPS + 16)
    with pytest.raises(InputError, match="no p-value under"):
        limit("postmerger", path, GPS + 10, threshold=1e-9)
    with pytest.raises(InputError, match="for a post-merger model"):
        reach("supernova", rate=10)
