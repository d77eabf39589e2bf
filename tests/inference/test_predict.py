import json
import shutil

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries as GwpySeries
from pycbc.types import TimeSeries as PycbcSeries

from kilohertz import InputError, load_model
from kilohertz.dsp.snr import optimal_snr
from support import GPS, coloured_noise, design_psd, ringdown, with_signal, write_gwosc

RATE = 16384


@pytest.fixture(scope="module")
def strain():
    return with_signal(coloured_noise(0), ringdown(2750, 0.03, 15), 16)


def series(strain, start=GPS):
    return GwpySeries(strain, t0=start, sample_rate=RATE, name="H1:STRAIN")


def test_a_ringdown_is_found_and_measured_and_noise_is_not(postmerger_model, strain, tmp_path):
    noise, found = postmerger_model.predict(write_gwosc(tmp_path, strain), [GPS + 20, GPS + 16.001])
    assert (found.gps, found.detectors, found.detected, noise.detected) == (GPS + 16.001, ["H1"], True, False)
    assert found.f_peak_low_hz < 2750 < found.f_peak_high_hz
    assert found.f_peak_hz == pytest.approx(2750, abs=3)
    assert found.p_value >= 1 / (postmerger_model.background.windows + 1)


def test_the_answer_depends_on_neither_start_time_nor_container_nor_precision(
    postmerger_model, strain, tmp_path
):
    (expected,) = postmerger_model.predict(write_gwosc(tmp_path, strain), GPS + 16)
    halves = [write_gwosc(tmp_path, strain[at * RATE : (at + 16) * RATE], GPS + at) for at in (16, 0)]
    for source, gps in [
        (series(strain, 0), 16),
        ({"H1": PycbcSeries(strain, 1 / RATE, epoch=GPS)}, GPS + 16),
        (series(strain.astype(np.float32)), GPS + 16),
        (halves, GPS + 16),
    ]:
        (answer,) = postmerger_model.predict(source, gps)
        assert (answer.log_odds, answer.f_peak_hz) == pytest.approx(
            (expected.log_odds, expected.f_peak_hz), abs=0.01
        )
        assert (answer.p_value, answer.detectors) == (expected.p_value, ["H1"])


def test_a_thousand_random_times_are_answered_in_order_each_as_if_alone(postmerger_model, strain):
    times = GPS + np.random.default_rng(0).uniform(2.5, 29.5, 1000)
    answers = postmerger_model.predict(series(strain), times)
    assert [each.gps for each in answers] == times.tolist()
    assert postmerger_model.predict(series(strain), times[7])[0].log_odds == pytest.approx(
        answers[7].log_odds, abs=1e-3
    )


def test_p_values_of_noise_are_never_too_small(postmerger_model):
    times = GPS + np.arange(3, 29, 0.11)
    p_values = np.array(
        [
            each.p_value
            for seed in range(10, 14)
            for each in postmerger_model.predict(series(coloured_noise(seed)), times)
        ]
    )
    assert 0.04 < np.mean(p_values <= 0.1) < 0.12


def test_several_signals_in_one_file_are_not_each_others_background(postmerger_model):
    strain = coloured_noise(1)
    for index, offset_s in enumerate(range(4, 28, 3)):
        strain = with_signal(strain, ringdown(2200 + 200 * index, 0.02, 12), offset_s)
    assert all(each.detected for each in postmerger_model.predict(series(strain), GPS + np.arange(4, 28, 3)))


def test_a_blip_of_snr_1000_four_seconds_away_barely_moves_the_answer(postmerger_model, strain):
    blip = np.diff(np.exp(-((np.arange(-50, 50) / 3) ** 2)))
    blip *= 1000 / optimal_snr(blip[None], design_psd(), (1000, 4500))
    clean, spoiled = (
        postmerger_model.predict(series(each), GPS + 16)[0]
        for each in (strain, with_signal(strain, blip, 12))
    )
    assert spoiled.log_odds == pytest.approx(clean.log_odds, rel=0.05)
    assert spoiled.f_peak_hz == pytest.approx(clean.f_peak_hz, abs=0.3)


def test_each_time_uses_the_detectors_that_cover_it(postmerger_model, strain, tmp_path):
    other = with_signal(coloured_noise(2), ringdown(2750, 0.03, 15), 6)
    paths = [write_gwosc(tmp_path, strain), write_gwosc(tmp_path, other, GPS + 10, "L1")]
    early, both, late = postmerger_model.predict(paths, GPS + np.array([5, 16, 35]))
    assert [each.detectors for each in (early, both, late)] == [["H1"], ["H1", "L1"], ["L1"]]
    assert both.detected and min(both.detector_log_odds.values()) > 10


def test_a_long_file_with_a_gap_answers_elsewhere_and_refuses_inside(postmerger_model):
    strain = with_signal(coloured_noise(3, 100), ringdown(3300, 0.03, 15), 70)
    strain[60 * RATE : 62 * RATE] = np.nan
    assert postmerger_model.predict(series(strain), GPS + 70)[0].f_peak_hz == pytest.approx(3300, abs=3)
    for offset_s, message in (
        (61, "lies in a gap"),
        (63, r"needs 2\.5 s"),
        (99, r"needs 2\.5 s"),
        (500, "no strain covers it"),
    ):
        with pytest.raises(InputError, match=message):
            postmerger_model.predict(series(strain), GPS + offset_s)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [
        (np.zeros(32 * RATE), RATE, r"H1-1256783872-32\.hdf5 holds only zeros or NaN"),
        (np.ones(32 * 4096), 4096, "needs strain at 16384 Hz or more"),
        (np.ones(12 * RATE), RATE, "16 s are needed"),
        (np.ones(32 * RATE), RATE, "holds no noise"),
    ],
)
def test_unusable_strain_is_refused_by_name(postmerger_model, samples, rate, message, tmp_path):
    with pytest.raises(InputError, match=message):
        postmerger_model.predict(write_gwosc(tmp_path, samples, rate=rate), GPS + 6)


def test_a_flagged_time_is_answered_and_says_so(postmerger_model, strain, tmp_path):
    path = write_gwosc(tmp_path, strain, failed={"CBC_CAT2": [16], "NO_CW_HW_INJ": range(32)})
    assert [each.quality_flags for each in postmerger_model.predict(path, [GPS + 16, GPS + 20])] == [
        {"H1": ["CBC_CAT2"]},
        {},
    ]


def test_a_bundle_carries_its_conditioning_and_notices_damage(postmerger_run, tmp_path):
    folder = shutil.copytree(postmerger_run.result["model"], tmp_path / "model")
    assert {path.suffix for path in folder.iterdir()} == {".json", ".safetensors"}
    record = json.loads((folder / "bundle.json").read_text())
    record["recipe"]["conditioning"]["filter_s"] = 0.5
    (folder / "bundle.json").write_text(json.dumps(record))
    assert load_model(folder).recipe.conditioning.filter_s == 0.5
    (folder / "member-1.safetensors").write_bytes(b"")
    with pytest.raises(InputError, match=r"member-1\.safetensors is missing or damaged"):
        load_model(folder)
    (folder / "bundle.json").write_text(json.dumps(record | {"format_version": 99}))
    with pytest.raises(InputError, match="upgrade kilohertz"):
        load_model(folder)


@pytest.mark.parametrize("rate", [4096, 16384])
def test_a_supernova_gets_a_slope_and_a_class_and_noise_gets_no_class(supernova_model, rate):
    time_s = np.arange(0.1, 0.55, 1 / rate)
    ridge = np.sin(2 * np.pi * (100 * time_s + 2500 * time_s**2 / 2)) * np.hanning(len(time_s)) ** 0.3
    ridge *= 40 / optimal_snr(ridge[None], design_psd("O4", rate), (100, 1800))
    strain = GwpySeries(
        with_signal(coloured_noise(4, rate=rate), ridge, 16.1, rate), t0=GPS, sample_rate=rate
    )
    found, noise = supernova_model.predict(strain, [GPS + 16, GPS + 8])
    assert (found.detected, found.slope_class, noise.slope_class) == (True, "steep", None)
    assert found.slope_hz_per_s == pytest.approx(2500, rel=0.15)
    assert sum(found.class_probabilities.values()) == pytest.approx(1)


def test_a_ringdown_is_found_in_real_ligo_strain(postmerger_model, real_data):
    strain = GwpySeries.read(
        real_data / "strain/16k/H-H1_GWOSC_16KHZ_R1-1266645864-32.hdf5", format="hdf5.gwosc"
    )
    injected = series(with_signal(strain.value, ringdown(3100, 0.02, 20, curve="O3"), 10), strain.t0.value)
    found, noise = postmerger_model.predict(injected, strain.t0.value + np.array([10, 22]))
    assert (found.detected, noise.detected) == (True, False)
    assert found.f_peak_hz == pytest.approx(3100, abs=3)
