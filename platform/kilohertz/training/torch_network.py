"""The base class of a task's PyTorch networks."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from kilohertz.arrays import Array, midpoints

Tensors = dict[str, Tensor]


class Network(nn.Module):
    """By default it gives each cell's log odds against no signal, and learns by one cross-entropy."""

    dropout_passes = 0  # if set, prediction keeps dropout on for this many passes
    mixed_precision = False  # set while a large model trains on a device that gains by it

    def __init__(self, edges: Array) -> None:
        super().__init__()
        self.centres: Tensor
        self.register_buffer("centres", torch.tensor(midpoints(edges)).float(), persistent=False)

    def front_end(self, features: Tensors) -> Any:
        """Fixed processing ahead of `forward`. An ensemble runs it once for all members."""
        return features

    def together(self, members: Sequence[Self]) -> Callable[[Any], Tensor]:
        """From the front end to [member, row, output]. A network may know a faster way than one by one."""
        passes = range(max(self.dropout_passes, 1))
        return lambda front: torch.stack([member(front) for member in members for _ in passes])

    def reduced_precision(self, inputs: Tensor) -> torch.autocast:
        """A large network's `forward` wraps in this the layers that can bear bfloat16."""
        return torch.autocast(inputs.device.type, torch.bfloat16, self.mixed_precision and self.training)

    def loss(self, outputs: Tensor, target: Tensor, batch: Tensors) -> Tensor:
        """`target` is NaN without a signal. A label is shared between the two nearest cells."""
        is_signal = target.isfinite()
        value = target.nan_to_num().clamp(self.centres[0], self.centres[-1])
        below = (torch.bucketize(value, self.centres) - 1).clamp(min=0)
        share = (value - self.centres[below]) / (self.centres[below + 1] - self.centres[below])
        cells = torch.stack([below, below + 1], dim=1)
        posterior = outputs.log_softmax(dim=1).gather(1, cells)
        log_odds = outputs.gather(1, cells)[:, 0] - posterior[:, 0]  # logsumexp, from the faster kernel
        labelled = (log_odds + torch.lerp(posterior[:, 0], posterior[:, 1], share)) * is_signal
        return (functional.softplus(log_odds) - labelled).mean()
