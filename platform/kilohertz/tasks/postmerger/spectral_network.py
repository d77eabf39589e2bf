"""The default network: matched filters, weighed by a small network that slides along frequency."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from kilohertz.arrays import Array
from kilohertz.tasks.postmerger.baseband import CONTEXT_REACHES, TIMES_S
from kilohertz.training.torch_network import Network, Tensors

COARSE_BINS = 192  # 16 Hz apart: enough for short filters, and the grid that the network works on
FINE_PER_COARSE = 4  # 4 Hz apart, for long filters
CELLS_PER_FINE = 4  # 1 Hz apart, by interpolation
SIDE_POOL = 4
PASSBAND_BINS = 33  # coarse ones; they hold nearly all of each filter's response
COMPRESSION_POWER = 150  # about SNR 17; louder windows are scaled down to keep gradients in range

TIMES_MS = 1000 * TIMES_S


def _decay(start_ms: float, damping_ms: float, shape: float = 1) -> Array:
    age_ms = TIMES_MS - start_ms
    return np.asarray(
        np.clip(age_ms / 1.5 + 0.5, 0, 1) * np.exp(-((np.maximum(age_ms, 0) / damping_ms) ** shape))
    )


def _bump(centre_ms: float, width_ms: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((TIMES_MS - centre_ms) / width_ms) ** 2))


def _unit_norm(envelopes: list[Array], span: slice) -> Tensor:
    stacked = np.array(envelopes)[:, span]
    stacked[stacked < 1e-6] = 0
    stacked /= np.linalg.norm(stacked, axis=1, keepdims=True)
    return torch.tensor(np.stack([stacked, stacked], axis=2), dtype=torch.float32)


def _passbands(filters: list[Tensor]) -> Tensor:
    """[filter, coarse bin from its centre]: the share of each filter's noise that comes from there."""
    fine_bins = 5 * COARSE_BINS
    power = torch.cat([_power(each[None], fine_bins)[0] for each in filters])
    centred = power.roll(5 * PASSBAND_BINS // 2, dims=1)[:, : 5 * PASSBAND_BINS]
    shares: Tensor = centred.unflatten(1, (PASSBAND_BINS, 5)).sum(dim=2)
    return shares / shares.sum(dim=1, keepdim=True)


def _power(pairs: Tensor, bins: int) -> Tensor:
    """Series are pairs of real numbers outside the FFT, because ONNX has no complex arithmetic."""
    padded = functional.pad(pairs, (0, 0, 0, bins - pairs.shape[2])) if bins > pairs.shape[2] else pairs
    if torch.compiler.is_exporting():
        padded = padded.double()  # in float32, ONNX Runtime's transform loses two digits
    spectrum = torch.view_as_real(torch.fft.fft(torch.view_as_complex(padded))).float()
    return torch.addcmul(spectrum[..., 0].square(), spectrum[..., 1], spectrum[..., 1])


class CubicUpsample(nn.Module):
    """Catmull-Rom interpolation along the last axis, in blocks, which makes it one efficient product."""

    BLOCK = 16
    matrix: Tensor

    def __init__(self, factor: int) -> None:
        super().__init__()
        gap = np.abs(np.arange(-1, self.BLOCK + 2)[:, None] - np.arange(self.BLOCK * factor) / factor)
        weights = np.where(gap < 1, 2 - 5 * gap**2 + 3 * gap**3, (1 - gap) * np.maximum(2 - gap, 0) ** 2) / 2
        self.register_buffer("matrix", torch.tensor(weights, dtype=torch.float32), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        blocks = functional.pad(values, (1, 2), mode="replicate").unfold(-1, self.BLOCK + 3, self.BLOCK)
        return (blocks.contiguous() @ self.matrix).flatten(-2)


def _along_frequency(inputs: int, outputs: int, width: int, dilation: int = 1, copies: int = 1) -> nn.Conv2d:
    """Two-dimensional only because that has the fast channels-last kernels."""
    spread = {"padding": (0, dilation * (width // 2)), "dilation": (1, dilation)}
    return nn.Conv2d(copies * inputs, copies * outputs, (1, width), groups=copies, **spread)  # type: ignore[arg-type]


class Spectra(NamedTuple):
    seen: Tensor  # [row, channel, 1, coarse bin]: what the network looks at
    coarse: Tensor  # [row, filter, coarse bin]: power, which is the log likelihood ratio of that filter
    fine: Tensor  # [row, filter, fine bin]: the same for long filters
    log_scale: Tensor  # [row, 1]: by how much a loud window was scaled down


class SpectralNetwork(Network):
    """Each frequency's log odds is a weighted sum of matched-filter powers there, plus a bias.

    The network sets the weights and the bias from the filters' magnitudes nearby, the side peaks, the whole
    band and the off-source spectra. The precision thus comes from the filters, and the judgement from it.
    """

    long_filters: Tensor
    early_filters: Tensor
    late_filters: Tensor
    passbands: Tensor

    def __init__(self, edges: Array, channels: int, members: int = 1) -> None:
        super().__init__(edges)
        self.edges, self.channels, self.members = edges, channels, members
        long = [_decay(-1.5, 21, shape=4), _decay(0.5, 10), _decay(0, 25), _decay(0, 65)]
        # Three starts span the error in the merger's time. The bumps expose glitches and collapse.
        decays = [_decay(start, damping) for damping in (2.5, 6) for start in (-1, 0.7, 2.4)]
        bumps = [
            _bump(*each)
            for each in ((-4.5, 1.5), (-1.5, 0.8), (0.5, 0.8), (3, 1.2), (7, 2), (13, 3.5), (26, 7))
        ]
        late = [_bump(58, 10), _bump(85, 10)]
        buffers = {
            "long_filters": _unit_norm(long, slice(None)),
            "early_filters": _unit_norm(decays + bumps, slice(COARSE_BINS)),
            "late_filters": _unit_norm(late, slice(-COARSE_BINS, None)),
        }
        buffers["passbands"] = _passbands(list(buffers.values()))
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self.weighed = len(decays)
        self.to_fine, self.to_cells = CubicUpsample(FINE_PER_COARSE), CubicUpsample(CELLS_PER_FINE)
        seen = len(long) * FINE_PER_COARSE + len(decays + bumps + late) + CONTEXT_REACHES
        layer = partial(_along_frequency, copies=members)
        self.entry = _along_frequency(seen, members * channels, 3)
        self.position = nn.Parameter(torch.zeros(1, members * channels, 1, COARSE_BINS // SIDE_POOL))
        self.squeeze = layer(channels, channels // 2, 1)
        self.side_peaks = layer(channels // 2, channels, 17, dilation=2)
        self.whole_band = nn.Linear(channels + 1, members * channels)
        self.near = layer(channels, channels, 3, dilation=2)
        self.far = layer(channels, channels, 3)
        self.exit = layer(channels, 1 + self.weighed + len(long), 1)
        with torch.no_grad():
            self.exit.weight.mul_(0.1)
            self.exit.bias.zero_()  # type: ignore[union-attr]

    def together(self, members: Sequence[Self]) -> Callable[[Spectra], Tensor]:
        """One network whose groups of channels are the members, which takes a fifth of the calls."""
        wide = SpectralNetwork(self.edges, self.channels, len(members))
        states = [member.state_dict() for member in members]
        wide.load_state_dict(
            {name: torch.cat([each[name] for each in states], int(name == "position")) for name in states[0]}
        )
        wide.to(self.centres.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        return lambda spectra: wide.by_member(spectra).transpose(0, 1)

    def front_end(self, features: Tensors) -> Spectra:
        series = features["baseband"][:, None]
        fine = _power(series * self.long_filters, COARSE_BINS * FINE_PER_COARSE)
        early, late = (
            series[:, :, :COARSE_BINS] * self.early_filters,
            series[:, :, -COARSE_BINS:] * self.late_filters,
        )
        coarse = _power(torch.cat([early, late], dim=1), COARSE_BINS)
        if "gain" in features:
            fine, coarse = self._per_unit_noise(fine, coarse, features["gain"])
        loudest = torch.maximum(fine.amax(dim=(1, 2)), coarse.amax(dim=(1, 2)))
        scale = (1 + (loudest / COMPRESSION_POWER) ** 2)[:, None, None] ** -0.4
        fine, coarse = fine * scale, coarse * scale
        folded = fine.unflatten(2, (COARSE_BINS, FINE_PER_COARSE)).mT.flatten(1, 2)
        magnitudes = torch.cat([coarse, folded], dim=1).sqrt_().sub_(0.9).mul_(0.6)
        seen = torch.cat([magnitudes, 2 * features["context"]], dim=1)[:, :, None]
        seen = seen.contiguous(memory_format=torch.channels_last)
        return Spectra(seen, coarse[:, : self.weighed], fine, scale[:, 0].log())

    def _per_unit_noise(self, fine: Tensor, coarse: Tensor, gain: Tensor) -> tuple[Tensor, Tensor]:
        """The series was weighed by `gain`, and so was the noise in each filter."""
        padded = functional.pad(gain.square()[:, None], (PASSBAND_BINS // 2,) * 2, mode="replicate")
        variance = functional.conv1d(padded, self.passbands[:, None])
        long, short = variance.split([fine.shape[1], coarse.shape[1]], dim=1)
        return fine / self.to_fine(long.log()).exp(), coarse / short

    def forward(self, spectra: Spectra) -> Tensor:
        return self.by_member(spectra).squeeze(1)

    def by_member(self, spectra: Spectra) -> Tensor:
        """[row, member, cell]"""
        hidden = self.entry(spectra.seen).relu_()
        pooled = functional.avg_pool2d(hidden, (1, SIDE_POOL))
        wide = self.side_peaks(self.squeeze(pooled).relu_()) + self.position + self._summary(pooled, spectra)
        hidden = (
            hidden + self.near(hidden).add_(functional.interpolate(wide, scale_factor=(1, SIDE_POOL))).relu_()
        )
        controls = self.exit(self.far(hidden).relu_())[:, :, 0].contiguous().unflatten(1, (self.members, -1))

        weights = 0.06 + 0.2 * controls[:, :, 1:]
        short_weights, long_weights = weights.split([self.weighed, len(self.long_filters)], dim=2)
        bias = 4 * controls[:, :, 0] - 10 + (short_weights * spectra.coarse[:, None]).sum(dim=2)
        # Steps between bins would pull a sharp peak aside, so the weights are interpolated too.
        weighed = (
            self.to_fine(long_weights.flatten(1, 2)).unflatten(1, (self.members, -1)) * spectra.fine[:, None]
        ).sum(dim=2)
        cells: Tensor = self.to_cells(self.to_fine(bias) + weighed)
        return cells

    def _summary(self, pooled: Tensor, spectra: Spectra) -> Tensor:
        """Each member's view of the whole band, from its own channels' peaks and the window's scale."""
        peaks = pooled.amax(dim=(2, 3)).unflatten(1, (self.members, 1, -1))
        weight = self.whole_band.weight
        mixed = (peaks * weight[:, :-1].unflatten(0, (self.members, -1))).sum(dim=3).flatten(1)
        summary: Tensor = mixed + spectra.log_scale * weight[:, -1] + self.whole_band.bias
        return summary[:, :, None, None]
