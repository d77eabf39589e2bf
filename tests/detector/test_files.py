import gzip

import numpy as np
import pytest

from catalogues import manifest
from kilohertz import InputError
from kilohertz.detector.curves import load_curve
from kilohertz.detector.segment_lists import read_segments
from kilohertz.detector.strain import join
from kilohertz.detector.strain_files import Stated, open_strain, recordings_of
from kilohertz.detector.text_tables import read_numbers
from kilohertz.detector.time_lists import read_times
from support import GPS, write_gwosc

TABLE = [[10.5, 2e-22], [2000, 3.25e-23]]


@pytest.mark.parametrize(
    "text",
    [
        "10.5 2e-22\n2000 3.25e-23",
        "# Hz, ASD\r\n10.5,2e-22\r\n\r\n2000, 3.25E-23\r\n",
        "\ufeffO4 sensitivity\nFrequency;ASD\n10,5;2e-22\n2000;3,25e-23\n;\n",
        '"f","asd"\n"10.5","2e-22"\n"2000","3.25e-23"\n',
        "  10.5\t2e-22  # lowest\n2000\t3.25e-23\t\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text, tmp_path):
    (tmp_path / "table.txt").write_text(text, newline="")
    (tmp_path / "table.gz").write_bytes(gzip.compress(text.encode()))
    assert (
        read_numbers(tmp_path / "table.txt").tolist() == read_numbers(tmp_path / "table.gz").tolist() == TABLE
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no numbers"),
        (b"1 2\n3\n", "line 2: '3' has 1 columns"),
        (b"1 2\nx 4\n", "line 2: 'x 4' is not a row"),
        ("1 2\n10³ 4\n".encode(), "line 2: '10³ 4' is not a row"),
        (b"1 2\n3 nan\n", "NaN"),
        (b"\x89HDF\r\n", "not UTF-8"),
        (b"1256783888,5\n", "one GPS time a line"),
    ],
)
def test_a_doubtful_table_is_refused(content, message, tmp_path):
    (tmp_path / "times.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_times(tmp_path / "times.txt")


def test_files_that_touch_are_joined_and_a_repeated_one_counts_once(tmp_path):
    strain = np.arange(1.0, 1 + 12 * 256)
    paths = [
        write_gwosc(tmp_path, strain[at * 256 : (at + 4) * 256], GPS + at, rate=256) for at in (8, 0, 4, 2)
    ]
    paths += [
        paths[0],
        write_gwosc(tmp_path, strain, GPS + 13, rate=256),
        write_gwosc(tmp_path, strain, GPS, "L1", 256),
    ]
    segments = join(recordings_of(paths, Stated()))
    assert [(each.detector, each.start_gps - GPS) for each in segments] == [("H1", 0), ("H1", 13), ("L1", 0)]
    np.testing.assert_array_equal(segments[0].read(100, 3000), strain[100:3000])


def test_files_that_disagree_about_the_same_time_are_refused(tmp_path):
    paths = [write_gwosc(tmp_path, np.full(1024, at + 1.0), GPS + at, rate=256) for at in (0, 2)]
    with pytest.raises(InputError, match="hold different H1 strain"):
        join(recordings_of(paths, Stated()))


def test_a_truncated_file_is_refused(tmp_path):
    path = write_gwosc(tmp_path, np.ones(4096), rate=256)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole HDF5 file"):
        open_strain(path)


def test_gwosc_files_read_as_gwpy_reads_them(real_data):
    from gwpy.timeseries import TimeSeries

    for path in sorted(real_data.glob("strain/*k/?-?1_GWOSC*.hdf5"))[::4]:
        (recording,), expected = open_strain(path), TimeSeries.read(path, format="hdf5.gwosc")
        assert (recording.start_gps, recording.sample_rate_hz) == (
            expected.t0.value,
            expected.sample_rate.value,
        )
        np.testing.assert_array_equal(recording.read(slice(None)), expected.value)


def test_real_quality_bits_are_read_by_name(real_data):
    assert open_strain(real_data / "strain/4k/L-L1_GWOSC_4KHZ_R1-1369419303-32.hdf5")[0].flags == ()
    glitch = open_strain(real_data / "strain/4k/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5")[0].flags
    assert {flag.name for flag in glitch} == {"BURST_CAT2", "BURST_CAT3"}
    assert any(flag.start_gps <= 1187008881.4 < flag.end_gps for flag in glitch)


def described(recording):
    return recording.detector, recording.start_gps, recording.sample_rate_hz


@pytest.mark.parametrize(
    "name", ["gwpy.hdf5", "gwpy.gwf", "H1_gwpy.txt", "h1_pycbc.hdf", "H1.txt.gz", f"H-H1_BARE-{GPS}-2.TXT"]
)
def test_each_writers_file_gives_the_same_strain(name, tmp_path):
    from gwpy.timeseries import TimeSeries
    from pycbc.types import TimeSeries as PycbcSeries

    strain, path = 1e-21 * np.random.default_rng(0).standard_normal(8192), tmp_path / name
    if "gwpy" in name:
        TimeSeries(strain, t0=GPS, sample_rate=4096, name="H1:MY-STRAIN", channel="H1:MY-STRAIN").write(path)
    elif "pycbc" in name:
        PycbcSeries(strain, 1 / 4096, epoch=GPS).save(str(path))
    elif "BARE" in name:
        np.savetxt(path, strain)
    else:
        np.savetxt(
            path, strain, header=f"This file has 4096 samples per second\nstarting GPS {GPS} duration 2"
        )
    (recording,) = open_strain(path, Stated(sample_rate_hz=4096 if "BARE" in name else None))
    assert described(recording) == ("H1", GPS, 4096)
    np.testing.assert_allclose(recording.read(slice(5, 8000)), strain[5:8000], rtol=1e-12)


def test_a_bare_array_names_the_options_that_describe_it(tmp_path):
    np.savetxt(path := tmp_path / "strain.txt", [1e-21, np.nan, 2e-21])
    with pytest.raises(InputError, match="give --detector and --start-gps and --sample-rate"):
        open_strain(path)
    assert described(*open_strain(path, Stated("V1", 0, 4096))) == ("V1", 0, 4096)


@pytest.mark.parametrize("name", ["a.gwf", "a.hdf5", "a.txt.gz", "a.txt"])
@pytest.mark.parametrize("content", [b"", b"IGWD\0\x08" + bytes(range(256))])
def test_a_broken_strain_file_is_refused_quietly(name, content, tmp_path, capfd):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        open_strain(tmp_path / name)
    assert capfd.readouterr() == ("", "")


def test_every_real_file_agrees_with_its_manifest(real_data):
    rows = manifest(real_data / "strain")
    for file in {row["file"] for row in rows}:
        stated = Stated(start_gps=1239082258.1) if "raw" in file else None
        assert [
            (*described(each), each.length) for each in open_strain(real_data / "strain" / file, stated)
        ] == [
            (
                row["detector"],
                pytest.approx(float(row["gps_start"]), abs=1e-5, rel=0),
                int(row["sample_rate"]),
                int(row["sample_rate"]) * int(row["duration_s"]),
            )
            for row in rows
            if row["file"] == file
        ]


@pytest.mark.parametrize("spoiled", ["n/a", "inf", "#N/A", "about 1187008882.43", "1187008882.43?"])
def test_a_spoiled_first_row_does_not_pass_for_a_title(spoiled, tmp_path):
    (path := tmp_path / "times.csv").write_text(f"Run 2\ngps\n{spoiled}\n1187008890.5\n")
    with pytest.raises(InputError):
        read_times(path)


def test_times_may_carry_labels(tmp_path):
    (path := tmp_path / "times.csv").write_text(
        "Run 2\ngps,note\n1187008882.43,GW170817 in L1\n1187008890.5\n"
    )
    assert read_times(path) == [1187008882.43, 1187008890.5]


@pytest.mark.parametrize("cell", ['"-1,234.5"', "\N{MINUS SIGN}1234.5", "-\N{FULLWIDTH DIGIT ONE}234.5"])
def test_numbers_from_spreadsheets_and_papers(cell, tmp_path):
    (tmp_path / "table.csv").write_text(f"{cell},2\n")
    assert read_numbers(tmp_path / "table.csv").tolist() == [[-1234.5, 2]]


def test_headings_put_columns_in_order(tmp_path):
    (tmp_path / "segments.csv").write_text(f"Duration,End,Start\n32,{GPS + 32},{GPS}\n")
    assert read_segments(tmp_path / "segments.csv") == [(GPS, GPS + 32)]
    (tmp_path / "asd.csv").write_text("Strain (1/sqrt(Hz));Frequency (Hz)\n1e-22;10\n2e-23;5000\n")
    assert load_curve(str(tmp_path / "asd.csv"), (100, 4000)).asd.tolist() == [1e-22, 2e-23]
