"""A paper's network in our loop and in a plain eager one, from the same weights. One process each."""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from kilohertz import load_recipe
from kilohertz.datasets.plan import make_plan
from kilohertz.datasets.reader import Selection
from kilohertz.datasets.shards import plan_shards, write_shard
from kilohertz.training.backend import Team, load_backend
from timing import median_seconds

STEPS = 5
OVERRIDES = {"postmerger/paper": {"model.dropout": 0}, "supernova/paper": {}}


def plain_torch(recipe, weights):
    import torch

    network = recipe.model.build()
    network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    optimizer = torch.optim.AdamW(network.parameters(), recipe.training.learning_rate)

    def step(batch):
        tensors = {name: torch.tensor(values).float() for name, values in batch.items()}
        optimizer.zero_grad()
        loss = network.loss(network(tensors), tensors["f_peak_hz"], tensors)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()
        return loss.item()

    return step


def plain_keras(recipe, weights):
    import keras
    import tensorflow as tf

    body = keras.applications.ResNet50(False, None, input_shape=(64, 64, 3), pooling="avg")
    model = keras.Sequential([body, keras.layers.Dense(3)])
    model.set_weights([weights[str(index)] for index in range(len(weights))])
    optimizer = keras.optimizers.RMSprop(recipe.training.learning_rate)

    def step(batch):
        images = np.repeat(batch["scalogram"].transpose(0, 2, 3, 1), 3, axis=3).astype(np.float32)
        labels = np.digitize(batch["slope_hz_per_s"], recipe.model.edges[1:-1])
        with tf.GradientTape() as tape:
            loss = keras.losses.SparseCategoricalCrossentropy(True)(labels, model(images, training=True))
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        return float(loss)

    return step


def compare(name, folder):
    recipe = load_recipe(name, OVERRIDES[name] | {"dataset.train_rows": 1000, "dataset.waveforms": 30})
    plan, training, backend = make_plan(recipe), recipe.training, load_backend(recipe)
    shards = [shard for shard in plan_shards(plan, 500) if shard.split == "train"]
    paths = [folder / write_shard(plan, shard, folder)["name"] for shard in shards]
    started = time.perf_counter()
    batches = list(Selection(paths).shuffled(training.batch_size, np.random.default_rng(0)))
    results = {"batch": training.batch_size, "reading_s": (time.perf_counter() - started) / len(batches)}
    backend.use_threads(1)
    learner = backend.make_learner(recipe, training, 0, Team())
    plain = (plain_torch if recipe.model.framework == "torch" else plain_keras)(recipe, learner.weights())
    for loop, step in {
        "ours": lambda batch: learner.step(batch, training.learning_rate),
        "plain": plain,
    }.items():
        coming = itertools.cycle(batches[:-1])
        results[f"{loop}_loss"] = step(next(coming))
        results[f"{loop}_s"] = median_seconds(lambda: step(next(coming)), STEPS)  # noqa: B023
    return results


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        np.savez(sys.argv[2], **compare(str(np.load(sys.argv[1])["recipe"]), Path(scratch)))
