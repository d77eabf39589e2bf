import numpy as np
import pytest
from gwosc.api.v2 import JSON_CACHE

from gwosc_server import NAMES, serving
from kilohertz import InputError, RunError, fetch
from support import GPS, run_json, write_gwosc


@pytest.fixture
def server(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    JSON_CACHE.clear()
    with serving(write_gwosc(tmp_path_factory.mktemp("served"), np.ones(1024), rate=256)) as server:
        yield server


def test_an_events_files_come_from_every_page_and_then_from_the_cache(server, tmp_path):
    result = run_json("fetch", "gw191031", "--host", server.host, "--folder", tmp_path)
    assert result == {
        "files": [str(tmp_path / name) for name in NAMES],
        "downloaded": 2,
        "event_gps": GPS + 16.5,
    }
    assert fetch("GW191031", folder=tmp_path, host=server.host).downloaded == 0


def test_a_range_and_an_event_without_short_files_use_the_runs_files(server, tmp_path):
    options = {"folder": tmp_path, "host": server.host, "detectors": ["l1"]}
    assert (
        fetch(span=(GPS, GPS + 9.5), **options).files
        == fetch("GW230529", **options).files
        == [tmp_path / NAMES[1]]
    )
    assert f"/api/v2/strain-files?start={GPS}&stop={GPS + 10}&sample-rate=16" in server.asked
    assert any(path.startswith("/api/v2/runs/O4a/strain-files") for path in server.asked)


def test_a_busy_or_broken_download_is_tried_again(server, tmp_path):
    server.faults = ["busy", "cut"]
    files = fetch("GW191031", folder=tmp_path, host=server.host).files
    assert [path.read_bytes() for path in files] == [server.strain] * 2


def test_a_wrong_reply_leaves_no_file(server, tmp_path):
    server.faults = ["page"]
    with pytest.raises(RunError, match="other than a strain file"):
        fetch("GW191031", folder=tmp_path, host=server.host)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"event": "GW000000"}, "knows no event"),
        ({"event": "../runs"}, "no event's name"),
        ({"event": "GW191031", "detectors": ["V1"]}, "has no V1 strain"),
        ({"event": "GW191031", "sample_rate_hz": 4096}, "has no strain at 4096 Hz"),
        ({"span": (GPS, GPS - 1)}, "no range"),
        ({}, "either"),
    ],
)
def test_what_cannot_be_fetched_is_refused(server, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fetch(**options, folder=tmp_path, host=server.host)
