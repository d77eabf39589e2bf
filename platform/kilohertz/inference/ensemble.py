"""Trained members, answering as one."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from kilohertz.arrays import Array, Columns, row_count, take
from kilohertz.dsp.conditioning import Windows
from kilohertz.metrics.posterior import Evidence
from kilohertz.task import Recipe
from kilohertz.training.backend import Weights, load_backend

BATCH_ROWS = 32


class Ensemble:
    def __init__(self, recipe: Recipe, members: list[Weights]) -> None:
        self.recipe = recipe
        self.members = members

    @cached_property
    def _networks(self) -> Callable[[Columns], Array]:
        return load_backend(self.recipe).make_ensemble(self.recipe, self.members)

    @cached_property
    def scout(self) -> "Ensemble":
        """One member, for a first look at windows that mostly hold nothing."""
        return Ensemble(self.recipe, self.members[:1])

    def outputs(self, windows: Windows) -> Array:
        """[member, row, output]"""
        features = self.recipe.features.stored(windows)
        firsts = range(0, row_count(features), BATCH_ROWS)
        return np.concatenate(
            [self._networks(take(features, slice(at, at + BATCH_ROWS))) for at in firsts], axis=1
        )

    def evidence(self, windows: Windows) -> Evidence:
        return self.recipe.model.evidence(self.outputs(windows))
