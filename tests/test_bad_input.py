"""Whatever a file holds, a reader gives a result or one line, and runs none of it."""

import gzip
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kilohertz import InputError, inspect, load_model, load_recipe, radius, verify
from kilohertz.config.documents import flatten, override, to_yaml
from kilohertz.config.site import load_site
from kilohertz.detector.curves import load_curve
from kilohertz.detector.segment_lists import read_segments
from kilohertz.detector.strain_files import Stated, open_strain
from kilohertz.detector.text_tables import read_numbers
from kilohertz.detector.time_lists import read_times
from kilohertz.workflows.models import SHIPPED
from support import BIN, GPS, ROOT, coloured_noise, write_gwosc

fuzz = settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
ODD_VALUES = st.sampled_from(
    [None, True, 0, -1, 1.5, 1e300, 10**30, "", "x", "../x", [], [0], [[]], {}, {"a": 1}, ["x", None]]
)
PIECES = [
    "1",
    "0",
    "2e-23",
    "-",
    ".",
    ",",
    ";",
    " ",
    "\t",
    "\n",
    "\r",
    "#",
    "nan",
    "e",
    '"',
    "Hz",
    "1e999",
    "\0",
]
DATASET = next(ROOT.glob("tests/formats/version-1/*/_manifest.json")).parent


def answers_or_refuses(read):
    """Any other exception fails the test."""
    try:
        return read()
    except InputError as error:
        assert len(str(error)) < 600 and "Traceback" not in str(error)


@fuzz
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_as_a_table(tmp_path, text):
    (path := tmp_path / "table.txt").write_text(text)
    table = answers_or_refuses(lambda: read_numbers(path))
    assert table is None or (table.ndim == 2 and table.size and np.isfinite(table).all())
    for read in (read_times, read_segments, lambda path: open_strain(path, Stated("H1", GPS, 4096))):
        answers_or_refuses(lambda: read(path))  # noqa: B023
    answers_or_refuses(lambda: load_curve(str(path), (1, 2)))


@fuzz
@given(
    st.lists(st.sampled_from([*PIECES, ":", "[", "]", "{", "&a", "*a", "!!", "? ", "<<", "cpus", "extends"]))
)
def test_any_text_as_yaml(tmp_path, pieces):
    (path := tmp_path / "settings.yaml").write_text("".join(pieces))
    for read in (load_site, load_recipe, inspect):
        answers_or_refuses(lambda: read(path))  # noqa: B023


@pytest.mark.parametrize("name", ["postmerger/paper", "supernova/full"])
def test_any_value_in_a_recipe(name, tmp_path):
    document = load_recipe(name).model_dump(mode="json")

    @settings(fuzz, max_examples=60)
    @given(st.sampled_from(sorted(flatten(document))), ODD_VALUES)
    def check(key, value):
        (path := tmp_path / "recipe.yaml").write_text(to_yaml(override(document, {key: value})))
        answers_or_refuses(lambda: load_recipe(path))

    check()


@pytest.mark.parametrize(
    ("source", "record"), [(SHIPPED / "postmerger", "bundle.json"), (DATASET, "_manifest.json")]
)
def test_any_value_in_a_bundles_or_datasets_record(source, record, tmp_path):
    folder = shutil.copytree(source, tmp_path / "copy")
    document = json.loads((folder / record).read_text())
    keys = [*document, *(key for key in flatten(document) if key.count(".") < 2 or "window" in key)]

    @fuzz
    @given(st.sampled_from(keys), ODD_VALUES)
    def check(key, value):
        (folder / record).write_text(json.dumps(override(document, {key: value})))
        answers_or_refuses(lambda: inspect(folder))
        answers_or_refuses(lambda: verify(folder))

    check()


@fuzz
@given(
    st.sampled_from(["detected", "f_peak_hz", "f_peak_low_hz", "f_peak_high_hz", "ridge", "gps"]), ODD_VALUES
)
def test_any_value_in_a_saved_prediction(tmp_path, key, value):
    saved = {"gps": 1, "detected": True, "f_peak_hz": 2800, "f_peak_low_hz": 2790, "f_peak_high_hz": 2810}
    (path := tmp_path / "event.json").write_text(json.dumps([saved | {key: value}]))
    answers_or_refuses(lambda: radius([path], 1.19))


@pytest.mark.parametrize("suffix", [".hdf5", ".gwf"])
def test_strain_cut_short_or_with_zeroed_bytes(suffix, tmp_path):
    strain, rng = coloured_noise(0, 1, 4096), np.random.default_rng(0)
    source = write_gwosc(tmp_path, strain, rate=4096).with_suffix(suffix)
    if suffix == ".gwf":
        TimeSeries(strain, t0=GPS, sample_rate=4096, channel="H1:STRAIN").write(source)
    whole, refused = source.read_bytes(), 0
    for index, at in enumerate(
        [*rng.integers(len(whole), size=30), *range(len(whole) - 1500, len(whole), 150)]
    ):
        (path := tmp_path / f"H1-{index}{suffix}").write_bytes(whole[:at])
        with pytest.raises(InputError):
            open_strain(path)
        path.write_bytes((whole[:at] + bytes(64) + whole[at + 64 :])[: len(whole)])
        refused += answers_or_refuses(lambda: open_strain(path)[0].read(slice(None))) is None
    assert refused >= (35 if suffix == ".gwf" else 1)  # HDF5 has no checksum


def test_weights_of_another_network_are_refused(tmp_path):
    folder = shutil.copytree(SHIPPED / "postmerger", tmp_path / "model")
    record = json.loads((folder / "bundle.json").read_text())
    (folder / "bundle.json").write_text(json.dumps(override(record, {"recipe.model.channels": 8})))
    with pytest.raises(InputError, match="do not fit the network"):
        load_model(folder).predict(write_gwosc(tmp_path, coloured_noise(0, 16)), GPS + 8)


@pytest.mark.parametrize("module", ["planted", "this"])
def test_a_bundle_cannot_name_code_that_came_with_it_nor_a_program(module, tmp_path):
    folder = shutil.copytree(SHIPPED / "postmerger", tmp_path / "model")
    (folder / "planted.py").write_text("print('it ran')")
    record = json.loads((folder / "bundle.json").read_text())
    (folder / "bundle.json").write_text(json.dumps(override(record, {"recipe.task": f"{module}:Task"})))
    code = "import kilohertz; kilohertz.load_model('.')"  # here Python itself looks in the bundle's folder
    loaded = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, text=True)
    assert "is not installed" in loaded.stderr and loaded.stdout == ""


def test_yaml_cannot_build_python_objects(tmp_path):
    (tmp_path / "recipe.yaml").write_text(f"task: !!python/object/apply:os.mkdir [{tmp_path}/made]")
    with pytest.raises(InputError, match="line 1"):
        load_recipe(tmp_path / "recipe.yaml")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("name", "content", "command"),
    [
        ("times.txt", lambda: b"1\n" * 30_000_000, "predict postmerger none.hdf5 --times"),
        ("row.txt", lambda: b"1 " * 30_000_000, "inspect"),
        ("bomb.txt.gz", lambda: gzip.compress(bytes(10**8), 1) * 100, "inspect"),
        ("deep.yaml", lambda: b"a: " + b"[" * 2000, "train"),
    ],
)
def test_input_past_a_limit_is_refused_in_one_line_under_a_memory_cap(name, content, command, tmp_path):
    (tmp_path / name).write_bytes(content())
    capped = f"ulimit -d 1500000; OPENBLAS_NUM_THREADS=1 exec {BIN}/kilohertz {command} {name}"
    refused = subprocess.run(["sh", "-c", capped], cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (refused.returncode, len(refused.stderr.splitlines())) == (2, 1), refused.stderr
    assert any(word in refused.stderr for word in ("limit", "line of over", "not YAML"))


def test_without_tensorflow_only_resnet50_is_refused_and_the_remedy_is_named(tmp_path):
    hidden = "import sys; sys.modules['tensorflow'] = sys.modules['keras'] = None; import kilohertz.__main__"

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", hidden, *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    refused = run("train", "supernova/paper")
    assert refused.returncode == 2 and "pip install" in refused.stderr
    assert run(
        "predict", "supernova", write_gwosc(tmp_path, coloured_noise(0, 16)), "--gps", str(GPS + 8)
    ).stdout
