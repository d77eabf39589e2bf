"""Fits as Ray Tune trials. Import this only once a session has started, since it imports Ray.

Each fit keeps its own checkpoints and history, so a trial can be run again at no cost.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial

from kilohertz.cluster.nodes import hide_unallotted_gpus
from kilohertz.cluster.resources import Allotment
from kilohertz.cluster.session import Session
from kilohertz.cluster.teams import run_team_fit
from kilohertz.errors import InputError, RunError
from kilohertz.training.fit import Fit, History
from kilohertz.training.loop import run_fit

RETRIES = 5  # a long fit on spot nodes may lose several
OVERSEER = {"memory": 2.0**20}  # a trial that only watches its Train workers leaves the cores to them

Config = dict[str, Any]
Fitter = Callable[[Fit], Iterator[History]]


@dataclass
class Progress(tune.Callback):
    """Runs in the driver, before a trial does anything and each time it reports."""

    on_result: Callable[[Config, Config], None]
    on_start: Callable[[Config], None] = lambda config: None

    def __getstate__(self) -> Config:
        return {}  # Tune pickles its callbacks for a restore that is never used here

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **info: Any) -> None:
        self.on_start(trial.config)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: Config, **info: Any
    ) -> None:
        self.on_result(trial.config, result)


def _in_worker(config: Config, trial: Callable[[Config, Fitter], None], fitter: Fitter) -> None:
    hide_unallotted_gpus()
    trial(config, fitter)


def run_tuner(
    session: Session,
    trial: Callable[[Config, Fitter], None],
    allotment: Allotment,
    progress: Progress,
    space: Config | None,
    **options: Any,
) -> None:
    session.wait_for(allotment.need, allotment.workers)
    alone, here = allotment.workers == 1, ray.get_runtime_context().get_node_id()
    fitter = (
        partial(run_fit, threads=allotment.threads)
        if alone
        else partial(run_team_fit, allotment=allotment, driver_node=here, private=session.is_private)
    )
    trainable = tune.with_resources(
        tune.with_parameters(_in_worker, trial=trial, fitter=fitter),
        tune.PlacementGroupFactory([allotment.need.bundle if alone else OVERSEER]),
    )
    with tempfile.TemporaryDirectory(prefix="kilohertz-tune-") as scratch:
        results = tune.Tuner(
            trainable,
            param_space=space,
            tune_config=tune.TuneConfig(
                max_concurrent_trials=allotment.concurrent_fits, reuse_actors=True, **options
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[progress],
                failure_config=tune.FailureConfig(max_failures=RETRIES),
            ),
        ).fit()
        if results.num_errors:  # Tune returns normally even then
            cause: BaseException = results.errors[0]
            while isinstance(cause, ray.exceptions.RayTaskError):
                cause = cause.cause
            if isinstance(cause, InputError | RunError):
                raise cause
            raise RunError(f"{results.num_errors} of {len(results)} trials failed: {cause!r}") from cause


def run_fits(session: Session, fits: list[Fit], on_epoch: Callable[[Fit], None]) -> None:
    shared = ray.put(fits)

    def trial(config: Config, fitter: Fitter) -> None:
        for history in fitter(ray.get(shared)[config["fit"]]):
            tune.report({"epoch": len(history.epochs)})

    progress = Progress(lambda config, _: on_epoch(fits[config["fit"]]))
    space = {"fit": tune.grid_search(list(range(len(fits))))}
    run_tuner(session, trial, session.allot(len(fits)), progress, space)
