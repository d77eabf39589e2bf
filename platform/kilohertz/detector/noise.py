"""What every source of noise supplies."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.conditioning import MARGIN_S, Window
from kilohertz.config.rows import Split
from kilohertz.dsp.spectrum import Psd


@dataclass(frozen=True)
class Stretch:
    """Gapless strain at the window's sample rate, and where its windows begin."""

    strain: Array
    starts: Array
    start_gps: float = np.nan
    true_psd: Psd | None = None
    wanders: bool = False  # known only of synthetic noise


class NoiseSource(Protocol):
    @property
    def detectors(self) -> list[str]: ...

    @property
    def identity(self) -> Any:
        """What the noise depends on outside the recipe, as JSON."""

    def distinct_windows(self, detector: str, split: Split) -> float:
        """How many windows the detector can give before it must overlap them."""

    def draw(self, detector: str, split: Split, rows: range, rng: np.random.Generator) -> list[Stretch]:
        """Stretches that between them hold this detector's windows number `rows`."""


def window_starts(length: int, window: Window, spacing: int) -> Array:
    """Evenly spaced windows whose analysed times keep the margin from both ends of a stretch."""
    margin = round(MARGIN_S * window.sample_rate_hz)
    return np.arange(margin, length - margin + 1, spacing) - window.lead_samples
