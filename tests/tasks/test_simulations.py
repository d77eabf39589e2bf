import h5py
import numpy as np
import pytest

from catalogues import collapse_entries, manifest, merger_entries, write_catalogue
from kilohertz import InputError, load_recipe
from kilohertz.datasets.catalogue import load_simulations
from kilohertz.datasets.plan import signal_times_s
from support import first_rows, plan_of

MASS_S, MASS_M, MPC_M = 2.7 * 4.925491e-6, 2.7 * 1476.625, 3.0857e22


def load(task, folder, entries):
    recipe = load_recipe(
        f"{task}/full", {"dataset.catalogues": [write_catalogue(folder / "list.yaml", entries)]}
    )
    return load_simulations(recipe, signal_times_s(recipe))


def core_table(frequency_hz=3000, amplitude=0.27, columns=9):
    """A ringdown after a rise, in uneven steps."""
    time_s = np.sort(np.random.default_rng(0).uniform(-0.01, 0.03, 6000))
    h22 = amplitude * np.exp(-np.abs(time_s) / 0.008 - 2j * np.pi * frequency_hz * time_s)
    return np.column_stack([time_s / MASS_S + 500, h22.real, h22.imag, *np.zeros((columns - 3, len(time_s)))])


CORE = {"group": "SLy", "format": "core", "total_mass_msun": 2.7}


def test_core_text_and_hdf5_give_the_same_physical_waveform(tmp_path):
    np.savetxt(tmp_path / "nine.txt", core_table(), header="M=2.7")
    np.savetxt(tmp_path / "seven.txt", core_table(columns=7), delimiter=",", newline="\r\n")
    with h5py.File(tmp_path / "data.h5", "w") as file:
        for radius, frequency_hz in (("00400", 2000), ("01000", 3000), ("Inf", 2500)):
            file[f"rh_22/Rh_l2_m2_r{radius}.txt"] = core_table(frequency_hz)
    loaded = load("postmerger", tmp_path, [CORE | {"file": "*.txt"}, CORE | {"file": "data.h5"}])
    np.testing.assert_allclose(loaded.truth["f_peak_hz"], [3000] * 3, atol=1)
    np.testing.assert_allclose(
        loaded.strain_scale, np.sqrt(5 / (4 * np.pi)) * 0.27 * MASS_M / MPC_M, rtol=0.01
    )
    np.testing.assert_allclose(loaded.samples[1:], loaded.samples[:2], atol=1e-5)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (CORE | {"scale": 400}, "check its units"),
        (CORE | {"total_mass_msun": None}, "total_mass_msun is needed"),
        (CORE | {"format": "quadrupole"}, "has 9 columns"),
        (CORE | {"fromat": "core"}, "waveform 1: fromat: unknown key; the nearest valid key is 'format'"),
        (CORE | {"file": "absent.txt"}, "no file matches absent.txt"),
    ],
)
def test_a_merger_that_cannot_be_right_is_refused(entry, message, tmp_path):
    np.savetxt(tmp_path / "run.txt", core_table())
    with pytest.raises(InputError, match=message):
        load("postmerger", tmp_path, [{"file": "run.txt"} | entry])


def test_training_on_a_catalogue_splits_by_group(tmp_path):
    for index in range(12):
        np.savetxt(tmp_path / f"{index}.txt", core_table(2000 + 100 * index, columns=3))
    entries = [CORE | {"file": f"{index}.txt", "group": f"eos{index // 2}"} for index in range(12)]
    plan = plan_of(
        "postmerger/full", {"dataset.catalogues": [write_catalogue(tmp_path / "list.yaml", entries)]}
    )
    groups = [
        set(first_rows(plan, 50, split).truth["group"]) - {""} for split in ("train", "validation", "test")
    ]
    assert [len(each) for each in groups] == [4, 1, 1] and len(set.union(*groups)) == 6


def test_a_collapse_reads_the_same_in_any_stated_units_and_is_labelled_by_the_ridge_fit(tmp_path):
    time_s = np.arange(20000) / 16384
    age_s = time_s - 0.2
    in_cm = 3 * np.sin(2 * np.pi * (150 * age_s + 700 * age_s**2)) + 9 * np.sin(2 * np.pi * 100 * age_s)
    np.savetxt(tmp_path / "cm.txt", np.c_[time_s, 0 * in_cm, in_cm])
    np.savetxt(tmp_path / "bare.txt", in_cm / 3.0857e22)
    common = {"group": "a", "bounce_time_s": 0.2, "ridge_s": [0.2, 0.8], "isolate": True}
    entries = [
        common | {"file": "cm.txt", "units": "cm", "column": 3},
        common | {"file": "bare.txt", "units": "strain", "distance_kpc": 10, "sample_rate_hz": 16384},
    ]
    loaded = load("supernova", tmp_path, entries)
    np.testing.assert_allclose(loaded.strain_scale, 3 / 3.0857e21, rtol=0.02)  # the 100 Hz tone is gone
    np.testing.assert_allclose(loaded.truth["slope_hz_per_s"], 1400, rtol=0.02)
    assert not loaded.samples[:, :800].any() and not loaded.samples[:, -800:].any()
    with pytest.raises(InputError, match="check its units"):
        load("supernova", tmp_path, [common | {"file": "bare.txt", "units": "cm", "sample_rate_hz": 16384}])


def test_measured_peaks_of_real_simulations_match_their_manifest(real_data, tmp_path):
    loaded = load("postmerger", tmp_path, merger_entries(real_data))
    expected = np.array([float(row["f_peak_hz"] or "nan") for row in manifest(real_data / "postmerger")])
    errors = np.abs(loaded.truth["f_peak_hz"] - expected)
    assert np.isnan(loaded.truth["f_peak_hz"]).sum() == 1
    assert np.mean(errors < 15) > 0.9


def test_the_real_file_that_is_400_times_too_loud_is_refused(real_data, tmp_path):
    (entry,) = [each for each in merger_entries(real_data) if "THC" in each["file"]]
    with pytest.raises(InputError, match="check its units"):
        load("postmerger", tmp_path, [entry | {"scale": 1}])


def test_the_ridge_fit_of_real_simulations_is_near_their_manifest(real_data, tmp_path):
    entries = collapse_entries(real_data)
    fitted = load("supernova", tmp_path, [each | {"slope_hz_per_s": None} for each in entries]).truth[
        "slope_hz_per_s"
    ]
    assert np.median(np.abs(fitted / [each["slope_hz_per_s"] for each in entries] - 1)) < 0.15
