import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kilohertz import InputError, evaluate, inspect, load_model, verify
from kilohertz.config.site import Site
from kilohertz.inference.bundle import save_bundle
from kilohertz.storage import cache, locks, places
from kilohertz.storage.files import atomic, require_writable, write_bytes
from kilohertz.storage.places import Uri, find_files, sizes_under
from kilohertz.tracking.runs import open_run
from kilohertz.tracking.store import refresh
from kilohertz.training.fit import Fit
from kilohertz.training.loop import run_fit
from servers import BUCKET, moto_server
from support import GPS, TINY, all_runs, coloured_noise, mlflow_client, plan_of, store, write_gwosc


@pytest.fixture(scope="module")
def environment():
    with moto_server() as environment:
        yield environment


@pytest.fixture
def folder(environment, request, monkeypatch, tmp_path):
    for name, value in (environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    places._filesystem.cache_clear()
    return Uri(f"s3://{BUCKET}/{request.node.name} folder")


def test_a_write_arrives_whole_or_fails_aloud(folder):
    write_bytes(folder / "kept.gz", b"first")
    with pytest.raises(KeyboardInterrupt), atomic(folder / "kept.gz") as partial:
        partial.write_bytes(b"sec")
        raise KeyboardInterrupt
    assert (folder / "kept.gz").read_bytes() == b"first"
    assert sizes_under(folder) == {folder / "kept.gz": 5}
    with pytest.raises(InputError, match=r"cannot be written.*NO_SUCH_BUCKET"):
        require_writable(Uri("s3://absent/results"))


def test_a_pattern_stays_within_its_folders(folder):
    for name in ("a/1.hdf5", "a/2.hdf5", "a/deeper/3.hdf5", "b/4.hdf5", "b/5.txt"):
        write_bytes(folder / name, b"")
    assert [each.name for each in find_files(folder / "*/*.hdf5", "")] == ["1.hdf5", "2.hdf5", "4.hdf5"]


def test_a_lease_has_one_holder_is_renewed_and_outlasts_no_dead_one(folder, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_S", 3)
    monkeypatch.setattr(locks, "RENEWAL_S", 0.2)
    write_bytes(folder / locks.LOCK / "killed", b"")
    inside, started = threading.Lock(), time.monotonic()

    def work(seconds):
        with locks.exclusive(folder):
            assert inside.acquire(blocking=False) and time.monotonic() - started > 1.5
            time.sleep(seconds)
            inside.release()

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, [4, 0, 0]))
    assert not sizes_under(folder)


def test_the_cache_fetches_once_notices_a_change_and_drops_the_oldest(folder, monkeypatch, tmp_path):
    for name in "abc":
        write_bytes(folder / name, bytes(1000))
    monkeypatch.setattr(cache, "DISK_SHARE", 2500 / shutil.disk_usage(tmp_path).free)
    first, second = cache.local_copy(folder / "a"), cache.local_copy(folder / "b")
    inode = first.stat().st_ino
    time.sleep(0.05)  # a file's clock is coarse
    assert cache.local_copy(folder / "a").stat().st_ino == inode
    cache.local_copy(folder / "c")
    assert (first.exists(), second.exists()) == (True, False)
    write_bytes(folder / "a", b"new")
    assert cache.local_copy(folder / "a").read_bytes() == b"new"


def test_a_dataset_and_a_resumed_fit_equal_those_on_a_disk(folder, tmp_path):
    plan = plan_of("postmerger/quick", TINY, {"training.epochs": 2})
    remote, local = (
        Fit(plan.recipe, plan.recipe.training, 0, store(plan, place / "dataset"), place / "fit")
        for place in (folder, tmp_path)
    )
    assert remote.dataset.shards == local.dataset.shards
    assert inspect(remote.dataset.folder).items == inspect(local.dataset.folder).items
    interrupted = run_fit(remote)
    next(interrupted)
    interrupted.close()
    assert [len(list(run_fit(fit))) for fit in (remote, local)] == [1, 2]
    assert remote.weights_path.read_bytes() == local.weights_path.read_bytes()
    write_bytes(remote.dataset.paths("test")[0], b"cut short")
    assert remote.dataset.damaged(by_checksum=False) == remote.dataset.paths("test")
    assert "missing or changed" in verify(remote.dataset.folder).problems[0]


def test_a_bundle_strain_and_report_live_there(folder, tmp_path):
    shipped, path = load_model("postmerger"), write_gwosc(tmp_path, coloured_noise(0, 16))
    save_bundle(shipped, folder / "model")
    (folder / path.name).upload(path)
    assert load_model(folder / "model").predict(folder / path.name, GPS + 8) == shipped.predict(path, GPS + 8)
    small = {"evaluation": {"rows": 64, "study_rows": 16}}
    result = evaluate(folder / "model", small, noise=[folder / "*.hdf5"], output=folder)
    assert b"<html" in result.report.read_bytes()
    assert mlflow_client(result.tracking_uri).list_artifacts(result.run_id, "report/plots")


def test_two_machines_runs_both_outlive_those_machines(folder, monkeypatch, tmp_path):
    site = Site(output=folder)

    def move_to(machine):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / machine))

    with open_run(site, "task", "early", {}) as early:
        move_to("second")
        with open_run(site, "task", "late", {}) as late:
            late.log_metrics({"score": 2})
        move_to("cache")
        early.log_metrics({"score": 1})
    move_to("laptop")
    refresh(site)
    found = {
        run.info.run_id: (run.info.status, run.data.metrics) for run in all_runs(site.mlflow_uri, "task")
    }
    assert found == {early.id: ("FINISHED", {"score": 1}), late.id: ("FINISHED", {"score": 2})}
