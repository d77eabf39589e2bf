from dataclasses import replace

import numpy as np
import pytest
from pycbc.psd import from_string
from scipy import signal, stats

from kilohertz import InputError, load_recipe
from kilohertz.detector.curves import PUBLISHED, load_curve
from kilohertz.detector.glitches import GRAVITY_SPY, Morphology, draw_glitches
from kilohertz.dsp.conditioning import condition
from support import GAUSSIAN, GPS, coloured_noise, design_psd, first_rows, plan_of, write_gwosc


def stretch(name, overrides, seed=0):
    noise = plan_of(name, overrides).noise
    (drawn,) = noise.draw(noise.detectors[0], "train", range(1), np.random.default_rng(seed))
    return replace(drawn, strain=drawn.strain.astype(float))  # SciPy's squares would underflow in float32


@pytest.mark.parametrize("curve", PUBLISHED)
def test_synthetic_noise_has_its_curves_spectrum(curve):
    psd = signal.welch(
        stretch("postmerger/full", GAUSSIAN | {"noise.curves": [curve]}).strain, 16384, nperseg=16384
    )[1]
    expected = from_string(PUBLISHED[curve], 8193, 1, 10).numpy()
    for band in (slice(100, 400), slice(1000, 2000), slice(3000, 5000)):
        assert np.mean(psd[band] / expected[band]) == pytest.approx(1, abs=0.03)


def test_the_papers_noise_has_its_level_and_its_lines():
    psd = signal.welch(stretch("postmerger/paper", {"noise.drift": 0}).strain, 16384, nperseg=16384)[1]
    assert np.sqrt(np.mean(psd[2100:2400])) == pytest.approx(5e-24, rel=0.03)
    assert all(psd[line] > 10 * psd[line + 15] for line in (60, 120, 180, 332, 500, 1084))


def test_heavy_tails_keep_the_variance_and_add_outliers():
    high_pass = signal.butter(4, 100, "high", fs=16384, output="sos")
    plain, heavy = (
        signal.sosfilt(
            high_pass,
            1e23
            * stretch(
                "postmerger/paper", {"noise.drift": 0, "noise.lines": [], "noise.heavy_tail_share": share}
            ).strain,
        )[16384:]
        for share in (0, 0.15)
    )
    assert heavy.std() == pytest.approx(plain.std(), rel=0.03)
    assert abs(stats.kurtosis(plain)) < 0.05 < 1 < stats.kurtosis(heavy)


@pytest.mark.parametrize(("setting", "value", "reach"), [("wandering_share", 1, 1), ("drift", 0.5, 1)])
def test_restless_noise_shows_in_the_off_source_spectra(setting, value, reach):
    def swing(overrides):
        context = first_rows(
            plan_of("postmerger/full", GAUSSIAN, overrides), 247 * 4, "background"
        ).windows.context
        return np.log(context[:, 0, reach, 100:280]).reshape(4, 247, -1).std(axis=1).max()

    assert swing({f"noise.{setting}": value}) > 1.5 * swing({})


def test_scattered_light_stays_under_100_hz():
    added = (
        stretch("postmerger/full", GAUSSIAN | {"noise.scattering_per_hour": 1000}).strain
        - stretch("postmerger/full", GAUSSIAN).strain
    )
    frequencies, psd = signal.periodogram(added, 16384, "hann")
    assert psd[frequencies < 120].sum() > 0.999 * psd.sum() > 0


def write_asd(path, last_hz=8000, power=0.5, separator=" "):
    psd = design_psd()
    keep = (psd.frequencies_hz >= 10) & (psd.frequencies_hz <= last_hz) & (psd.frequencies_hz % 5 == 0)
    np.savetxt(path, np.c_[psd.frequencies_hz, psd.values**power][keep], delimiter=separator)
    return str(path)


def test_a_users_asd_colours_the_noise_and_names_the_dataset(tmp_path):
    overrides = {"noise.curves": [f"K1={write_asd(tmp_path / 'asd.csv', separator=',')}"]}
    plan = plan_of("postmerger/full", GAUSSIAN, overrides)
    assert plan.detectors == ["K1"]
    assert plan.noise.psds["K1"].values[12000] / design_psd().values[12000] == pytest.approx(1)
    write_asd(tmp_path / "asd.csv", power=0.49)
    assert plan_of("postmerger/full", GAUSSIAN, overrides).id != plan.id


def test_a_curve_that_cannot_serve_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not cover 1250-5000 Hz"):
        load_curve(write_asd(tmp_path / "short.txt", last_hz=2000), (1250, 5000))
    with pytest.raises(InputError, match="not a PSD"):
        load_curve(write_asd(tmp_path / "psd.txt", power=1), (1250, 5000))
    with pytest.raises(InputError, match="the nearest is O4"):
        load_curve("O4a", (1250, 5000))


def test_a_glitch_inside_the_band_has_its_snr():
    conditioning = load_recipe("postmerger/full").conditioning
    glitches = draw_glitches(
        Morphology((3000, 3000), (0.001, 0.001), (20, 20)), 50, conditioning, np.random.default_rng(0)
    )
    assert np.median(np.linalg.norm(glitches, axis=1)) == pytest.approx(20, rel=0.01)


def test_glitches_fall_between_their_positions_in_equal_numbers():
    conditioning, click = (
        load_recipe("supernova/full").conditioning,
        Morphology((900, 900), (1e-3,) * 2, (9, 9)),
    )
    glitches = draw_glitches(click, 400, conditioning, np.random.default_rng(0), (0.1, 0.2, 0.9))
    positions = np.abs(glitches).argmax(axis=1) / glitches.shape[1]
    assert np.quantile(positions, [0, 0.25, 0.75, 1]) == pytest.approx([0.1, 0.15, 0.55, 0.9], abs=0.05)


def test_a_lasting_whistle_reaches_the_top_of_the_band():
    conditioning, share_above = load_recipe("supernova/full").conditioning, {}
    for lasts in (False, True):
        whistle = Morphology((700, 700), (0.05, 0.05), (20, 20), beats=True, lasts=lasts)
        glitches = draw_glitches(whistle, 50, conditioning, np.random.default_rng(0), (0.5, 0.5))
        hz, power = signal.periodogram(glitches, 4096)
        share_above[lasts] = np.median(power[:, hz > 1400].sum(axis=1) / power.sum(axis=1))
    assert share_above[True] > 3 * share_above[False]


def test_each_of_the_22_gravity_spy_classes_can_be_drawn_in_either_band():
    assert len(GRAVITY_SPY) == 22
    for name in ("postmerger/paper", "supernova/full"):
        conditioning, rng = load_recipe(name).conditioning, np.random.default_rng(0)
        loudness = {
            each: np.linalg.norm(draw_glitches(GRAVITY_SPY[each], 30, conditioning, rng), axis=1)
            for each in GRAVITY_SPY
        }
        assert all(np.isfinite(each).all() for each in loudness.values())
        assert loudness["Extremely_Loud"].max() > 50 > 1 > loudness["Low_Frequency_Burst"].max()


def real(folder, **more):
    return GAUSSIAN | {"noise.source": "real", "noise.files": [str(folder / "*.hdf5")]} | more


def test_real_noise_obeys_its_bits_by_name_and_splits_share_no_stretch(tmp_path):
    failed = {"CBC_CAT2": range(5, 9), "NO_CBC_HW_INJ": [12], "NO_CW_HW_INJ": range(32)}
    for index, bits in enumerate(
        [("DATA", "CBC_CAT2"), ("CBC_CAT2", "DATA"), ("DATA", "CBC_CAT1", "CBC_CAT2")]
    ):
        write_gwosc(tmp_path, coloured_noise(index), GPS + 100 * index, failed=failed, quality_bits=bits)
    plan = plan_of("postmerger/full", real(tmp_path), {"noise.avoid_gps": [GPS + 20, GPS + 120, GPS + 220]})
    for index, split in enumerate(["train", "validation", "test"]):
        offsets = first_rows(plan, 600, split).truth["gps"] - (GPS + 100 * index)
        assert len(set(offsets)) == 600
        assert offsets.min() >= 2.5 and offsets.max() <= 29.5
        for start, end in ((5, 9), (12, 13), (18, 22)):
            assert not np.any((offsets + 0.1 > start) & (offsets - 0.007 < end))
    assert plan.noise.distinct_windows("H1", "train") < (27 - 9) / 0.109


@pytest.mark.parametrize("event_gps", [1187008882.4, 1240215503.017])
def test_real_noise_avoids_catalogued_events_unasked(event_gps, tmp_path):
    write_gwosc(tmp_path, coloured_noise(0, 96), int(event_gps) - 16)
    times = first_rows(plan_of("postmerger/full", real(tmp_path)), 300).truth["gps"]
    assert 1.4 < np.abs(times - event_gps).min() < 2.7


def test_a_gap_in_real_noise_is_skipped_and_counted(tmp_path, caplog):
    strain = coloured_noise(0, 96)
    strain[20 * 16384 : 23 * 16384] = np.nan
    write_gwosc(tmp_path, strain)
    with caplog.at_level("INFO", "kilohertz"):
        rows = first_rows(plan_of("postmerger/full", real(tmp_path)), 300)
    assert "Skipped 3 s of gaps" in caplog.text
    assert np.isfinite(rows.windows.samples).all() and rows.truth["gps"].max() < GPS + 17.5


@pytest.mark.parametrize(
    ("strain", "rate", "message"),
    [
        (None, 0, "no file matches"),
        (np.zeros(32 * 16384), 16384, "holds only zeros or NaN"),
        (np.ones(32 * 4096), 4096, "needs strain at 16384 Hz"),
        (np.ones(32 * 16384), 16384, "each split needs its own"),
    ],
)
def test_unusable_real_noise_is_refused_and_never_replaced(strain, rate, message, tmp_path):
    if strain is not None:
        write_gwosc(tmp_path, strain, rate=rate)
    with pytest.raises(InputError, match=message):
        plan_of("postmerger/full", real(tmp_path))


@pytest.mark.parametrize("name", ["postmerger/full", "supernova/full"])
def test_gwosc_strain_whitens_to_unit_variance(name, real_data):
    files = {"noise.source": "real", "noise.files": [str(real_data / "strain/16k/H-H1*.hdf5")]}
    windows = first_rows(plan_of(name, GAUSSIAN, files), 300, "background").windows
    frequencies, psd = signal.welch(windows.samples[:, 0], windows.settings.window.sample_rate_hz)
    low, high = windows.settings.band_hz
    level = psd.mean(axis=0)[(frequencies > 1.3 * low) & (frequencies < 0.9 * high)] * frequencies[-1]
    assert np.median(level) == pytest.approx(1, abs=0.06)
    assert level.max() < 1.3


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_curve_is_pycbcs_and_single_precision_whitens_it_as_double_does(name):
    expected = from_string(PUBLISHED[name], 8193, 1, 10).numpy()[10:-1]
    np.testing.assert_allclose(load_curve(name, (100, 200)).asd ** 2, expected, rtol=1e-12)
    for task in ("postmerger", "supernova"):
        settings = load_recipe(f"{task}/full").conditioning
        strain = coloured_noise(0, 16, settings.window.sample_rate_hz, name)
        single, double = (condition(strain.astype(kind), settings).gated for kind in (np.float32, float))
        assert np.std(single - double) < 0.01 * np.std(double)
