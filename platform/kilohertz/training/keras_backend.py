"""Training and prediction in Keras on TensorFlow, for models that give one logit a cell."""

import contextlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from kilohertz.arrays import Array, Columns
from kilohertz.config.fitting import MOMENTUM_MEANS, Training
from kilohertz.errors import InputError
from kilohertz.task import Recipe
from kilohertz.training.backend import MISFIT, Team, Weights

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
    if {name: each.shape for name, each in values.items()} != {
        str(index): tuple(variable.shape) for index, variable in enumerate(variables)
    }:
        raise InputError(MISFIT)
    for index, variable in enumerate(variables):
        variable.assign(values[str(index)])


def _share_batch_statistics(layer: Any, shared: bool) -> None:
    if isinstance(layer, keras.layers.BatchNormalization):
        layer.synchronized = shared
    for inner in getattr(layer, "layers", ()):
        _share_batch_statistics(inner, shared)


def make_optimizer(training: Training) -> Any:
    options = {"learning_rate": training.learning_rate, "global_clipnorm": training.clip_norm}
    options["weight_decay"] = training.weight_decay or None
    if training.momentum is not None:
        options[MOMENTUM_MEANS[training.optimizer]] = training.momentum
    name = (
        "adam" if training.optimizer == "adamw" else training.optimizer
    )  # Keras's decay is always decoupled
    return type(keras.optimizers.get(name))(**options)


def has_fast_bfloat16() -> bool:
    devices = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
    return any(each.get("compute_capability", (0, 0)) >= (8, 0) for each in devices)


class KerasLearner:
    """Each worker has a plain model, and the strategy only sums.

    In the strategy's scope Keras would clip gradients before summing them, and `fit` fails there.
    """

    def __init__(self, recipe: Recipe, training: Training, seed: int, team: Team) -> None:
        keras.backend.clear_session()
        self._team = team
        self._strategy = (
            tf.distribute.MultiWorkerMirroredStrategy() if team.size > 1 else tf.distribute.get_strategy()
        )
        self.reseed(seed)
        mixed = recipe.model.large and has_fast_bfloat16()
        keras.config.set_dtype_policy("mixed_bfloat16" if mixed else "float32")
        self._model = recipe.model.build()
        keras.config.set_dtype_policy("float32")
        _share_batch_statistics(self._model, team.size > 1)
        self._optimizer = make_optimizer(training)
        self._optimizer.build(self._model.trainable_variables)
        self._inner_edges = recipe.model.edges[1:-1]
        self._target = recipe.quantity.key()
        compiled = team.size == 1 and bool(tf.config.list_physical_devices("GPU"))
        self._update = tf.function(self._updated, jit_compile=compiled)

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
        self._optimizer.learning_rate = learning_rate
        own, share = self._team.part_of(batch)
        return float(self._update(_inputs(self._model, own), self._cells(own), np.array(share, np.float32)))

    def _updated(self, inputs: Any, cells: Any, share: Any) -> Any:
        variables = self._model.trainable_variables

        def loss_and_gradients() -> list[Any]:
            with tf.GradientTape() as tape:
                loss = share * self._loss(cells, self._model(inputs, training=True))
            return [loss, *tape.gradient(loss, variables)]

        loss, *gradients = self._summed(loss_and_gradients)
        self._optimizer.apply(gradients, variables)
        return loss

    def _summed(self, own: Callable[[], Any]) -> Any:
        summed = self._strategy.run(lambda: tf.distribute.get_replica_context().all_reduce("SUM", own()))
        return self._strategy.experimental_local_results(summed)[0]

    def total(self, values: Array) -> Array:
        return np.asarray(self._summed(lambda: tf.constant(values)))

    def assess(self, batch: Columns) -> tuple[float, Array]:
        outputs = self._model.predict_on_batch(_inputs(self._model, batch))
        return float(self._loss(self._cells(batch), outputs)), outputs

    def weights(self) -> Weights:
        return _numbered(self._model.weights)

    def optimizer_state(self) -> Weights:
        return _numbered(self._optimizer.variables)

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        _assign(self._model.weights, weights)
        _assign(self._optimizer.variables, optimizer_state)


make_learner = KerasLearner


def load_models(recipe: Recipe, members: list[Weights]) -> list[Any]:
    models = [recipe.model.build() for _ in members]
    for model, weights in zip(models, members, strict=True):
        _assign(model.weights, weights)
    return models


def make_ensemble(recipe: Recipe, members: list[Weights]) -> Callable[[Columns], Array]:
    models = load_models(recipe, members)
    return lambda features: np.stack([model.predict_on_batch(_inputs(model, features)) for model in models])
