"""Each frequency's log odds, as a weighted sum of the filters' powers there."""

from torch import Tensor, nn

from kilohertz.arrays import Array
from kilohertz.training.torch_network import Network, Tensors


class WeighingNetwork(Network):
    def __init__(self, edges: Array, filters: int, channels: int) -> None:
        super().__init__(edges)
        self.controls = nn.Sequential(
            nn.Conv1d(filters, channels, 9, padding="same", dilation=4),
            nn.ReLU(),
            nn.Conv1d(channels, 1 + filters, 9, padding="same", dilation=8),
        )

    def forward(self, features: Tensors) -> Tensor:
        power = features["power"]
        controls = self.controls(power.log1p())
        return controls[:, 0] - 8 + ((0.3 + 0.1 * controls[:, 1:]) * power).sum(dim=1)
