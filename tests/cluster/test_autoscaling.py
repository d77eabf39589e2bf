"""Ray's own autoscaler, with the provider that starts its nodes as processes on the head's host."""

import pytest

from hosts import DISK, Cluster, finish
from servers import BUCKET
from support import TINY, set_options

pytestmark = pytest.mark.slow

HEAD_ID = "f" * 51 + "00000"
CONFIG = {
    "cluster_name": "test",
    "max_workers": 3,
    "idle_timeout_minutes": 5,
    "provider": {
        "type": "external",  # the wheel lacks the defaults that its own type needs
        "module": "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
        "head_node_id": HEAD_ID,
    },
    "auth": {},
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "cpu": {"resources": {"CPU": 1}, "node_config": {}, "min_workers": 0, "max_workers": 2},
        "gpu": {"resources": {"CPU": 1, "GPU": 1}, "node_config": {}, "min_workers": 0, "max_workers": 1},
    },
    "file_mounts": {},
    "cluster_synced_files": [],
    **{f"{step}_commands": [] for step in ("initialization", "setup", "head_setup", "worker_setup")},
    **{f"{node}_start_ray_commands": [] for node in ("head", "worker")},
}
FAKE_PROVIDER = {
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "1",  # as under ray up
    "RAY_CLOUD_INSTANCE_ID": HEAD_ID,
    "RAY_OVERRIDE_NODE_ID_FOR_TESTING": HEAD_ID,
}


def test_a_job_waits_for_workers_that_scale_from_zero_and_says_for_what(lan_s3, tmp_path):
    cluster = Cluster(tmp_path, lan_s3 | FAKE_PROVIDER, launcher_config=CONFIG)

    def submit(job, *options):
        # These nodes share the head's disk, so each new one replaces the folder in which the job started.
        from_home = f'script=$PWD/jobs/{job}.py; cd; python "$script" "$@"'
        return finish(cluster.submit("sh", "-c", from_home, "sh", *options))

    try:
        refused = finish(cluster.submit("python jobs/generate_dataset.py"), status=1)
        assert f"{DISK}/kilohertz-output is on this node's own disk" in refused
        output = ["--output", f"s3://{BUCKET}/scaled"]
        generated = submit("generate_dataset", *output, "--set", "dataset.train_rows=200000")
        launches = next(cluster.head.disk.glob("ray/session_2*/logs/monitor.log")).read_text()
        trained = submit("train_ensemble", *output, *set_options(TINY | {"ensemble.seeds": [0, 1]}))
    finally:
        cluster.close()
    assert "Waiting for the autoscaler to start nodes with room for 1 x 1 CPU\n" in generated
    assert launches.count("Launched 1 nodes of type cpu") == 2
    assert "Model:" in trained
