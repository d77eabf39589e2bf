import gzip

import numpy as np
import pytest

from kilohertz import InputError
from kilohertz.detector.gwosc_files import open_gwosc
from kilohertz.detector.strain import join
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
        (b"1 2\n3\n", "line 2: 1 columns"),
        (b"1 2\nx 4\n", "line 2: 'x 4' is not a row"),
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
    segments = join(map(open_gwosc, paths))
    assert [(each.detector, each.start_gps - GPS) for each in segments] == [("H1", 0), ("H1", 13), ("L1", 0)]
    np.testing.assert_array_equal(segments[0].read(100, 3000), strain[100:3000])


def test_files_that_disagree_about_the_same_time_are_refused(tmp_path):
    paths = [write_gwosc(tmp_path, np.full(1024, at + 1.0), GPS + at, rate=256) for at in (0, 2)]
    with pytest.raises(InputError, match="hold different H1 strain"):
        join(map(open_gwosc, paths))


def test_a_truncated_file_is_refused(tmp_path):
    path = write_gwosc(tmp_path, np.ones(4096), rate=256)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(InputError, match="not a whole HDF5 file"):
        open_gwosc(path)


def test_gwosc_files_read_as_gwpy_reads_them(real_data):
    from gwpy.timeseries import TimeSeries

    for path in sorted(real_data.glob("strain/*k/?-?1_GWOSC*.hdf5"))[::4]:
        recording, expected = open_gwosc(path), TimeSeries.read(path, format="hdf5.gwosc")
        assert (recording.start_gps, recording.sample_rate_hz) == (
            expected.t0.value,
            expected.sample_rate.value,
        )
        np.testing.assert_array_equal(recording.read(slice(None)), expected.value)


def test_real_quality_bits_are_read_by_name(real_data):
    assert open_gwosc(real_data / "strain/4k/L-L1_GWOSC_4KHZ_R1-1369419303-32.hdf5").flags == ()
    glitch = open_gwosc(real_data / "strain/4k/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5").flags
    assert {flag.name for flag in glitch} == {"BURST_CAT2", "BURST_CAT3"}
    assert any(flag.start_gps <= 1187008881.4 < flag.end_gps for flag in glitch)
