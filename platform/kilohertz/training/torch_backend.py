"""Training and prediction in PyTorch, on CUDA when it is present."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel

from kilohertz.arrays import Array, Columns
from kilohertz.config.fitting import MOMENTUM_MEANS, Training
from kilohertz.errors import InputError
from kilohertz.task import Recipe
from kilohertz.training.backend import MISFIT, Team, Weights
from kilohertz.training.torch_network import Network, Tensors

OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": torch.optim.SGD,
    "rmsprop": torch.optim.RMSprop,
    "adagrad": torch.optim.Adagrad,
    "adadelta": torch.optim.Adadelta,
    "adam": torch.optim.Adam,
    "adamax": torch.optim.Adamax,
    "nadam": torch.optim.NAdam,
    "adamw": torch.optim.Adam,  # `step` applies the decoupled decay
}


def use_threads(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # the odds of cells far from a loud signal would be denormal, and slow


def _device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


def _to_tensors(columns: Columns, device: torch.device) -> Tensors:
    return {name: torch.tensor(values).to(device).float() for name, values in columns.items()}


def _to_arrays(tensors: Tensors) -> Weights:
    return {name: np.array(tensor.numpy(force=True), order="C") for name, tensor in tensors.items()}


def _load(network: Network, weights: Weights) -> None:
    try:
        network.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    except RuntimeError:
        raise InputError(MISFIT) from None


def make_optimizer(network: torch.nn.Module, training: Training) -> torch.optim.Optimizer:
    options: dict[str, Any] = {"lr": training.learning_rate, "foreach": True}
    if training.momentum is not None:
        is_beta = MOMENTUM_MEANS[training.optimizer] == "beta_1"
        options |= {"betas": (training.momentum, 0.999)} if is_beta else {"momentum": training.momentum}
    return OPTIMIZERS[training.optimizer](network.parameters(), **options)


class TorchLearner:
    def __init__(self, recipe: Recipe, training: Training, seed: int, team: Team) -> None:
        self.reseed(seed)
        self._device = _device()
        self._network: Network = recipe.model.build().to(self._device)
        self._network.mixed_precision = recipe.model.large and has_fast_bfloat16()
        self._team = team
        self._in_step = DistributedDataParallel(self._network) if team.size > 1 else self._network
        self._optimizer = make_optimizer(self._network, training)
        self._training = training
        self._target = recipe.quantity.key()

    @property
    def parameters(self) -> int:
        return sum(parameter.numel() for parameter in self._network.parameters())

    def reseed(self, seed: int) -> None:
        torch.manual_seed(seed)

    def _run(self, network: torch.nn.Module, batch: Columns) -> tuple[torch.Tensor, torch.Tensor]:
        tensors = _to_tensors(batch, self._device)
        outputs = network(self._network.front_end(tensors))
        return self._network.loss(outputs, tensors[self._target], tensors), outputs

    def step(self, batch: Columns, learning_rate: float) -> float:
        self._network.train()
        self._optimizer.zero_grad()
        own, share = self._team.part_of(batch)
        loss = self._run(self._in_step, own)[0]
        loss.backward(torch.full_like(loss, share * self._team.size))  # the team's gradients are averaged
        (group,) = self._optimizer.param_groups
        if self._training.clip_norm:
            torch.nn.utils.clip_grad_norm_(group["params"], self._training.clip_norm, foreach=True)
        if self._training.weight_decay:
            for parameter in group["params"]:
                parameter.data.mul_(1 - learning_rate * self._training.weight_decay)
        group["lr"] = learning_rate
        self._optimizer.step()
        return float(self.total(np.array([share * loss.item()]))[0])

    def total(self, values: Array) -> Array:
        if self._team.size == 1:
            return values
        summed = torch.tensor(values, device=self._device)
        torch.distributed.all_reduce(summed)
        return summed.numpy(force=True)

    def assess(self, batch: Columns) -> tuple[float, Array]:
        self._network.eval()
        with torch.no_grad():
            loss, outputs = self._run(self._network, batch)
        return loss.item(), outputs.numpy(force=True)

    def weights(self) -> Weights:
        return _to_arrays(self._network.state_dict())

    def optimizer_state(self) -> Weights:
        slots = self._optimizer.state_dict()["state"].items()
        return _to_arrays({f"{index}.{name}": value for index, own in slots for name, value in own.items()})

    def restore(self, weights: Weights, optimizer_state: Weights) -> None:
        _load(self._network, weights)
        slots: dict[int, Tensors] = {}
        for key, values in optimizer_state.items():
            index, name = key.split(".")
            slots.setdefault(int(index), {})[name] = torch.tensor(values)
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": slots})


make_learner = TorchLearner


def load_networks(recipe: Recipe, members: list[Weights]) -> list[Network]:
    networks: list[Network] = [recipe.model.build() for _ in members]
    for network, weights in zip(networks, members, strict=True):
        _load(network, weights)
    return networks


def make_ensemble(recipe: Recipe, members: list[Weights]) -> Callable[[Columns], Array]:
    device, networks = _device(), load_networks(recipe, members)
    passes = networks[0].dropout_passes
    for network in networks:
        network.to(device).train(passes > 0)
    together = networks[0].together(networks)

    def predict(features: Columns) -> Array:
        with torch.inference_mode(), torch.random.fork_rng(enabled=passes > 0):
            if passes:
                torch.manual_seed(0)  # the same question gets the same answer
            return together(networks[0].front_end(_to_tensors(features, device))).numpy(force=True)

    return predict
