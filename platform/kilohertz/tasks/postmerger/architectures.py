"""The post-merger models, as a recipe describes them. PyTorch loads only when one is built."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import log_expit, log_softmax, logsumexp

from kilohertz.arrays import Array, midpoints
from kilohertz.metrics.posterior import Evidence
from kilohertz.task import Architecture
from kilohertz.tasks.postmerger.baseband import BANDWIDTH_HZ, LOWEST_HZ
from kilohertz.tasks.postmerger.spectrogram import BAND_HZ

MODES = ("f_peak_hz", "f_lower_mode_hz", "f_upper_mode_hz")
MODE_HEADS = 5  # the paper leaves two of them without labels


class Spectral(Architecture):
    kind: Literal["spectral"]
    channels: Annotated[int, Field(ge=4, le=512)] = 16

    @property
    def edges(self) -> Array:
        return LOWEST_HZ - 0.5 + np.arange(BANDWIDTH_HZ + 1)

    def build(self) -> Any:
        from kilohertz.tasks.postmerger.spectral_network import SpectralNetwork

        return SpectralNetwork(self.edges, self.channels)


class PaperCnn(Architecture):
    large: ClassVar[bool] = True

    kind: Literal["cnn"]
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.3
    dropout_passes: Annotated[int, Field(ge=0, le=100)] = 0
    """Monte Carlo dropout: passes of each member at prediction. 0 turns it off."""

    @property
    def edges(self) -> Array:
        return np.linspace(1800, 4300, 1251)  # a time warp carries some signals past the band

    def build(self) -> Any:
        from kilohertz.tasks.postmerger.paper_network import PaperNetwork

        return PaperNetwork(self.edges, self.dropout, self.dropout_passes)

    def evidence(self, outputs: Array) -> Evidence:
        """The members' mean probability, spread over a Gaussian of their own and their mutual variance."""
        logits, shares, spreads = np.split(outputs, [1, 1 + MODE_HEADS], axis=2)
        log_odds = logsumexp(log_expit(logits), axis=0) - logsumexp(log_expit(-logits), axis=0)
        width_hz = BAND_HZ[1] - BAND_HZ[0]
        modes_hz = BAND_HZ[0] + width_hz * np.clip(shares, 0, 1)
        mean_hz, epistemic_hz = (
            modes_hz.mean(axis=0),
            modes_hz[..., 0].std(axis=0, ddof=min(len(outputs) - 1, 1)),
        )
        variance = np.mean((width_hz * spreads[..., 0]) ** 2, axis=0) + epistemic_hz**2
        offsets_hz = midpoints(self.edges) - mean_hz[:, :1]
        posterior = log_softmax(-0.5 * offsets_hz**2 / variance[:, None], axis=1)
        extras = {"f_peak_epistemic_hz": epistemic_hz} | {
            mode: mean_hz[:, MODES.index(mode)] for mode in MODES[1:]
        }
        return Evidence((log_odds + posterior).astype(np.float32), self.edges, extras)
