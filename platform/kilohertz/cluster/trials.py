"""Fits as Ray Tune trials. Import this only once a session has started, since it imports Ray.

Each fit keeps its own checkpoints and history, so a trial can be run again at no cost.
"""

import math
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray import tune
from ray.tune.experiment import Trial

from kilohertz.cluster.session import Session
from kilohertz.errors import RunError
from kilohertz.training.fit import Fit
from kilohertz.training.loop import run_fit

MOST_FITS_PER_CORE = 3

Config = dict[str, Any]


@dataclass
class Progress(tune.Callback):
    """Runs in the driver each time a trial reports."""

    on_result: Callable[[Config, Config], None]

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: Config, **info: Any
    ) -> None:
        self.on_result(trial.config, result)


def cpus_per_trial(session: Session, trials: int) -> float:
    """A few more trials than cores all run at once, so that no core idles through a last round."""
    if session.site.cpus_per_fit:
        return session.site.cpus_per_fit
    if trials <= session.cpus:
        return session.cpus // trials
    return math.floor(100 * session.cpus / trials) / 100 if trials <= MOST_FITS_PER_CORE * session.cpus else 1


def run_tuner(
    session: Session,
    trial: Callable[..., None],
    cpus: float,
    progress: Progress,
    space: Config | None,
    **options: Any,
) -> None:
    concurrent = max(1, int(session.cpus / cpus + 1e-6))
    gpus = min(1.0, 1 / math.ceil(concurrent / session.gpus)) if session.gpus else 0
    trainable = tune.with_resources(
        tune.with_parameters(trial, threads=math.ceil(cpus)),
        {"cpu": cpus, "gpu": math.floor(gpus * 1e4) / 1e4},
    )
    with tempfile.TemporaryDirectory(prefix=".tune-", dir=session.site.output) as scratch:
        results = tune.Tuner(
            trainable,
            param_space=space,
            tune_config=tune.TuneConfig(max_concurrent_trials=concurrent, reuse_actors=True, **options),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[progress],
                failure_config=tune.FailureConfig(max_failures=1),
            ),
        ).fit()
        if results.num_errors:  # Tune returns normally even then
            error = results.errors[0]
            cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
            raise RunError(f"{results.num_errors} of {len(results)} trials failed: {cause!r}") from error


def run_fits(session: Session, fits: list[Fit], on_epoch: Callable[[Fit], None]) -> None:
    shared = ray.put(fits)

    def trial(config: Config, threads: int) -> None:
        for history in run_fit(ray.get(shared)[config["fit"]], threads):
            tune.report({"epoch": len(history.epochs)})

    progress = Progress(lambda config, _: on_epoch(fits[config["fit"]]))
    space = {"fit": tune.grid_search(list(range(len(fits))))}
    run_tuner(session, trial, cpus_per_trial(session, len(fits)), progress, space)
