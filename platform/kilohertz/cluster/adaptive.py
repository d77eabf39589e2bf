"""Optuna proposes settings and ASHA cuts the poor ones short. Import this only once a session has started."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import optuna
from ray import tune
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from kilohertz.cluster.session import Session
from kilohertz.cluster.trials import Config, Fitter, Progress, run_tuner
from kilohertz.training.fit import Fit, History
from kilohertz.training.search import AdaptiveSpace, badness

REDUCTION = 3  # a third of the trials pass each rung: a third of the first fit, one fold, three folds
RANDOM_TRIALS = 8
DIVERGED = 1e6


def _histories(fit: Fit, fitter: Fitter) -> Iterator[History]:
    """The history after each epoch. Epochs from before a restart are replayed, not refitted."""
    reported = 0
    for history in _then_stored(fitter(fit), fit):
        while reported < len(history.epochs):
            reported += 1
            last = reported == len(history.epochs)
            yield history if last else replace(history, epochs=history.epochs[:reported], ending=None)


def _then_stored(fresh: Iterator[History], fit: Fit) -> Iterator[History]:
    yield fit.history()
    yield from fresh
    yield fit.history()  # another trial may have drawn the same settings and done the work


def run_adaptive(
    session: Session,
    space: AdaptiveSpace,
    earlier: list[Config],
    on_proposal: Callable[[Config], None],
    on_epoch: Callable[[Fit], None],
) -> None:
    """`earlier` holds the proposals of an interrupted search, which are replayed first."""

    def trial(config: Config, fitter: Fitter) -> None:
        finished: list[float] = []
        for fold, fit in enumerate(space.candidate(config).fits):
            for history in _histories(fit, fitter):
                score = badness(history.score, history.monitor) if history.usable else DIVERGED
                done = fold + (1 if history.ending else len(history.epochs) / fit.training.epochs)
                tune.report(
                    {"badness": float(np.mean([*finished, score])), "thirds": REDUCTION * done, "fold": fold}
                )
            if not history.usable:
                return
            finished.append(score)

    recipe = space.recipe
    # Positions in sorted lists let the sampler see that neighbouring values are alike.
    distributions: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.CategoricalDistribution(range(len(values)))
        if name == "optimizer"
        else optuna.distributions.IntDistribution(0, len(values) - 1)
        for name, values in space.axes.items()
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with warnings.catch_warnings(category=optuna.exceptions.ExperimentalWarning, action="ignore"):
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=recipe.seed + len(earlier))
        run_tuner(
            session,
            trial,
            session.allot(recipe.search.adaptive_trials),
            Progress(
                lambda config, result: on_epoch(space.candidate(config).fits[result["fold"]]), on_proposal
            ),
            None,
            num_samples=max(recipe.search.adaptive_trials, len(earlier)),
            search_alg=OptunaSearch(distributions, "badness", "min", earlier, sampler),
            scheduler=ASHAScheduler(
                "thirds",
                "badness",
                "min",
                REDUCTION * recipe.search.folds,
                1,
                REDUCTION,
                stop_last_trials=False,
            ),
        )
