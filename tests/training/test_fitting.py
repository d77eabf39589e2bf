import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch

from kilohertz import RunError, load_recipe
from kilohertz.config.fitting import Stage, Training
from kilohertz.tasks.postmerger.architectures import MODES
from kilohertz.training import torch_backend
from kilohertz.training.backend import Team, load_backend
from kilohertz.training.fit import Epoch, Fit, History
from kilohertz.training.loop import learning_rate_at, run_fit, validate
from kilohertz.training.search import Candidate, pick_winner
from kilohertz.training.sparse_product import SparseProduct
from kilohertz.training.torch_backend import make_optimizer
from kilohertz.training.torch_network import Network
from support import TINY, first_rows, plan_of, store


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    plan = plan_of(
        "postmerger/quick", TINY, {"dataset.train_rows": 400, "dataset.split": [2, 1, 1], "search.folds": 2}
    )
    folder = tmp_path_factory.mktemp("fits")
    return Fit(plan.recipe, plan.recipe.training, 0, store(plan, folder / "dataset"), folder / "fit")


def fit_with(base, folder, **changes):
    return replace(base, training=base.training.changed(changes), folder=folder)


@pytest.mark.parametrize("optimizer", ["adamw", "nadam", "rmsprop"])
def test_a_resumed_fit_equals_an_undisturbed_one(base, optimizer, tmp_path):
    whole, broken = (
        fit_with(base, tmp_path / name, epochs=3, optimizer=optimizer, momentum=0.5) for name in "ab"
    )
    list(run_fit(whole))
    interrupted = run_fit(broken)
    next(interrupted)
    interrupted.close()
    assert len(list(run_fit(broken))) == 2
    for name, values in whole.best_weights().items():
        np.testing.assert_array_equal(broken.best_weights()[name], values)
    assert list(run_fit(broken)) == []
    assert not list(broken.folder.glob("checkpoint*"))


def test_patience_stops_a_fit_and_the_kept_weights_reproduce_the_best_score(base, tmp_path):
    fit = fit_with(
        base, tmp_path, epochs=200, patience=2, schedule="constant", learning_rate=0.02, warmup_share=0
    )
    *_, history = run_fit(fit)
    assert (history.ending, history.best_epoch) == ("patience", len(history.epochs) - 3)
    learner = load_backend(fit.recipe).make_learner(fit.recipe, fit.training, 9, Team())
    learner.restore(fit.best_weights(), {})
    assert validate(fit.recipe, learner, Team(), fit.selections()[1])[0] == pytest.approx(
        history.score, rel=1e-6
    )


def test_a_time_limit_ends_a_fit_with_usable_weights(base, tmp_path):
    *_, history = run_fit(fit_with(base, tmp_path, epochs=50, time_limit_s=0.001))
    assert (history.ending, len(history.epochs), history.usable) == ("time limit", 1, True)


def test_a_learning_rate_of_a_million_loses_and_alone_is_an_error(base, tmp_path):
    wild, tame = (
        Candidate.plan(base.recipe, base.training.changed({"learning_rate": rate}), base.dataset, tmp_path)
        for rate in (1e6, 1e-3)
    )
    for fit in wild.fits + tame.fits:
        list(run_fit(fit))
    assert {fit.history().ending for fit in wild.fits} == {"diverged"}
    assert pick_winner([wild, tame]) is tame
    with pytest.raises(RunError, match="every candidate diverged"):
        pick_winner([wild])


def test_the_best_epoch_is_never_nan_and_follows_the_monitor():
    epochs = [
        Epoch(1, loss, accuracy, 0.1, 1, 1)
        for loss, accuracy in ((np.nan, 1), (0.3, 0.7), (0.5, 0.9), (0.4, 0.9))
    ]
    assert History("loss", 1, epochs).best_epoch == 1
    assert History("accuracy", 1, epochs).best_epoch == 3


def test_the_schedule_warms_up_and_decays_as_a_cosine():
    training = Training(epochs=1, learning_rate=2, warmup_share=0.1)
    rates = [learning_rate_at(progress, training) for progress in (0.05, 0.5, 1)]
    assert rates == pytest.approx([0.5 * (1 + np.cos(0.05 * np.pi)), 1, 0])


def test_the_papers_search_is_175_fits_and_skips_a_momentum_that_does_not_exist():
    for name in ("supernova/paper", "supernova/quick"):
        recipe = load_recipe(name)
        assert [
            len(stage.candidates(recipe.training)) * recipe.search.folds for stage in recipe.search.stages
        ] == [35, 60, 80]
    stage = Stage(learning_rate=(0.1, 0.2), momentum=(0, 0.5))
    assert len(stage.candidates(Training(epochs=1, optimizer="adagrad"))) == 2


@pytest.mark.parametrize(
    ("optimizer", "key", "value"),
    [("sgd", "momentum", 0.4), ("rmsprop", "momentum", 0.4), ("adamax", "betas", (0.4, 0.999))],
)
def test_momentum_reaches_the_optimizer(optimizer, key, value):
    assert (
        make_optimizer(torch.nn.Linear(1, 1), Training(epochs=1, optimizer=optimizer, momentum=0.4)).defaults[
            key
        ]
        == value
    )


def test_the_loss_is_one_cross_entropy_over_the_cells_and_no_signal():
    outputs = torch.randn(3, 4, generator=torch.Generator().manual_seed(0))
    labels = torch.tensor([[0, 0.75, 0.25, 0, 0], [0, 0, 0, 0, 1], [0, 0, 0, 1, 0]])
    expected = torch.nn.functional.cross_entropy(torch.nn.functional.pad(outputs, (0, 1)), labels)
    torch.testing.assert_close(
        Network(np.arange(5.0)).loss(outputs, torch.tensor([1.75, np.nan, 99]), {}), expected
    )


def test_the_sparse_product_and_its_gradient_equal_the_dense_ones():
    torch.manual_seed(0)
    matrix, dense = torch.randn(30, 20) * (torch.rand(30, 20) < 0.1), torch.randn(20, 7, requires_grad=True)
    ours, theirs = SparseProduct(matrix)(dense), matrix @ dense
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(each.sin().sum(), dense)[0] for each in (ours, theirs)))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_a_fit_uses_cuda_when_it_is_present(base, tmp_path):
    torch.cuda.reset_peak_memory_stats()
    *_, history = run_fit(fit_with(base, tmp_path))
    assert history.usable and torch.cuda.max_memory_allocated() > 0


def test_mixed_precision_changes_a_large_networks_loss_a_little_and_its_answers_not_at_all(monkeypatch):
    plan = plan_of("postmerger/paper", {"model.dropout": 0, "dataset.waveforms": 12, "dataset.stretch_s": 16})
    rows = first_rows(plan, 2)
    batch = plan.recipe.features.stored(rows.windows) | {name: rows.truth[name] for name in MODES}
    results = []
    for mixed in (False, True):
        monkeypatch.setattr(torch_backend, "has_fast_bfloat16", lambda: mixed)  # noqa: B023
        learner = torch_backend.make_learner(plan.recipe, plan.recipe.training, 0, Team())
        results.append((learner.assess(batch)[0], learner.step(batch, 1e-4)))
    (full_answer, full_loss), (mixed_answer, mixed_loss) = results
    assert mixed_answer == full_answer and 0 < abs(mixed_loss / full_loss - 1) < 0.02


KERAS_IN_BFLOAT16 = """
import numpy as np, kilohertz
from kilohertz.training import backend, keras_backend
recipe = kilohertz.load_recipe("supernova/paper")
keras_backend.has_fast_bfloat16 = lambda: True
learner = keras_backend.make_learner(recipe, recipe.training, 0, backend.Team())
batch = {"scalogram": np.random.default_rng(0).random((4, 1, 64, 64)), "slope_hz_per_s": np.full(4, 1000.0)}
assert learner.step(batch, 1e-4) > learner.step(batch, 1e-4)
assert "bfloat16" in {layer.compute_dtype for layer in learner._model.layers}
assert {each.dtype.name for each in [learner.assess(batch)[1], *learner.weights().values()]} == {"float32"}
"""


@pytest.mark.slow
def test_resnet50_learns_in_mixed_precision_and_keeps_float32_weights():
    assert subprocess.run([sys.executable, "-c", KERAS_IN_BFLOAT16]).returncode == 0
