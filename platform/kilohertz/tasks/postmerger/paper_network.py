"""The post-merger paper's CNN, with its losses."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from kilohertz.arrays import Array
from kilohertz.tasks.postmerger.architectures import MODE_HEADS, MODES
from kilohertz.tasks.postmerger.spectrogram import BAND_HZ, BANDS
from kilohertz.training.torch_network import Network, Tensors

CHANNELS = (64, 128, 256, 512, 512, 256)
KERNELS = (7, 5, 5, 3, 3, 3)
POOL_AFTER = (0, 2, 4)
GROUPS = 32
FOCAL_GAMMA = 2
FREQUENCY_WEIGHT = 10
SPREAD_WEIGHT = 0.05
SMALLEST_SPREAD = 1e-3  # of the band, which is 2 Hz


def _head(outputs: int, dropout: float) -> nn.Sequential:
    hidden = [
        layer
        for shape in ((256, 256), (256, 128))
        for layer in (nn.Linear(*shape), nn.ReLU(), nn.Dropout(dropout))
    ]
    return nn.Sequential(*hidden, nn.Linear(128, outputs))


class PaperNetwork(Network):
    """Its outputs are the detection logit, then each mode's frequency and spread as shares of the band."""

    def __init__(self, edges: Array, dropout: float, dropout_passes: int) -> None:
        super().__init__(edges)
        self.dropout_passes = dropout_passes
        layers: list[nn.Module] = []
        for index, (inputs, outputs, kernel) in enumerate(
            zip((BANDS, *CHANNELS), CHANNELS, KERNELS, strict=False)
        ):
            layers += [
                nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2),
                nn.GroupNorm(GROUPS, outputs),
                nn.ReLU(),
            ]
            layers += [nn.MaxPool2d(2)] * (index in POOL_AFTER)
        self.encoder = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(dropout))
        self.encoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.detection = _head(1, dropout)
        self.modes = nn.ModuleList(_head(2, dropout) for _ in range(MODE_HEADS))

    def forward(self, features: Tensors) -> Tensor:
        spectrogram = features["spectrogram"].contiguous(memory_format=torch.channels_last)
        with self.reduced_precision(spectrogram):  # not the heads, where bfloat16 would round to 8 Hz
            encoded = self.encoder(spectrogram).float()
        frequency, spread = torch.stack([head(encoded) for head in self.modes], dim=2).unbind(dim=1)
        # Start mid-band, where the clamp in the loss passes gradients.
        return torch.cat(
            [self.detection(encoded), frequency + 0.5, (spread - 2).exp() + SMALLEST_SPREAD], dim=1
        )

    def loss(self, outputs: Tensor, target: Tensor, batch: Tensors) -> Tensor:
        logit, frequency, spread = outputs.split([1, MODE_HEADS, MODE_HEADS], dim=1)
        cross_entropy = functional.binary_cross_entropy_with_logits(
            logit[:, 0], target.isfinite().float(), reduction="none"
        )
        focal = (1 - (-cross_entropy).exp()) ** FOCAL_GAMMA * cross_entropy

        labels = (torch.stack([batch[mode] for mode in MODES], dim=1) - BAND_HZ[0]) / (
            BAND_HZ[1] - BAND_HZ[0]
        )
        in_band = (labels >= 0) & (labels <= 1)  # false for NaN too, so rows without a signal drop out
        squared_error = (frequency[:, : len(MODES)].clamp(0, 1) - labels.nan_to_num()) ** 2
        # The spreads learn the errors' size by a Gaussian likelihood, which leaves the frequencies alone.
        spread = spread[:, : len(MODES)]
        misfit = (spread / SMALLEST_SPREAD).log() + squared_error.detach() / (2 * spread**2)
        modes = ((FREQUENCY_WEIGHT * squared_error + SPREAD_WEIGHT * misfit) * in_band).sum(dim=1)
        loss: Tensor = (focal + modes).mean()
        return loss
