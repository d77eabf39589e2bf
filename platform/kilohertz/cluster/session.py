"""A connection to Ray: the cluster that submitted this job, or a private one on loopback."""

import json
import logging
import os
import signal
import sys
import threading
from contextlib import ExitStack
from typing import Any, Self

from kilohertz.allocator import KEEP_FREED_MEMORY
from kilohertz.cluster.local import environment, start_local
from kilohertz.cluster.resources import Allotment, Need, allot, usable_cpus
from kilohertz.config.site import NodeGroup, Site
from kilohertz.errors import InputError
from kilohertz.storage.files import require_writable
from kilohertz.storage.places import Uri
from kilohertz.task import Recipe

DRIVER = {
    "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
    "RAY_AIR_NEW_OUTPUT": "0",  # the new output prints even when told to be silent
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # fits keep their own checkpoints, so Ctrl-C can stop at once
}


class Session(ExitStack):
    """A private Ray starts when work first needs it, and stops when the `with` block ends."""

    def __init__(self, site: Site, recipe: Recipe) -> None:
        super().__init__()
        self.site, self._recipe = site, recipe
        self._groups: list[NodeGroup] = []
        self._growth: tuple[NodeGroup, ...] = ()
        self._address = os.environ.get("RAY_ADDRESS", "local")
        self._is_users_own = "ray" in sys.modules and sys.modules["ray"].is_initialized()
        self.is_private = self._address == "local" and not self._is_users_own

    @property
    def cpus(self) -> int:
        return usable_cpus(self.start()._groups, self.site)

    @property
    def inputs_folder(self) -> Uri | None:
        """Where local inputs must be copied for the workers to read them."""
        output = self.site.output
        return output / "inputs" if isinstance(output, Uri) and not self.is_private else None

    def require_output(self) -> None:
        """Refuse an output that some worker could not write to, before any work is done."""
        if not self.is_private:
            self.start()
            from kilohertz.cluster.nodes import require_shared

            require_shared(self.site.output, grows=bool(self._growth))
        else:
            require_writable(self.site.output)

    def allot(self, fits: int) -> Allotment:
        return allot(self.start()._groups, self.site, fits, large=self._recipe.model.large)

    def wait_for(self, need: Need, workers: int = 1) -> None:
        if self.start()._growth:
            from kilohertz.cluster.nodes import wait_for

            wait_for(need, workers)

    def ask_for_cores(self, wanted: int) -> None:
        """Have an autoscaler hold this many, without starting GPU nodes for them if others will do."""
        if self._growth:
            from ray.autoscaler.sdk import request_resources

            plain = Need(1).room_in([group for group in self._growth if not group.gpus])
            request_resources(num_cpus=min(wanted, self.cpus, plain or wanted))

    def start(self) -> Self:
        if self._groups:
            return self
        self.enter_context(environment(DRIVER))
        on_terminate = signal.getsignal(signal.SIGTERM)
        if self.is_private:
            if self.site.workers_per_fit > 1 and self._recipe.model.framework == "keras":
                raise InputError(
                    "workers_per_fit: TensorFlow's workers listen on all interfaces, which local mode "
                    "forbids: submit the job to a Ray head of your own"
                )
            start_local(self, self.site.cpus, KEEP_FREED_MEMORY)
        elif not self._is_users_own:
            import ray

            self.callback(ray.shutdown)
            ray.init(
                self._address, logging_level=logging.ERROR, log_to_driver=False, runtime_env=self._shipped()
            )
        if callable(on_terminate) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler aborts the process
        from kilohertz.cluster import nodes

        if not self.is_private:
            self._growth = nodes.launcher_groups() if self.site.autoscaling is None else self.site.autoscaling
        self._groups = nodes.capacity(self._growth)
        self.allot(1)  # refuses what can never be met, before hours of generation
        return self

    def _shipped(self) -> dict[str, Any]:
        """Workers get the driver's own code. Ray refuses a setting that the job has made too."""
        packages = {name.partition(".")[0] for name in (__name__, type(self._recipe).__module__)}
        modules = [sys.modules[name] for name in sorted(packages)]
        paths = [str(next(iter(getattr(module, "__path__", [module.__file__])))) for module in modules]
        job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}")).get("runtime_env", {})
        variables = {
            name: value for name, value in KEEP_FREED_MEMORY.items() if name not in job.get("env_vars", {})
        }
        return {"env_vars": variables} | ({} if "py_modules" in job else {"py_modules": paths})
