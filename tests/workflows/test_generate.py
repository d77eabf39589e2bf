from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from kilohertz.arrays import concatenate
from kilohertz.datasets.manifest import MANIFEST, StoredDataset
from kilohertz.datasets.shards import read_shard
from support import TINY, kill_when, plan_of, run_command, run_json, set_options, store

RECIPE = TINY | {"dataset.train_rows": 8000}


def content(dataset):
    return concatenate([read_shard(path) for path in dataset.paths("train", "validation", "test")])


def test_killed_truncated_and_resumed_on_other_workers_it_equals_an_undisturbed_dataset(tmp_path):
    (tmp_path / "site.yaml").write_text("shard_rows: 250\n")
    command = [
        "generate",
        "postmerger/quick",
        "--site",
        tmp_path / "site.yaml",
        "--output",
        tmp_path,
        *set_options(RECIPE),
    ]

    def shards():
        return sorted(tmp_path.glob("datasets/*/*/*.parquet"))

    kill_when(lambda: len(shards()) >= 4, *command, "--cpus", 1)
    assert not list(tmp_path.glob(f"datasets/*/{MANIFEST}"))
    truncated, survivor = shards()[:2]
    truncated.write_bytes(truncated.read_bytes()[:1000])
    written_ns = survivor.stat().st_mtime_ns

    result = run_json(*command)
    dataset = StoredDataset.open(Path(result["dataset"]))
    assert result["rows"] == len(pq.read_table(dataset.folder)) == 10_000
    assert survivor.stat().st_mtime_ns == written_ns
    expected = content(store(plan_of("postmerger/quick", RECIPE), tmp_path / "one process", shard_rows=3000))
    for name, values in content(dataset).items():
        np.testing.assert_array_equal(values, expected[name])

    reused = run_command(*command)
    assert "Reusing" in reused.stderr and "Starting Ray" not in reused.stderr

    whole = survivor.read_bytes()
    survivor.write_bytes(whole[:9000] + bytes(100) + whole[9100:])
    assert run_json(*command) == result
    assert survivor.read_bytes() == whole


def test_a_dry_run_estimates_the_size_and_writes_nothing(tmp_path):
    estimate = run_json(
        "generate", "postmerger/quick", "--dry-run", "--output", tmp_path / "out", *set_options(TINY)
    )
    assert not (tmp_path / "out").exists()
    store(plan_of("postmerger/quick", TINY), tmp_path)
    assert (
        0.9 < estimate["size_bytes"] / sum(path.stat().st_size for path in tmp_path.rglob("*.parquet")) < 1.1
    )
    assert estimate["estimated_core_seconds"] > 0


def test_a_dataset_too_large_for_the_disk_is_refused_before_ray_starts(tmp_path):
    refused = run_command(
        "generate", "postmerger/paper", "--output", tmp_path, "--set", "dataset.train_rows=1e9"
    )
    assert refused.returncode == 2
    assert "GB free" in refused.stderr and "Starting Ray" not in refused.stderr


def test_a_workers_error_reaches_the_user_as_one_line(tmp_path):
    folder = tmp_path / "datasets" / f"postmerger-{plan_of('postmerger/quick', TINY).id}"
    folder.mkdir(parents=True)
    (folder / "test").touch()  # a file, where a worker must make a folder
    refused = run_command("generate", "--output", tmp_path, *set_options(TINY))
    assert refused.returncode == 2 and "Traceback" not in refused.stderr
    assert refused.stderr.splitlines()[-1] == f"kilohertz: {folder / 'test'}: File exists"
