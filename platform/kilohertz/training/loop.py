"""The training loop: schedule, validation, early stopping, checkpoints and resumption."""

import math
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np
from safetensors.numpy import load, save

from kilohertz.arrays import row_count
from kilohertz.config.fitting import Training
from kilohertz.datasets.reader import Selection
from kilohertz.storage.files import write_bytes
from kilohertz.storage.locks import exclusive
from kilohertz.storage.places import Place
from kilohertz.task import Recipe
from kilohertz.training.backend import Learner, Team, Weights, load_backend
from kilohertz.training.fit import Epoch, Fit, History

VALIDATION_BATCH = 128
RUNAWAY_LOSS = 1e4  # guessing scores under 10; gradient clipping can keep a ruined network finite


def run_fit(fit: Fit, threads: int = 1) -> Iterator[History]:
    """Train from wherever the fit stands, and yield its history after each epoch."""
    with exclusive(fit.folder):
        yield from fit_epochs(fit, threads, Team())


def fit_epochs(fit: Fit, threads: int, team: Team) -> Iterator[History]:
    """One worker's part of `run_fit`. All get the same history, and the first saves it."""
    history = fit.history()
    if history.ending:
        return
    backend = load_backend(fit.recipe)
    backend.use_threads(threads)
    learner = backend.make_learner(fit.recipe, fit.training, fit.seed, team)
    history.parameters = learner.parameters
    if history.epochs:
        saved = load(_checkpoint(fit, len(history.epochs)).read_bytes())
        learner.restore(_under("weights/", saved), _under("optimizer/", saved))
    train, validation = fit.selections()
    while not history.ending:
        history.epochs.append(_run_epoch(fit, learner, team, train, validation, len(history.epochs)))
        history.ending = _ending(history, fit.training)
        if team.rank == 0:
            _save(fit, learner, history)
        yield history


def learning_rate_at(progress: float, training: Training) -> float:
    """`progress` runs from 0 to 1 over all epochs."""
    rise = min(1.0, progress / training.warmup_share) if training.warmup_share else 1.0
    decay = (1 + math.cos(math.pi * progress)) / 2 if training.schedule == "cosine" else 1.0
    return training.learning_rate * rise * decay


def validate(recipe: Recipe, learner: Learner, team: Team, rows: Selection) -> tuple[float, float]:
    """Mean loss and accuracy."""
    totals = np.zeros(2)
    for batch in islice(rows.in_order(VALIDATION_BATCH), team.rank, None, team.size):
        loss, outputs = learner.assess(batch)
        if not loss < RUNAWAY_LOSS:
            totals[:] = np.nan
            break
        correct = recipe.correct(recipe.model.evidence(outputs[None]), batch[recipe.quantity.key()])
        totals += loss * row_count(batch), correct.sum()
    mean_loss, accuracy = (learner.total(totals) / rows.rows).tolist()
    return mean_loss, accuracy


def _run_epoch(
    fit: Fit, learner: Learner, team: Team, train: Selection, validation: Selection, epoch: int
) -> Epoch:
    started, training = time.perf_counter(), fit.training
    rng = np.random.default_rng([fit.seed, epoch])
    learner.reseed(int(rng.integers(2**31)) + team.rank)
    steps = math.ceil(train.rows / training.batch_size)
    losses, rate = [], training.learning_rate
    for step, batch in enumerate(
        train.shuffled(training.batch_size, rng, balanced=training.balanced_batches)
    ):
        rate = learning_rate_at((epoch + (step + 0.5) / steps) / training.epochs, training)
        losses.append(learner.step(batch, rate))
        if not math.isfinite(losses[-1]):
            break
    finite = math.isfinite(losses[-1])
    scores = (float(np.mean(losses)), *validate(fit.recipe, learner, team, validation)) if finite else None
    # The time limit must fall on the same epoch for all.
    seconds = float(learner.total(np.array([time.perf_counter() - started]))[0]) / team.size
    return Epoch(*(scores or (np.nan, np.nan, np.nan)), rate, len(losses), seconds)


def _ending(history: History, training: Training) -> str | None:
    done, last, best = len(history.epochs), history.epochs[-1], history.best_epoch
    if not last.train_loss < RUNAWAY_LOSS:
        return "diverged"
    ending = None
    if done >= training.epochs:
        ending = "epochs"
    elif training.patience and done - 1 - (best or 0) >= training.patience:
        ending = "patience"
    elif training.time_limit_s and history.seconds + last.seconds > training.time_limit_s:
        ending = "time limit"
    return "diverged" if ending and best is None else ending


def _checkpoint(fit: Fit, epochs_done: int) -> Place:
    return fit.folder / f"checkpoint-{epochs_done}.safetensors"


def _under(prefix: str, tensors: Weights) -> Weights:
    return {name.removeprefix(prefix): values for name, values in tensors.items() if name.startswith(prefix)}


def _save(fit: Fit, learner: Learner, history: History) -> None:
    """The history goes last and commits the epoch. A fit killed before that repeats the epoch."""
    done, weights = len(history.epochs), learner.weights()
    if history.best_epoch == done - 1 and fit.fold is None:
        write_bytes(fit.weights_path, save(weights))
    if not history.ending:
        state = {f"weights/{name}": values for name, values in weights.items()}
        state |= {f"optimizer/{name}": values for name, values in learner.optimizer_state().items()}
        write_bytes(_checkpoint(fit, done), save(state))
    fit.save_history(history)
    _checkpoint(fit, done - 1).unlink(missing_ok=True)
