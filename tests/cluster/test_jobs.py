"""A head and two workers that share nothing but S3, and on which kilohertz is not installed."""

import json
import shutil
import subprocess
import time

import numpy as np
import pytest
from safetensors.numpy import load

from hosts import DISK, PYTHON, finish, result_of
from kilohertz import load_model, verify
from kilohertz.config.site import Site
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.storage.places import Uri, sizes_under
from kilohertz.storage.records import read_json
from kilohertz.tracking.store import refresh
from servers import BUCKET
from support import ROOT, TINY, all_runs, coloured_noise, plan_of, set_options, store, wait_until, write_gwosc

pytestmark = pytest.mark.slow


@pytest.fixture
def output(request):
    return Uri(f"s3://{BUCKET}/{request.node.originalname}")


@pytest.fixture
def submit(cluster, tmp_path):
    """From a copy of the checkout, into which a test can put files."""
    for name in ("jobs", "platform", "conf", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name, symlinks=True)

    def submit(job, recipe, overrides, **site):
        (tmp_path / "site.yaml").write_text(json.dumps(site))
        options = ["--site", "site.yaml", "--json", *set_options(overrides)]
        script = f"env PYTHONPATH=examples python jobs/{job}.py"
        return cluster.submit(script, recipe, *options, folder=tmp_path)

    return submit


def named(folder, ending):
    return sorted(place for place in sizes_under(folder) if place.endswith(ending))


def recorded_runs(output, experiment="postmerger"):
    refresh(site := Site(output=output))
    return all_runs(site.mlflow_uri, experiment)


def test_the_hosts_have_no_kilohertz_and_no_common_disk(cluster):
    cluster.head.run("touch", f"{DISK}/only-here")
    for command in ([PYTHON, "-c", "import kilohertz"], ["ls", f"{DISK}/only-here"]):
        with pytest.raises(subprocess.CalledProcessError):
            cluster.workers[0].run(*command)


def test_all_four_jobs_run_on_the_submitters_real_noise(cluster, submit, output, tmp_path):
    for seed in range(3):
        write_gwosc(tmp_path, coloured_noise(seed), start=1256783872 + 100 * seed)
    recipe = TINY | {
        "noise.source": "real",
        "noise.files": ["H1-*.hdf5"],
        "ensemble.seeds": [0, 1],
        "search.folds": 2,
        "search.stages": [{"learning_rate": [0.001, 0.01]}],
    }
    generated = result_of(submit("generate_dataset", "postmerger/quick", recipe, output=output))
    assert (generated["rows"], verify(generated["dataset"]).problems) == (750, [])
    tuned = result_of(submit("tune", "postmerger/quick", recipe, output=output))
    trained = result_of(submit("train_ensemble", tuned["recipe"], {}, output=output))
    assert (tuned["fits"], trained["dataset"]) == (4, generated["dataset"])
    noise = {"noise.files": [output / "inputs/*/*.hdf5"], "evaluation.rows": 50}
    assert Uri(result_of(submit("evaluate", trained["model"], noise, output=output))["report"]).is_file()

    assert all(list(worker.disk.glob(".cache/kilohertz/objects/*/*.parquet")) for worker in cluster.workers)
    runs = recorded_runs(output)
    assert (len(runs), {run.info.status for run in runs}) == (6 + 3 + 1, {"FINISHED"})
    assert len(load_model(trained["model_uri"], output=output).ensemble.members) == 2


def test_a_third_task_runs_as_a_job(submit, output):
    trained = result_of(submit("train_ensemble", "examples/ringdown/recipe.yaml", TINY, output=output))
    assert read_json(Uri(trained["model"]) / "bundle.json")["recipe"]["task"] == "ringdown:Ringdown"


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({"output": "results"}, f"cannot see {DISK}/results"),
        ({"output": "s3://no-such-bucket/x"}, "cannot be written"),
        ({"cpus": 3}, "3 CPUs were asked for, and the cluster has 2"),
        ({"cpus_per_fit": 2}, "1 worker of 2 CPU, and the cluster has room for 0"),
        ({"gpus_per_fit": 1}, "1 GPU, and the cluster has room for 0"),
    ],
)
def test_what_cannot_work_fails_before_any_work(submit, output, site, message):
    started = time.monotonic()
    printed = finish(submit("train_ensemble", "postmerger/full", {}, **{"output": output} | site), status=1)
    assert message in printed and "Generating" not in printed and "Traceback" not in printed
    assert time.monotonic() - started < 60


def one_and_two_workers(submit, output, name, recipe):
    """Each run's history and weights."""
    for workers in (1, 2):
        job = submit("train_ensemble", name, recipe, output=output / str(workers), workers_per_fit=workers)
        member = Uri(result_of(job)["model"]).parent / "seed-0"
        yield read_json(member / "history.json")["epochs"], load((member / "best.safetensors").read_bytes())


def test_two_torch_workers_match_one(submit, output):
    recipe = TINY | {"training.epochs": 2, "training.batch_size": 33, "training.optimizer": "sgd"}
    (alone, weights), (shared, team_weights) = one_and_two_workers(submit, output, "postmerger/quick", recipe)
    for name in ("train_loss", "validation_loss", "validation_accuracy"):
        assert [each[name] for each in shared] == pytest.approx([each[name] for each in alone], rel=1e-4)
    for name, values in weights.items():
        np.testing.assert_allclose(team_weights[name], values, atol=1e-5)


def test_two_keras_workers_match_one(submit, output):
    """One step, since an untrained ResNet50 multiplies rounding errors by thousands at each."""
    recipe = TINY | {
        "dataset.train_rows": 32,
        "dataset.waveforms": 30,
        "ensemble.background_windows": 100,
        "training": {"epochs": 1, "batch_size": 32, "optimizer": "sgd", "momentum": 0, "clip_norm": 1},
        "training.learning_rate": 1,
    }
    (alone, weights), (shared, team_weights) = one_and_two_workers(submit, output, "supernova/paper", recipe)
    assert shared[0]["train_loss"] == pytest.approx(alone[0]["train_loss"], rel=1e-3)
    moved = weights[last_bias := str(len(weights) - 1)]  # from zero
    np.testing.assert_allclose(team_weights[last_bias], moved, atol=0.05 * np.abs(moved).max())
    gap = np.sqrt(sum(np.sum((team_weights[name] - values) ** 2) for name, values in weights.items()))
    assert gap < 0.3  # the clipped step has a length of 1


@pytest.mark.parametrize("strategy", ["staged", "adaptive"])
def test_a_search_spreads_each_of_its_fits(submit, output, strategy):
    search = {"strategy": strategy, "folds": 2, "adaptive_trials": 2, "stages": [{"learning_rate": [1e-3]}]}
    job = submit("tune", "postmerger/quick", TINY | {"search": search}, output=output, workers_per_fit=2)
    assert result_of(job)["fits"] == 2


def test_a_worker_lost_in_generation_and_another_in_training_change_nothing(
    cluster, submit, output, tmp_path
):
    recipe = TINY | {"dataset.train_rows": 12_000, "training.epochs": 4, "training.patience": None}
    recipe["ensemble.seeds"] = [0, 1]
    job = submit("train_ensemble", "postmerger/quick", recipe, output=output, shard_rows=250)

    wait_until(lambda: len(named(output, ".parquet")) >= 12, job)
    cluster.kill_worker(cluster.workers[0])
    assert not named(output, "_manifest.json")
    cluster.add_worker()

    def epochs():
        return [len(read_json(place)["epochs"]) for place in named(output, "history.json")]

    wait_until(lambda: len(epochs()) == 2, job, 400)
    cluster.kill_worker(cluster.workers[0])
    assert max(epochs()) < 4

    disturbed = StoredDataset.open(Uri(result_of(job)["dataset"]))
    calm = store(plan_of("postmerger/quick", recipe), tmp_path / "calm", shard_rows=250)
    assert (disturbed.shards, disturbed.damaged(), epochs()) == (calm.shards, [], [4, 4])
    assert [run.info.status for run in recorded_runs(output)] == ["FINISHED"] * 3
