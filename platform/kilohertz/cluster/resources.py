"""How a cluster's cores and GPUs are shared among fits."""

import math
from dataclasses import dataclass

from kilohertz.config.site import NodeGroup, Site
from kilohertz.errors import InputError

MOST_FITS_PER_CORE = 3
SMALL_FITS_PER_GPU = 8  # each process holds a CUDA context of several hundred MB
MOST_CPUS_FOR_A_SMALL_FIT = 4


@dataclass(frozen=True)
class Need:
    """What one worker takes, all on one node."""

    cpus: float
    gpus: float = 0

    def __str__(self) -> str:
        return f"{self.cpus:g} CPU" + (f" and {self.gpus:g} GPU" if self.gpus else "")

    @property
    def bundle(self) -> dict[str, float]:
        return {"CPU": self.cpus} | ({"GPU": self.gpus} if self.gpus else {})

    def room_in(self, groups: list[NodeGroup]) -> int:
        """How many such workers the nodes hold at once."""
        return sum(
            group.nodes * int(min(group.cpus / self.cpus, self._by_gpus(group)) + 1e-6) for group in groups
        )

    def _by_gpus(self, group: NodeGroup) -> float:
        if 0 < self.gpus < 1:  # a share never spans two devices
            return group.gpus * int(1 / self.gpus + 1e-6)
        return group.gpus / self.gpus if self.gpus else math.inf


@dataclass(frozen=True)
class Allotment:
    need: Need
    workers: int  # of each fit
    concurrent_fits: int

    @property
    def threads(self) -> int:
        return math.ceil(self.need.cpus)


def usable_cpus(groups: list[NodeGroup], site: Site) -> int:
    available = Need(1).room_in(groups)
    if (wanted := site.cpus or 1) > available:
        raise InputError(f"{wanted} CPUs were asked for, and the cluster has {available}")
    return site.cpus or available


def allot(groups: list[NodeGroup], site: Site, fits: int, *, large: bool) -> Allotment:
    workers, cpus = site.workers_per_fit, usable_cpus(groups, site)
    if site.gpus_per_fit is not None:
        gpus = site.gpus_per_fit / workers
        if gpus % 1 and (gpus > 1 or workers > 1):
            raise InputError("gpus_per_fit: must be a share of one GPU, or a whole number for each worker")
    elif any(group.gpus for group in groups):
        gpus = 1 if large or workers > 1 else 1 / SMALL_FITS_PER_GPU
    else:
        gpus = 0

    def room(need: Need) -> int:
        return min(need.room_in(groups), int(cpus / need.cpus + 1e-6))

    on_one_nodes_cores = workers == 1 and not gpus and sum(group.nodes for group in groups) == 1
    if site.cpus_per_fit:
        need = Need(site.cpus_per_fit / workers, gpus)
    elif on_one_nodes_cores and cpus < fits <= MOST_FITS_PER_CORE * cpus:
        need = Need(math.floor(100 * cpus / fits) / 100, gpus)  # all at once, so no core idles at the end
    else:
        at_once = min(fits * workers, room(Need(1, gpus)))
        most = int(max(group.cpus for group in groups)) if large else MOST_CPUS_FOR_A_SMALL_FIT
        need = next(Need(own, gpus) for own in range(most, 0, -1) if room(Need(own, gpus)) >= at_once)
    if room(need) < workers:
        raise InputError(
            f"a fit asks for {workers} worker{'s' * (workers > 1)} of {need}, and the cluster has room for "
            f"{room(need)}: lower workers_per_fit, cpus_per_fit or gpus_per_fit"
        )
    return Allotment(need, workers, room(need) // workers)
