"""The compact default network: clean the picture, sum it along lines, and judge each line."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kilohertz.arrays import Array
from kilohertz.tasks.supernova.features import CONTEXT_REACHES, FREQUENCIES_HZ, WINDOW, frame_times_s
from kilohertz.tasks.supernova.lines import PIVOTS_HZ, SLOPES_HZ_PER_S, line_weights
from kilohertz.training.sparse_product import SparseProduct
from kilohertz.training.torch_network import Network, Tensors

QUARTERS = 4  # each is summed apart, which shows where a ridge ends and how it bends


class RidgeNetwork(Network):
    def __init__(self, edges: Array, channels: int, caution: float) -> None:
        super().__init__(edges)
        self.caution = caution
        times_s = frame_times_s(WINDOW.times_s()).reshape(-1, 2).mean(axis=1)
        weights = torch.tensor(line_weights(times_s)).flatten(2).permute(2, 0, 1) / 3
        in_quarter = (
            torch.arange(len(times_s)) * QUARTERS // len(times_s) == torch.arange(QUARTERS)[:, None, None]
        )
        self.sum_lines = SparseProduct((weights[:, None] * in_quarter).flatten(2).flatten(0, 1))
        pixel_channels, maps = max(8, channels // 2), max(2, channels // 4)
        self.entry = nn.Conv2d(3, pixel_channels, (3, 4), stride=(1, 2), padding=1)
        self.off_source = nn.Conv1d(CONTEXT_REACHES + 1, pixel_channels, 3, padding=1)
        self.by_frequency = nn.Conv1d(3, pixel_channels, 5, padding=2)
        self.by_time = nn.Conv1d(3, pixel_channels, 4, stride=2, padding=1)
        self.frequency_bias = nn.Parameter(torch.zeros(pixel_channels, len(FREQUENCIES_HZ)))
        self.time_bias = nn.Parameter(torch.zeros(pixel_channels, len(times_s)))
        self.clean = nn.Conv2d(pixel_channels, pixel_channels, 3, padding=1)
        self.to_maps = nn.Conv2d(pixel_channels, maps, 1)
        self.compare = nn.Conv2d(maps * QUARTERS, channels, 3, padding=1)
        self.line_bias = nn.Parameter(torch.zeros(channels, len(SLOPES_HZ_PER_S), 1))
        self.whole_plane = nn.Linear(channels, channels)
        self.judge = nn.Conv2d(channels, channels, 3, padding=2, dilation=2)
        self.exit = nn.Conv2d(channels, 1, 1)

    def front_end(self, features: Tensors) -> tuple[Tensor, Tensor]:
        log_power = features["log_power"]
        # Linear power weighs pixels best at low SNR. Scaling it keeps a loud window within range.
        power = log_power.expm1()
        scale = 1 + power.mean(dim=(1, 2), keepdim=True) + power.amax(dim=(1, 2), keepdim=True) / 30
        excess = 2 * (log_power - 0.6)
        # The third picture is what the restless bands would show, if they flared as a whole at each time.
        unrest = features["context"][:, -1, :, None].relu()
        flare = (unrest * excess).sum(dim=1, keepdim=True) / (unrest.sum(dim=1, keepdim=True) + 5)
        flaring = 3 * unrest * functional.avg_pool1d(flare, 5, 1, 2)
        image = torch.stack([excess, 2 * (power - 1) / scale, flaring], dim=3).permute(0, 3, 1, 2)
        return image, 2 * features["context"]

    def forward(self, front: tuple[Tensor, Tensor]) -> Tensor:
        image, context = front
        # Wandering bands fill a row and glitches fill a column, so each pixel learns of both.
        rows = self.by_frequency(image.mean(dim=3)) + self.off_source(context) + self.frequency_bias
        columns = self.by_time(image.mean(dim=2)) + self.time_bias
        hidden = self.entry(image).add_(_last(rows[..., None])).add_(_last(columns[:, :, None])).relu_()
        maps = self.to_maps(self.clean(hidden).add_(hidden).relu_())

        sums = self.sum_lines(maps.permute(2, 3, 1, 0).flatten(2).flatten(0, 1))
        plane = _last(sums.view(len(SLOPES_HZ_PER_S), len(PIVOTS_HZ), -1, maps.shape[0]).permute(3, 2, 0, 1))

        hidden = self.compare(plane).add_(_last(self.line_bias[None])).relu_()
        summary = self.whole_plane(hidden.mean(dim=(2, 3)))[:, :, None, None]
        line_log_odds: Tensor = 3 * self.exit(self.judge(hidden).add_(summary).add_(hidden).relu_())[:, 0] - 7
        return line_log_odds.logsumexp(dim=2)

    def loss(self, outputs: Tensor, target: Tensor, batch: Tensors) -> Tensor:
        """Wandering noise and glitches can pass for signals, so their true odds outrank quiet noise's.

        Adding to them here teaches the network to take as much away.
        """
        doubts = batch["wanders"] + batch["has_glitch"]
        return super().loss(outputs + self.caution * doubts[:, None], target, batch)


def _last(values: Tensor) -> Tensor:
    return values.contiguous(memory_format=torch.channels_last)
