"""A connection to Ray: the cluster that submitted this job, or a private one on loopback."""

import logging
import os
import secrets
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Self

from kilohertz.config.site import Site
from kilohertz.errors import InputError

log = logging.getLogger(__name__)

LOOPBACK_ONLY = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # despite its name, this binds to 127.0.0.1 on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",  # or Ray reports that reporting is off
}
DRIVER = {
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints even when told to be silent
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # fits keep their own checkpoints, so Ctrl-C can stop at once
}
# glibc otherwise returns every large array to the kernel, and the page faults slow workers by a fifth.
WORKERS = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**29)}
OBJECT_STORE_BYTES = 2**28  # rows travel through Parquet, so little passes through the store


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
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


class Session(ExitStack):
    """Ray starts when work first needs it, and stops when the `with` block ends."""

    def __init__(self, site: Site) -> None:
        super().__init__()
        self.site = site
        self.cpus, self.gpus = 0, 0.0

    def start(self) -> Self:
        if self.cpus:
            return self
        address = os.environ.get("RAY_ADDRESS", "local")
        self.enter_context(_environment(DRIVER | (LOOPBACK_ONLY if address == "local" else {})))
        imported_before = "ray" in sys.modules
        import ray  # only now, because it reads LOOPBACK_ONLY as it is imported

        if not ray.is_initialized():
            self.callback(ray.shutdown)
            on_terminate = signal.getsignal(signal.SIGTERM)
            if address == "local":
                self._start_local(imported_before)
            else:
                ray.init(address, logging_level=logging.ERROR, runtime_env={"env_vars": WORKERS})
            if callable(on_terminate) and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler aborts the process
        resources = ray.cluster_resources()
        available = int(resources.get("CPU", 0))
        if (wanted := max(self.site.cpus or 1, self.site.cpus_per_fit or 0)) > available:
            raise InputError(f"{wanted:g} CPUs were asked for, and the cluster has {available}")
        self.cpus, self.gpus = self.site.cpus or available, resources.get("GPU", 0.0)
        return self

    def _start_local(self, imported_before: bool) -> None:
        import ray
        from ray._private.ray_constants import ENABLE_RAY_CLUSTER

        if imported_before and ENABLE_RAY_CLUSTER:
            raise InputError(
                "ray was imported before kilohertz could keep it on loopback: import it later, "
                "call ray.init() yourself, or set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0"
            )
        if (self.site.cpus or 0) > (cores := os.cpu_count() or 1):
            raise InputError(f"{self.site.cpus} CPUs were asked for, and this machine has {cores}")
        log.info("Starting Ray on this machine")
        # Ray probes cloud metadata addresses unless this file is in HOME.
        home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="kilohertz-home-")))
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        self.callback(ray.shutdown)  # before its HOME goes
        user_packages = os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local"))
        self.enter_context(_environment({"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN") or _token()}))
        with _environment(WORKERS | {"HOME": str(home), "PYTHONUSERBASE": user_packages}):
            ray.init(
                "local",
                num_cpus=self.site.cpus,
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.ERROR,
                log_to_driver=False,
            )
