"""Local mode stays on the machine, and the job scripts run under a real Ray head.

Each runs in a network namespace of its own, so that not even a failure can reach anything outside.
"""

import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from support import BIN, ROOT, TINY, kill_group, set_options, wait_until

NAMESPACE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


@pytest.fixture(autouse=True)
def require_namespaces():
    if (
        not (shutil.which("unshare") and shutil.which("strace"))
        or subprocess.run([*NAMESPACE, "true"]).returncode
    ):
        pytest.skip("this needs Linux network namespaces, ip and strace")


def addresses_used(command, folder):
    """Every address that the command or its descendants bind, connect or send to."""
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-e",
        "trace=bind,connect,sendto,sendmsg,sendmmsg",
        "-o",
        folder / "trace",
    ]
    (folder / "home").mkdir()
    # MLflow goes quiet by itself under CI and pytest, which would hide a missing setting.
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder / "home")}
    subprocess.run(
        [*NAMESPACE, *trace, *command],
        check=True,
        capture_output=True,
        cwd=folder,
        env=environment,
        timeout=600,
    )
    found = re.findall(
        r'(?:inet_addr\(|inet_pton\(AF_INET6, )"(?:::ffff:)?([^"]+)".{0,40}', (folder / "trace").read_text()
    )
    assert "htons(53)" not in (folder / "trace").read_text(), "a name was looked up"
    return {ipaddress.ip_address(address) for address in found}


def test_the_trace_sees_a_listener_on_all_interfaces(tmp_path):
    command = [sys.executable, "-c", "import socket; socket.create_server(('', 0))"]
    assert addresses_used(command, tmp_path) == {ipaddress.ip_address("0.0.0.0")}


def test_local_mode_uses_loopback_only_and_leaves_home_alone(tmp_path):
    recipe = TINY | {"noise.curves": ["O4"]}
    used = addresses_used([sys.executable, ROOT / "jobs/train_ensemble.py", *set_options(recipe)], tmp_path)
    assert used and all(address.is_loopback for address in used), used
    assert list(tmp_path.glob("kilohertz-output/runs/*/model/bundle.json"))
    assert not list((tmp_path / "home").glob("*ray*"))


@pytest.mark.slow
def test_a_local_team_listens_on_loopback_only(tmp_path):
    (tmp_path / "site.yaml").write_text("workers_per_fit: 2")
    command = [BIN / "kilohertz", "train", "--site", "site.yaml", *set_options(TINY)]
    assert all(address.is_loopback for address in addresses_used(command, tmp_path))
    assert list(tmp_path.glob("kilohertz-output/runs/*/model/bundle.json"))


SUBMIT = """
ray="$1"; shift
"$ray" get-auth-token --generate >/dev/null
"$ray" start --head --block --disable-usage-stats >head.log 2>&1 &
for attempt in $(seq 120); do grep -q "Ray runtime started" head.log && break; sleep 0.5; done
"$ray" job submit jobs/train_ensemble.py -- "$@"; echo "$?" >good
"$ray" job submit --working-dir "$ROOT" -- "${ray%ray}python" jobs/generate_dataset.py --output "out dir" "$@"
"$ray" job submit jobs/generate_dataset.py no/such; echo "$?" >bad
exec sleep 600
"""


@pytest.mark.slow
def test_a_submitted_job_succeeds_and_a_failed_one_fails(tmp_path):
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    (tmp_path / ".venv").symlink_to(BIN.parent)
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "ROOT": str(ROOT),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_TMPDIR": (scratch := subprocess.check_output(["mktemp", "-d"], text=True).strip()),
    }
    options = [f"{key}={json.dumps(value)}" for key, value in TINY.items()]
    command = [
        *NAMESPACE,
        "sh",
        "-c",
        SUBMIT,
        "sh",
        BIN / "ray",
        *(word for each in options for word in ("--set", each)),
    ]
    with (tmp_path / "log").open("w") as log:
        head = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=log, stderr=log, start_new_session=True
        )
    try:
        wait_until(lambda: (tmp_path / "bad").exists() and (tmp_path / "bad").read_text(), head, 400)
    finally:
        kill_group(head)
        shutil.rmtree(scratch, ignore_errors=True)
    printed = (tmp_path / "log").read_text()
    assert [(tmp_path / name).read_text().strip() for name in ("good", "bad")] == ["0", "1"], printed
    assert "Starting Ray on this machine" not in printed
    assert list(tmp_path.glob("kilohertz-output/runs/*/report/report.html"))
    assert list(tmp_path.glob("out dir/datasets/*/_manifest.json"))  # in HOME, not in the uploaded copy
