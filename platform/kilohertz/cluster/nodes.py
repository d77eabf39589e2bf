"""What a running cluster has, and what it can grow to. Import this only once a session has started."""

import logging
import os
from pathlib import Path
from typing import Any

import psutil
import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from kilohertz.cluster.local import BOOTSTRAP
from kilohertz.cluster.resources import Need
from kilohertz.config.documents import read_document
from kilohertz.config.site import NodeGroup
from kilohertz.errors import InputError
from kilohertz.storage.files import marker_in
from kilohertz.storage.places import Place

log = logging.getLogger(__name__)

HEAD = "node:__internal_head__"
REMINDER_S = 60
NETWORK_FILESYSTEMS = ("nfs", "lustre", "gpfs", "ceph", "beegfs", "panfs", "wekafs", "cifs", "smb", "fuse.")


def _alive() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _group(resources: dict[str, float], nodes: int = 1) -> NodeGroup:
    return NodeGroup(nodes=nodes, cpus=resources.get("CPU", 0), gpus=resources.get("GPU", 0))


def hide_unallotted_gpus() -> None:
    """In a worker, before a framework looks. Ray leaves all of a node's GPUs in view if it allots none."""
    if not ray.get_gpu_ids():
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def launcher_groups() -> tuple[NodeGroup, ...]:
    """The workers in the file that `ray up` leaves on its head. Ray itself does not report them."""
    path = Path.home() / BOOTSTRAP
    config = read_document(path) if path.is_file() else {}
    return tuple(
        _group(kind.get("resources", {}), most)
        for name, kind in config.get("available_node_types", {}).items()
        if name != config["head_node_type"] and (most := kind.get("max_workers", config["max_workers"]))
    )


def capacity(growth: tuple[NodeGroup, ...]) -> list[NodeGroup]:
    """All the nodes of a fixed cluster; or the head, and what the autoscaler may start."""
    return [_group(node["Resources"]) for node in _alive() if not growth or HEAD in node["Resources"]] + [
        *growth
    ]


def wait_for(need: Need, workers: int) -> None:
    if need.room_in(capacity(())) >= workers:
        return
    demand = ray.util.placement_group([need.bundle] * workers)  # this is what an autoscaler answers
    try:
        while True:
            log.info("Waiting for the autoscaler to start nodes with room for %d x %s", workers, need)
            if demand.wait(REMINDER_S):
                return
    finally:
        ray.util.remove_placement_group(demand)


def on_node(node_id: str) -> Any:
    return NodeAffinitySchedulingStrategy(node_id, soft=False)


def require_shared(output: Place, *, grows: bool) -> None:
    """Every node that does work must see a file that the driver writes."""
    remedy = "give --output s3://bucket/folder, or a folder that all nodes mount"
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in _alive() if node["NodeID"] != here and node["Resources"].get("CPU")]
    if grows and not others and isinstance(output, Path) and not _on_network_filesystem(output):
        raise InputError(f"{output} is on this node's own disk, which new nodes will not see: {remedy}")
    with marker_in(output) as marker:
        look = ray.remote(num_cpus=0)(_sees)
        answers = [
            look.options(scheduling_strategy=on_node(each["NodeID"])).remote(marker) for each in others
        ]
        for node, answer in zip(others, answers, strict=True):
            try:
                if not ray.get(answer):
                    raise InputError(f"node {node['NodeManagerAddress']} cannot see {output}: {remedy}")
            except ray.exceptions.TaskUnschedulableError:
                continue  # it was lost meanwhile


def _sees(marker: Place) -> bool:
    try:
        return marker.is_file()
    except OSError:
        return False


def _on_network_filesystem(path: Path) -> bool:
    mounts = [each for each in psutil.disk_partitions(all=True) if path.is_relative_to(each.mountpoint)]
    return str(max(mounts, key=lambda each: len(each.mountpoint)).fstype).startswith(NETWORK_FILESYSTEMS)
