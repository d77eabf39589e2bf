import csv

import h5py
import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from hypothesis import given, settings
from hypothesis import strategies as st

from kilohertz import InputError, scan
from kilohertz.detector.segment_lists import read_segments
from kilohertz.dsp.snr import optimal_snr
from kilohertz.dsp.spectrum import median_psd
from kilohertz.scanning import chunks
from kilohertz.scanning.chunks import loudest_within
from kilohertz.workflows import scanning
from support import GPS, coloured_noise, ringdown, run_json, with_signal, write_gwosc

RATE = 16384


def read(path):
    with h5py.File(path) as file:
        return {name: values[:] for name, values in file.items()} | dict(file.attrs)


def spans(path, *rows):
    np.savetxt(path, GPS + np.array(rows), "%.3f")
    return path


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 60), st.floats(0, 9)), unique_by=(lambda x: x[0], lambda x: x[1])))
def test_clustering_keeps_exactly_the_local_maxima(triggers):
    times, stat = np.array(triggers, float).reshape(-1, 2).T
    expected = [time for time, own in sorted(triggers) if own == stat[np.abs(times - time) < 3.5].max()]
    assert times[loudest_within(times, stat, 3.5)].tolist() == expected


@pytest.mark.parametrize(
    "text", ["10 20\n15 30.5", "start,end,length\n10,30.5,20.5", "# seg start\n0 10 30.5 20.5"]
)
def test_segment_lists_read_alike(text, tmp_path):
    (tmp_path / "list.txt").write_text(text)
    assert read_segments(tmp_path / "list.txt") == [(10, 30.5)]


@pytest.mark.parametrize("text", ["1187008880 32", "10 20 30", "10"])
def test_a_doubtful_segment_list_is_refused(text, tmp_path):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(InputError, match="start"):
        read_segments(tmp_path / "list.txt")


def test_the_result_depends_on_neither_files_nor_workers(tmp_path, monkeypatch):
    strain = with_signal(coloured_noise(0, 48), ringdown(2750, 0.02, 14), 24)  # where two stretches meet
    (tmp_path / "cut").mkdir()
    cuts = [(0, 7), (7, 25), (25, 48)]
    parts = [write_gwosc(tmp_path / "cut", strain[a * RATE : b * RATE], GPS + a) for a, b in cuts]
    options = {"segments": spans(tmp_path / "list.txt", (22, 26), (41, 42))}
    scan("postmerger", write_gwosc(tmp_path, strain), tmp_path / "whole.hdf5", **options)
    monkeypatch.setattr(scanning, "SPREAD_FROM_CHUNKS", 1)
    monkeypatch.setattr(scanning, "CHUNKS_PER_TASK", 1)
    scan("postmerger", parts, tmp_path / "parts.hdf5", **options)
    whole, spread = read(tmp_path / "whole.hdf5"), read(tmp_path / "parts.hdf5")
    for name in ("time", "stat", "var", "far_hz", "f_peak_hz", "livetime_s"):
        np.testing.assert_allclose(spread[name], whole[name], rtol=0, atol=2e-3)
    assert (whole["time"][whole["stat"] > 15] - GPS).tolist() == pytest.approx([24], abs=0.01)


def test_vetoed_time_is_no_livetime_and_no_rate_is_zero(tmp_path):
    strain = coloured_noise(1, 100, 4096)
    strain[80 * 4096 : 81 * 4096] = np.nan
    path = write_gwosc(tmp_path, strain, rate=4096, failed={"BURST_CAT1": range(10, 50)})
    out = ("--out", tmp_path / "a.hdf5", "--out", tmp_path / "a.csv")
    result = run_json(
        "scan", "supernova", path, *out, "--vetoes", spans(tmp_path / "list.txt", (52, 76), (85, 99))
    )
    window_s = 4160 / 4096
    expected_s = (10 - 2.5 - 1) + (2 - window_s) + 1.5 + (85 - 83.5 - 1)
    events = read(tmp_path / "a.hdf5")
    assert result["livetime_s"] == events["livetime_s"] == pytest.approx(expected_s, abs=0.05)
    assert (events["far_hz"] >= 1 / result["livetime_s"]).all()
    with (tmp_path / "a.csv").open() as file:
        assert [float(row["time"]) for row in csv.DictReader(file)] == events["time"].tolist()
    with pytest.raises(InputError, match="exists"):
        scan("supernova", path, tmp_path / "a.csv")


def test_two_detectors_need_a_coincidence_and_slide_for_their_background(tmp_path):
    wave, glitch = ringdown(3100, 0.02, 11), ringdown(2300, 0.02, 30)
    strains = {
        "H1": with_signal(with_signal(coloured_noise(2, 16), wave, 5), glitch, 6.5),
        "L1": with_signal(coloured_noise(3, 16), wave, 5.008),
    }
    paths = [write_gwosc(tmp_path, strain, detector=name) for name, strain in strains.items()]
    result = scan("postmerger", paths, tmp_path / "a.h5", segments=spans(tmp_path / "list.txt", (3, 8)))
    (search,), best = result.searches, result.loudest[0]
    assert search["background_s"] > 20 * search["livetime_s"] == 20 * result.livetime_s
    assert (best["time"] - GPS, best["detectors"]) == (pytest.approx(5, abs=0.01), "H1+L1")
    assert (best["far_hz"], best["f_peak_hz"]) == (1 / search["background_s"], pytest.approx(3100, abs=4))
    assert all(other["stat"] < best["stat"] / 2 for other in result.loudest[1:])


def test_ten_signals_of_snr_12_outrank_real_noise(real_data, tmp_path):
    path = real_data / "strain/16k/H-H1_GWOSC_16KHZ_R1-1267963136-32.hdf5"
    strain, rng = TimeSeries.read(path, format="hdf5.gwosc"), np.random.default_rng(0)
    psd, offsets_s = median_psd(strain.value, RATE, 1), np.arange(4, 28, 2.4) + rng.random(10)
    for at in offsets_s:
        wave = ringdown(rng.uniform(2000, 4000), rng.uniform(0.005, 0.05), 1)
        strain.value[:] = with_signal(
            strain.value, 12 * wave / optimal_snr(wave[None], psd, (1000, 4500)), at
        )
    scan("postmerger", strain, tmp_path / "a.hdf5")
    events = read(tmp_path / "a.hdf5")
    is_signal = np.abs(events["time"][:, None] - strain.t0.value - offsets_s).min(axis=1) < 0.02
    assert np.sum(events["stat"][is_signal] > events["stat"][~is_signal].max()) >= 9


def test_the_first_look_by_one_member_loses_no_event(tmp_path, monkeypatch):
    path = write_gwosc(tmp_path, with_signal(coloured_noise(3, 16), ringdown(2200, 0.02, 6), 8))
    scan("postmerger", path, tmp_path / "screened.hdf5")
    monkeypatch.setattr(chunks, "SCOUT_MARGIN", np.inf)
    scan("postmerger", path, tmp_path / "all.hdf5")
    screened, whole = read(tmp_path / "screened.hdf5"), read(tmp_path / "all.hdf5")
    assert screened["time"].tolist() == whole["time"].tolist() != []
