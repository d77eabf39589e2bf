"""Candidates of a search, and how they are ranked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from kilohertz.config.fitting import Training
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.datasets.reader import Fold
from kilohertz.errors import RunError
from kilohertz.storage.places import Place
from kilohertz.storage.records import fingerprint
from kilohertz.task import Recipe
from kilohertz.training.fit import Fit


def badness(score: float, monitor: str) -> float:
    return -score if monitor == "accuracy" else score


@dataclass(frozen=True)
class Candidate:
    """One setting, fitted on every fold."""

    training: Training
    fits: list[Fit]

    @classmethod
    def plan(cls, recipe: Recipe, training: Training, dataset: StoredDataset, folder: Place) -> "Candidate":
        own, folds = folder / fingerprint(training.model_dump(mode="json")), recipe.search.folds
        fits = [
            Fit(recipe, training, recipe.seed + index, dataset, own / f"fold-{index}", Fold(index, folds))
            for index in range(folds)
        ]
        return cls(training, fits)

    def scores(self) -> list[float]:
        """One for each fold, and NaN where the fit diverged or did not finish."""
        histories = (fit.history() for fit in self.fits)
        return [history.score if history.ending and history.usable else np.nan for history in histories]


def pick_winner(candidates: list[Candidate]) -> Candidate:
    """The best mean over folds. A candidate that diverged on any fold loses."""
    means = [badness(float(np.mean(each.scores())), each.training.monitor) for each in candidates]
    if np.isnan(means).all():
        raise RunError("every candidate diverged on some fold: search lower learning rates")
    return candidates[int(np.nanargmin(means))]


@dataclass(frozen=True)
class AdaptiveSpace:
    """All stages' values at once. A proposal gives a position on each axis."""

    recipe: Recipe
    dataset: StoredDataset
    folder: Place

    @property
    def axes(self) -> dict[str, list[Any]]:
        values: dict[str, set[Any]] = {}
        for stage in self.recipe.search.stages:
            for name, own in stage.axes.items():
                values.setdefault(name, set()).update(own)
        return {name: sorted(own) for name, own in values.items()}

    def candidate(self, proposal: Mapping[str, int]) -> Candidate:
        training = self.recipe.training.changed(
            {name: own[proposal[name]] for name, own in self.axes.items()}
        )
        return Candidate.plan(self.recipe, training, self.dataset, self.folder)
