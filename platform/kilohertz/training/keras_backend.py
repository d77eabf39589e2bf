"""Training and prediction in Keras on TensorFlow, for models that give one logit a cell."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from kilohertz.arrays import Array, Columns
from kilohertz.config.fitting import MOMENTUM_MEANS, Training
from kilohertz.task import Recipe
from kilohertz.training.backend import Weights

# Both libraries read these when they are imported.
os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # off without AVX-512, where it is still much faster
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # fits may share a GPU

import keras
import tensorflow as tf


def use_threads(threads: int) -> None:
    with contextlib.suppress(RuntimeError):  # a reused worker has fixed them already
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        tf.config.threading.set_inter_op_parallelism_threads(1)


def _inputs(model: Any, columns: Columns) -> Columns:
    return {each.name: columns[each.name].astype(np.float32) for each in model.inputs}


def _numbered(variables: list[Any]) -> Weights:
    """Keyed by position, because Keras numbers its layers' names anew in each model."""
    return {str(index): np.array(variable.numpy(), order="C") for index, variable in enumerate(variables)}


def _assign(variables: list[Any], values: Weights) -> None:
    for index, variable in enumerate(variables):
        variable.assign(values[str(index)])


def make_optimizer(training: Training) -> Any:
    options = {"learning_rate": training.learning_rate, "global_clipnorm": training.clip_norm}
    options["weight_decay"] = training.weight_decay or None
    if training.momentum is not None:
        options[MOMENTUM_MEANS[training.optimizer]] = training.momentum
    name = (
        "adam" if training.optimizer == "adamw" else training.optimizer
    )  # Keras's decay is always decoupled
    return type(keras.optimizers.get(name))(**options)


class KerasLearner:
    def __init__(self, recipe: Recipe, training: Training, seed: int) -> None:
        keras.backend.clear_session()
        self.reseed(seed)
        self._model = recipe.model.build()
        self._model.compile(make_optimizer(training), self._loss)
        self._model.optimizer.build(self._model.trainable_variables)
        self._inner_edges = recipe.model.edges[1:-1]
        self._target = recipe.quantity.key()

    @property
    def parameters(self) -> int:
        return int(self._model.count_params())

    def reseed(self, seed: int) -> None:
        keras.utils.set_random_seed(seed)

    def _loss(self, cells: Any, outputs: Any) -> Any:
        logits = outputs[:, : len(self._inner_edges) + 1]
        return keras.ops.mean(keras.losses.sparse_categorical_crossentropy(cells, logits, from_logits=True))

    def _cells(self, batch: Columns) -> Array:
        return np.digitize(batch[self._target], self._inner_edges)

    def step(self, batch: Columns, learning_rate: float) -> float:
        self._model.optimizer.learning_rate = learning_rate
        self._model.reset_metrics()  # or the loss would be a running mean
        return float(self._model.train_on_batch(_inputs(self._model, batch), self._cells(batch)))

    def assess(self, batch: Columns) -> tuple[float, Array]:
        outputs = self._model.predict_on_batch(_inputs(self._model, batch))
        return float(self._loss(self._cells(batch), outputs)), outputs

    def weights(self) -> Weights:
        return _numbered(self._model.weights)

    def optimizer_state(self) -> Weights:
        return _numbered(self._model.optimizer.variables)

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        _assign(self._model.weights, weights)
        _assign(self._model.optimizer.variables, optimizer_state)


make_learner = KerasLearner


def load_models(recipe: Recipe, members: list[Weights]) -> list[Any]:
    models = [recipe.model.build() for _ in members]
    for model, weights in zip(models, members, strict=True):
        _assign(model.weights, weights)
    return models


def make_ensemble(recipe: Recipe, members: list[Weights]) -> Callable[[Columns], Array]:
    models = load_models(recipe, members)
    return lambda features: np.stack([model.predict_on_batch(_inputs(model, features)) for model in models])
