"""How strain becomes whitened windows. A bundle carries these settings."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from kilohertz.arrays import Array
from kilohertz.config.strict import Count, Positive, Range, Settings, Share

MARGIN_S = 2.5  # data needed on either side of an analysed time
MIN_STRETCH_S = 16


class Window(Settings):
    sample_rate_hz: Annotated[int, Field(ge=256, le=65536, multiple_of=2)]
    """Strain at a higher rate is resampled to this one."""
    samples: Annotated[int, Field(ge=64)]
    """Length of the window."""
    lead_samples: Annotated[int, Field(ge=0)] = 0
    """How much of it precedes the analysed time."""

    @property
    def duration_s(self) -> float:
        return self.samples / self.sample_rate_hz

    def times_s(self, pad: int = 0) -> Array:
        """Each sample's time from the analysed time, with `pad` more samples at both ends."""
        return (np.arange(-pad, self.samples + pad) - self.lead_samples) / self.sample_rate_hz


class Conditioning(Settings):
    window: Window
    band_hz: Range
    """Corners of the zero-phase Butterworth band-pass."""
    butterworth_order: Annotated[int, Field(ge=1, le=24)] = 8
    """Order of each corner."""
    psd_segment_s: Annotated[float, Field(ge=1 / 64, le=4)]
    """Length of the half-overlapping Hann segments whose median is the PSD."""
    psd_median_bins: Count = 1
    """Width of a running median along frequency; 1 turns it off."""
    psd_line_ratio: Annotated[float, Field(gt=1)] | None = None
    """Bins above this multiple of that median are lines, and are not smoothed away."""
    psd_running_weight: Annotated[float, Field(gt=0, le=1)] | None = None
    """If set, the PSD is a running average in time, and each new estimate has this weight."""
    psd_floor: Share = 0
    """Lowest PSD allowed, as a share of its median in the band."""
    gain_cap: Annotated[float, Field(ge=1)] | None = None
    """Highest whitening gain allowed, as a multiple of its median in the band."""
    filter_s: Annotated[float, Field(ge=1 / 64)]
    """Length of the whitening filter. Half of it is spoiled at each end of a stretch."""
    gate_sigma: Annotated[float, Field(ge=6)] = 15
    """Whitened samples beyond this are painted out, except for windows that hold them."""
    context_reach_s: tuple[Positive, ...] = ()
    """The model also sees the mean off-source spectrum within each of these distances of the window."""
    context_unrest_s: Annotated[float, Field(gt=0, le=2)] | None = None
    """If set, it also sees which frequencies rise and fall together off-source, over this length of time."""
    context_gain: bool = False
    """Whether the `spectral` model allows for the notches that whitening cuts into a signal at lines."""
    context_resolution_hz: Annotated[int, Field(ge=4)] = 16
    """Width of those spectra's bins."""

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        window = self.window
        if not self.band_hz[0] < self.band_hz[1] < window.sample_rate_hz / 2:
            raise ValueError(f"band_hz must be a band below half of sample_rate_hz ({window.sample_rate_hz})")
        if window.lead_samples >= window.samples:
            raise ValueError("window.lead_samples must be less than window.samples")
        if np.abs(window.times_s()).max() + self.filter_s / 2 > MARGIN_S:
            raise ValueError(f"the window plus half of filter_s must end within {MARGIN_S} s of its time")
        return self
