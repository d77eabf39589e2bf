"""A private Ray that stays on this machine."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from kilohertz.errors import InputError

log = logging.getLogger(__name__)

BOOTSTRAP = "ray_bootstrap_config.yaml"
LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this binds to 127.0.0.1 on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # or Ray reports that reporting is off
}
OBJECT_STORE_BYTES = 2**28  # rows travel through Parquet, so little passes through the store


@contextmanager
def environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@cache
def _token() -> str:
    """One for the whole process, because Ray remembers the first that it reads."""
    return secrets.token_hex(32)


def start_local(stack: ExitStack, cpus: int | None, worker_environment: dict[str, str]) -> None:
    """It stops when `stack` closes."""
    if (cpus or 0) > (cores := os.cpu_count() or 1):
        raise InputError(f"{cpus} CPUs were asked for, and this machine has {cores}")
    imported_before = "ray" in sys.modules
    token = os.environ.get("RAY_AUTH_TOKEN") or _token()
    stack.enter_context(environment(LOOPBACK_ONLY | {"RAY_AUTH_TOKEN": token}))
    import ray  # only now, because it reads LOOPBACK_ONLY as it is imported
    from ray._private.ray_constants import ENABLE_RAY_CLUSTER

    if imported_before and ENABLE_RAY_CLUSTER:
        raise InputError(
            "ray was imported before kilohertz could keep it on loopback: import it later, "
            "call ray.init() yourself, or set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"
        )
    log.info("Starting Ray on this machine")
    # Ray probes cloud metadata addresses unless this file is in HOME.
    home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kilohertz-home-")))
    (home / BOOTSTRAP).write_text("{}")
    (home / ".aws").symlink_to(Path.home() / ".aws")
    stack.callback(ray.shutdown)  # before its HOME goes
    users_own = {
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "XDG_CACHE_HOME": str(user_cache_path()),
    }
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    collectives = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
    with environment(worker_environment | users_own | collectives | {"HOME": str(home)}):
        ray.init(
            "local",
            num_cpus=cpus,
            include_dashboard=False,
            object_store_memory=OBJECT_STORE_BYTES,
            logging_level=logging.ERROR,
            log_to_driver=False,
        )
