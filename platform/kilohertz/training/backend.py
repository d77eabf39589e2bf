"""What the shared code needs from a deep-learning framework."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Protocol, cast

from kilohertz.arrays import Array, Columns, row_count, take
from kilohertz.config.fitting import Training
from kilohertz.errors import InputError
from kilohertz.task import Recipe

Weights = dict[str, Array]

MISFIT = "the stored weights do not fit the network that the recipe describes: copy the model again"


@dataclass(frozen=True)
class Team:
    """This worker's place among those that share a fit. All draw the same batches."""

    rank: int = 0
    size: int = 1

    def part_of(self, batch: Columns) -> tuple[Columns, float]:
        """This worker's rows, and their share. With none left for it, it takes one that weighs nothing."""
        rows = row_count(batch)
        if self.rank >= rows:
            return take(batch, slice(1)), 0.0
        own = take(batch, slice(self.rank, None, self.size))
        return own, row_count(own) / rows


class Learner(Protocol):
    """A network with its optimizer."""

    @property
    def parameters(self) -> int: ...

    def reseed(self, seed: int) -> None:
        """Fix dropout's draws, so that a resumed fit equals an undisturbed one."""

    def step(self, batch: Columns, learning_rate: float) -> float:
        """Train on the team's batch, and return its mean loss."""

    def total(self, values: Array) -> Array:
        """The sum over the team, all of whom must ask."""

    def assess(self, batch: Columns) -> tuple[float, Array]:
        """The mean loss and the outputs, without training."""

    def weights(self) -> Weights: ...

    def optimizer_state(self) -> Weights: ...

    def restore(self, weights: Weights, optimizer_state: Weights) -> None: ...


class Backend(Protocol):
    def use_threads(self, threads: int) -> None: ...

    def make_learner(self, recipe: Recipe, training: Training, seed: int, team: Team) -> Learner: ...

    def make_ensemble(self, recipe: Recipe, members: list[Weights]) -> Callable[[Columns], Array]:
        """A function from features to outputs [member, row, output]."""


def require_framework(recipe: Recipe) -> None:
    if recipe.model.framework == "keras" and find_spec("tensorflow") is None:
        raise InputError("this model needs TensorFlow: run pip install 'tensorflow>=2.18' 'keras>=3.6'")


def load_backend(recipe: Recipe) -> Backend:
    """Import only the framework that the model needs: two in one process can crash on CUDA."""
    require_framework(recipe)
    return cast(Backend, import_module(f"kilohertz.training.{recipe.model.framework}_backend"))
