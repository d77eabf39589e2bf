"""Test hosts: each has its own address, processes and disk, and runs one Ray node.

They need a network namespace to live in, which `make test-cluster` gives them.
"""

import json
import os
import secrets
import site
import socket
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from support import BIN, ROOT, kill_group, wait_until

GATEWAY = "10.77.0.1"
DISK = "/mnt"  # on each host, a folder that no other sees
PYTHON = f"{DISK}/venv/bin/python"
RAY = [PYTHON, "-m", "ray.scripts.scripts"]
BOOT = f"""
mount --bind "$1" {DISK} && mount -t tmpfs tmpfs /dev/shm && mount --bind {DISK}/hosts /etc/hosts
hostname "$2" && touch {DISK}/booted && exec sleep infinity
"""


def run(command):
    subprocess.run(command.split(), check=True)


def make_network():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("this needs a network namespace of its own: use make test-cluster")
    run("ip link add lan type bridge")
    run(f"ip address add {GATEWAY}/24 dev lan")
    run("ip link set lan up")


class Host:
    """Its Python has every dependency, and not kilohertz."""

    def __init__(self, folder, number, environment):
        self.name, self.address, self.disk = f"host{number}", f"10.77.0.{number}", folder / f"host{number}"
        venv.create(self.disk / "venv", symlinks=True)
        (packages,) = self.disk.glob("venv/lib/*/site-packages")
        (packages / "dependencies.pth").write_text(site.getsitepackages()[0])
        (self.disk / "venv/bin/ray").write_text(f'#!/bin/sh\nexec {" ".join(RAY)} "$@"\n')
        (self.disk / "venv/bin/ray").chmod(0o755)
        (self.disk / "hosts").write_text(
            "127.0.0.1 localhost\n" + "".join(f"10.77.0.{each} host{each}\n" for each in range(2, 60))
        )
        (self.disk / "ray_bootstrap_config.yaml").write_text("{}")
        self.environment = environment | {
            "PATH": f"{DISK}/venv/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": DISK,
            "TMPDIR": DISK,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "disabled",
            "RAY_AUTH_MODE": "token",
        }
        isolate = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._process = subprocess.Popen(
            [*isolate, "sh", "-c", BOOT, "sh", self.disk, self.name], start_new_session=True
        )
        wait_until((self.disk / "booted").exists, self._process)
        self._first = Path(f"/proc/{self._process.pid}/task/{self._process.pid}/children").read_text().strip()
        run(f"ip link add {self.name} type veth peer name eth0 netns {self._first}")
        run(f"ip link set {self.name} master lan up")
        connect = f"ip link set lo up && ip address add {self.address}/24 dev eth0 && ip link set eth0 up"
        self.run("sh", "-c", f"{connect} && ip route add default via {GATEWAY}")

    def run(self, *command):
        enter = ["nsenter", "--target", self._first, "--net", "--mount", "--uts", "--pid", f"--wdns={DISK}"]
        with (self.disk / "log").open("a") as log:
            subprocess.run([*enter, *command], env=self.environment, stdout=log, stderr=log, check=True)

    def start_ray(self, *options):
        self.run(
            *RAY, "start", "--node-ip-address", self.address, "--object-store-memory=200000000", *options
        )

    def kill(self):
        kill_group(self._process)


class Cluster:
    """A head without cores, and workers of one core each."""

    numbers = iter(range(2, 60))

    def __init__(self, folder, environment, launcher_config=None):
        self._folder = folder
        self._environment = environment | {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        self.head, self.workers = Host(folder, next(self.numbers), self._environment), []
        options = ["--head", "--num-cpus=0", "--dashboard-host", self.head.address]
        if launcher_config:
            (self.head.disk / "ray_bootstrap_config.yaml").write_text(json.dumps(launcher_config))
            options.append(f"--autoscaling-config={DISK}/ray_bootstrap_config.yaml")
        self.head.start_ray(*options)

    def add_worker(self):
        self.workers.append(worker := Host(self._folder, next(self.numbers), self._environment))
        worker.start_ray("--address", f"{self.head.address}:6379", "--num-cpus=1")
        return worker

    def kill_worker(self, worker):
        self.workers.remove(worker)
        worker.kill()

    def submit(self, script, *arguments, folder=ROOT):
        """The running `ray job submit`, for `finish`."""
        log = self._folder / f"job-{secrets.token_hex(4)}.log"
        submit = [BIN / "ray", "job", "submit", "--address", f"http://{self.head.address}:8265"]
        words = [*submit, "--working-dir", ".", "--", *script.split(), *map(str, arguments)]
        environment = self._environment | {"PATH": os.environ["PATH"], "HOME": str(self._folder)}
        with log.open("w") as file:
            job = subprocess.Popen(
                words, cwd=folder, env=environment | {"RAY_AUTH_MODE": "token"}, stdout=file, stderr=file
            )
        job.log = log
        return job

    def close(self):
        for host in [*self.workers, self.head]:
            host.kill()


def finish(job, status=0):
    """What the job printed."""
    assert job.wait(900) == status, job.log.read_text()
    print(job.log.read_text(), file=sys.stderr)
    return job.log.read_text()


def result_of(job):
    printed = finish(job)
    return json.JSONDecoder().raw_decode(printed, printed.index("\n{\n") + 1)[0]
