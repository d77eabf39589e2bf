"""What the shared code needs from a deep-learning framework."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Protocol, cast

from kilohertz.arrays import Array, Columns
from kilohertz.config.fitting import Training
from kilohertz.errors import InputError
from kilohertz.task import Recipe

Weights = dict[str, Array]


class Learner(Protocol):
    """A network with its optimizer."""

    @property
    def parameters(self) -> int: ...

    def reseed(self, seed: int) -> None:
        """Fix dropout's draws, so that a resumed fit equals an undisturbed one."""

    def step(self, batch: Columns, learning_rate: float) -> float:
        """Train on one batch, and return its mean loss."""

    def assess(self, batch: Columns) -> tuple[float, Array]:
        """The mean loss and the outputs, without training."""

    def weights(self) -> Weights: ...

    def optimizer_state(self) -> Weights: ...

    def restore(self, weights: Weights, optimizer_state: Weights) -> None: ...


class Backend(Protocol):
    def use_threads(self, threads: int) -> None: ...

    def make_learner(self, recipe: Recipe, training: Training, seed: int) -> Learner: ...

    def make_ensemble(self, recipe: Recipe, members: list[Weights]) -> Callable[[Columns], Array]:
        """A function from features to outputs [member, row, output]."""


def require_framework(recipe: Recipe) -> None:
    if recipe.model.framework == "keras" and find_spec("tensorflow") is None:
        raise InputError("this model needs TensorFlow: in the checkout, run pip install '.[tensorflow]'")


def load_backend(recipe: Recipe) -> Backend:
    """Import only the framework that the model needs: two in one process can crash on CUDA."""
    require_framework(recipe)
    return cast(Backend, import_module(f"kilohertz.training.{recipe.model.framework}_backend"))
