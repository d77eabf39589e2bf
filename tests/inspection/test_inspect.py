import tracemalloc

import numpy as np
import pandas
import pytest
from matplotlib.image import imread

from catalogues import collapse_entries, manifest, merger_entries, write_catalogue
from kilohertz import InputError, inspect, load_model
from support import GPS, TINY, coloured_noise, design_psd, plan_of, run_command, store, write_gwosc


def drawn(result):
    return imread(result.plot).std() > 0.05


def test_strain_shows_its_gaps_vetoes_and_spectrum(tmp_path):
    strain = coloured_noise(0, 64, 4096)
    strain[40 * 4096 : 42 * 4096] = np.nan
    path = write_gwosc(tmp_path, strain, rate=4096, failed={"CBC_CAT2": [5, 6, 41]})
    result = inspect(path, plot=tmp_path / "strain.png")
    (item,) = result.items
    assert (item["usable_s"], item["gaps_s"], item["failed_s"]) == (60, 2, {"CBC_CAT2": 3})
    assert np.subtract(item["usable_gps"], GPS).tolist() == [[0, 5], [7, 40], [42, 64]]
    expected = {at: design_psd("O4", 4096).values[4 * int(at)] ** 0.5 for at in ("100", "1000")}
    assert item["asd_at_hz"] == pytest.approx(expected, rel=0.08, abs=0) and drawn(result)
    assert str(GPS) in run_command("inspect", path).stdout


def test_a_file_of_4096_s_is_never_held_whole(tmp_path):
    path = write_gwosc(tmp_path, np.tile(coloured_noise(0, 32, 4096), 128), rate=4096)
    model = load_model("supernova")
    model.predict(path, GPS + 10)
    tracemalloc.start()
    found = inspect(path).items[0]["usable_s"], model.predict(path, GPS + 4000)[0].detectors
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == (4096, ["H1"]) and peak < path.stat().st_size / 4


def test_a_dataset_shows_its_rows_and_inputs(tmp_path):
    dataset = store(plan_of("postmerger/quick", TINY), tmp_path / "dataset")
    result = inspect(dataset.folder, plot=tmp_path / "rows.png")
    (item,), table = result.items, pandas.read_parquet(dataset.folder, columns=["family"])
    assert item["rows_by_family"] == table.family.value_counts().to_dict()
    assert item["inputs"] == {"baseband": [336, 2], "context": [3, 192], "gain": [192]} and drawn(result)


def test_a_model_shows_its_provenance(tmp_path):
    result = inspect("supernova", plot=tmp_path / "model.png")
    (item,) = result.items
    assert [each["seed"] for each in item["training"]] == [0, 1, 2, 3, 4] and drawn(result)
    assert item["dataset"] == load_model("supernova").provenance["dataset"]
    with pytest.raises(InputError, match="exists"):
        inspect("supernova", plot=result.plot)
    with pytest.raises(InputError, match="give one"):
        inspect("supernova", "postmerger")


def test_catalogues_show_what_was_measured(real_data, tmp_path):
    mergers = inspect(
        write_catalogue(tmp_path / "mergers.yaml", merger_entries(real_data)[:2]), plot=tmp_path / "a.png"
    )
    listed = [float(row["f_peak_hz"]) for row in manifest(real_data / "postmerger")[:2]]
    assert [each["f_peak_hz"] for each in mergers.items] == pytest.approx(listed, abs=5) and drawn(mergers)
    entry = collapse_entries(real_data)[2]
    (item,) = inspect(write_catalogue(tmp_path / "one.yaml", [entry | {"slope_hz_per_s": None}])).items
    assert item["slope_hz_per_s"] == pytest.approx(entry["slope_hz_per_s"], rel=0.2)
