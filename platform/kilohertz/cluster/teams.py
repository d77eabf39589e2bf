"""One fit over several workers, on Ray Train. Import this only once a session has started."""

import pkgutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import ray

from kilohertz.cluster.nodes import hide_unallotted_gpus, on_node
from kilohertz.cluster.resources import Allotment
from kilohertz.storage.locks import exclusive
from kilohertz.training.backend import Team
from kilohertz.training.fit import Fit, History
from kilohertz.training.loop import fit_epochs

POLL_S = 1
TRAINERS = {"torch": "ray.train.torch:TorchTrainer", "keras": "ray.train.tensorflow:TensorflowTrainer"}
PLAIN_TRAINER = "ray.train.v2.api.data_parallel_trainer:DataParallelTrainer"


def run_team_fit(fit: Fit, allotment: Allotment, driver_node: str, private: bool) -> Iterator[History]:
    """As `run_fit`. The Trainer runs in a task, which can be cancelled when a search drops the fit."""
    with exclusive(fit.folder):
        if (history := fit.history()).ending:
            return
        # Train's controller starts beside this task, and so on a node that is not taken away.
        launch = ray.remote(num_cpus=0, max_calls=1, max_retries=0, scheduling_strategy=on_node(driver_node))
        training, seen = launch(_train).remote(fit, allotment, private), len(history.epochs)
        try:
            finished = False
            while not finished:
                finished = bool(ray.wait([training], timeout=POLL_S)[0])
                if len((history := fit.history()).epochs) > seen:
                    seen = len(history.epochs)
                    yield history
            ray.get(training)
        finally:
            with suppress(ray.exceptions.RayError):
                ray.cancel(training, force=True)


def _train(fit: Fit, allotment: Allotment, private: bool) -> None:
    from ray import train

    def work() -> None:
        hide_unallotted_gpus()
        team = Team(train.get_context().get_world_rank(), allotment.workers)
        if private:
            _meet_through_a_file(Path(scratch) / "meeting", team, on_gpus=bool(need.gpus))
        for _ in fit_epochs(fit, allotment.threads, team):
            pass

    trainer = pkgutil.resolve_name(PLAIN_TRAINER if private else TRAINERS[fit.recipe.model.framework])
    need = allotment.need
    scaling = train.ScalingConfig(
        num_workers=allotment.workers, use_gpu=bool(need.gpus), resources_per_worker=need.bundle
    )
    with tempfile.TemporaryDirectory() as scratch:  # the fit keeps its own checkpoints
        try:
            trainer(work, scaling_config=scaling, run_config=train.RunConfig(storage_path=scratch)).fit()
        except train.WorkerGroupError as error:
            raise next(iter(error.worker_failures.values()), error) from None


def _meet_through_a_file(path: Path, team: Team, *, on_gpus: bool) -> None:
    """TorchTrainer's meeting point would listen on all interfaces."""
    from torch import distributed

    backend = "nccl" if on_gpus else "gloo"
    distributed.init_process_group(backend, path.as_uri(), rank=team.rank, world_size=team.size)
