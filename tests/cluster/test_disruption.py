"""A killed driver, a full disk, a rival run and an absent tracking server."""

import json
import subprocess
import time

import numpy as np
import pytest

from kilohertz import verify
from kilohertz.datasets.manifest import StoredDataset
from servers import free_port, mlflow_server
from support import (
    BIN,
    TINY,
    all_runs,
    kill_group,
    mlflow_client,
    plan_of,
    run_json,
    set_options,
    start_command,
    store,
    wait_until,
)

pytestmark = pytest.mark.slow

RECIPE = TINY | {
    "dataset.train_rows": 6000,
    "training.epochs": 3,
    "training.patience": None,
    "ensemble.seeds": [0, 1, 2, 3],
}


@pytest.fixture
def command(tmp_path):
    (tmp_path / "site.yaml").write_text("shard_rows: 500\ncpus_per_fit: 1\n")
    return ["train", "--site", tmp_path / "site.yaml", "--output", tmp_path / "out", *set_options(RECIPE)]


def histories(output):
    return {path: json.loads(path.read_text()) for path in output.glob("runs/*/seed-*/history.json")}


def assert_sound(output, uri, tmp_path):
    (folder,) = output.glob("datasets/*")
    calm = store(plan_of("postmerger/quick", RECIPE), tmp_path / "calm")
    assert (StoredDataset.open(folder).shards, verify(folder).problems) == (calm.shards, [])
    runs, client = all_runs(uri, "postmerger"), mlflow_client(uri)
    (parent,) = (run.info.run_id for run in runs if "mlflow.parentRunId" not in run.data.tags)
    children = [run.info.run_id for run in runs if run.data.tags.get("mlflow.parentRunId") == parent]
    assert [run.info.status for run in runs] == ["FINISHED"] * 5
    steps = [[each.step for each in client.get_metric_history(child, "train_loss")] for child in children]
    assert steps == [[1, 2, 3]] * 4
    assert {each.path for each in client.list_artifacts(parent)} == {"model", "report"}


def test_a_driver_killed_at_ten_seeded_moments_loses_and_repeats_nothing(command, tmp_path):
    output, rng, kept = tmp_path / "out", np.random.default_rng(0), {}

    def progress():
        files = [
            *output.glob("mlflow.db"),
            *output.glob("datasets/*/*/*.parquet"),
            *output.glob("runs/*/model"),
        ]
        return len(files) + sum(len(each["epochs"]) for each in histories(output).values())

    # The database, 17 shards, 12 epochs and the bundle: a kill at each end, and eight in between.
    for moment in [1, *sorted(rng.choice(range(2, 31), 8, replace=False)), 31]:
        process = start_command(*command)
        try:
            wait_until(lambda: progress() >= moment, process)  # noqa: B023
            time.sleep(rng.uniform(0, 0.3))
            process.kill()  # the driver alone: Ray's processes must follow it by themselves
            time.sleep(rng.uniform(0, 1))
        finally:
            kill_group(process)
        for path, history in histories(output).items():
            assert history["epochs"][: len(kept.get(path, []))] == kept.get(path, [])  # timings too
            kept[path] = history["epochs"]
    result = run_json(*command)
    assert {path: history["epochs"] for path, history in histories(output).items()} == kept
    assert_sound(output, result["tracking_uri"], tmp_path)


def test_two_runs_at_once_on_one_output_give_one_result(command, tmp_path):
    words = [BIN / "kilohertz", *map(str, command), "--json"]
    both = [subprocess.Popen(words, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(each.communicate(timeout=600)[0]) for each in both)
    assert first == second
    assert_sound(tmp_path / "out", first["tracking_uri"], tmp_path)


FILL_THEN_FREE = """
out="$1"; shift
mkdir "$out" && mount -t tmpfs -o size=40m tmpfs "$out"
(until ls "$out"/datasets/*/train/*; do sleep 0.05; done; cat /dev/zero >"$out/filler") >/dev/null 2>&1 &
"$@" 2>full.log; echo $? >status
rm "$out/filler" && "$@" && cp -a "$out" kept && umount "$out" && cp -a kept/. "$out"
"""


def test_a_full_disk_is_one_clear_line_and_the_run_resumes(command, tmp_path):
    script = ["sh", "-c", FILL_THEN_FREE, "sh", tmp_path / "out", BIN / "kilohertz", *map(str, command)]
    subprocess.run(["unshare", "--map-root-user", "--mount", *script], cwd=tmp_path, check=True)
    printed = (tmp_path / "full.log").read_text()
    assert (tmp_path / "status").read_text() == "1\n" and "Traceback" not in printed, printed
    assert printed.splitlines()[-1].endswith("is full: make room, and the same command resumes")
    assert_sound(tmp_path / "out", f"sqlite:///{tmp_path}/out/mlflow.db", tmp_path)


def test_training_goes_on_while_the_tracking_server_is_away_for_a_minute(command, tmp_path):
    port, output = free_port(), tmp_path / "out"
    with mlflow_server(tmp_path, port) as uri:
        with (tmp_path / "site.yaml").open("a") as site:
            site.write(f"tracking_uri: {uri}\n")
        process = start_command(*command)
        wait_until(lambda: histories(output), process)
    try:
        back = time.monotonic() + 60
        wait_until(lambda: list(output.glob("runs/*/model/bundle.json")) and time.monotonic() > back, process)
        with mlflow_server(tmp_path, port):
            assert process.wait(120) == 0
            assert_sound(output, uri, tmp_path)
    finally:
        kill_group(process)
    assert not (output / "mlflow.db").exists()
