import json
import shutil

import pytest

from kilohertz import verify
from kilohertz.datasets.manifest import MANIFEST
from support import GPS, coloured_noise, plan_of, run_command, store, write_gwosc


@pytest.fixture
def dataset(tmp_path):
    files = [str(write_gwosc(tmp_path, coloured_noise(seed, 16), GPS + 100 * seed)) for seed in range(3)]
    real = {"noise.source": "real", "noise.files": files, "dataset.train_rows": 80}
    return store(plan_of("postmerger/quick", real), tmp_path / "dataset")


def test_a_whole_dataset_passes_and_a_changed_one_fails(dataset):
    assert (verify(dataset.folder).problems, verify(dataset.folder).rows["train"]) == ([], 80)
    dataset.paths("test")[0].write_bytes(b"")
    failed = run_command("verify", dataset.folder)
    assert failed.returncode == 2 and "is missing or changed" in failed.stderr


def test_rows_in_any_other_folder_are_found(dataset):
    shutil.copytree(dataset.folder / "test", dataset.folder / "extra")
    assert verify(dataset.folder).problems == [
        f"extra/{dataset.paths('test')[0].name} is not in the manifest"
    ]


def test_training_rows_among_the_test_rows_are_found(dataset):
    manifest = json.loads((dataset.folder / MANIFEST).read_text())
    leaked = manifest["shards"][0] | {"name": "test/leaked.parquet", "split": "test"}
    shutil.copy(dataset.paths("train")[0], dataset.folder / leaked["name"])
    assert verify(dataset.folder).problems == ["test/leaked.parquet is not in the manifest"]
    (dataset.folder / MANIFEST).write_text(json.dumps(manifest | {"shards": [*manifest["shards"], leaked]}))
    assert verify(dataset.folder).problems == [
        "test should hold 92 different rows, and does not",
        "train and test share waveforms",
        "train and test share real noise",
    ]
