"""What goes into a dataset's rows, apart from the task's own signals."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from kilohertz.config.conditioning import MIN_STRETCH_S
from kilohertz.config.strict import NonNegative, Positive, Range, Settings, Share

Split = Literal["train", "validation", "test", "background"]
STORED_SPLITS: tuple[Split, ...] = ("train", "validation", "test")


class Dataset(Settings):
    train_rows: Annotated[int, Field(ge=32, le=10**9)]
    """Rows to train on. The other splits follow it."""
    split: tuple[Positive, Positive, Positive] = (70, 15, 15)
    """Relative sizes of the training, validation and test splits."""
    injected_share: Annotated[float, Field(gt=0, le=1)] = 0.5
    """Share of rows that get a waveform."""
    waveforms: Annotated[int, Field(ge=3, le=20_000)] | None = None
    """Size of a fixed set of waveforms, shared out among the splits. By default each row has its own."""
    catalogues: tuple[str, ...] = ()
    """Catalogue files of simulations to inject instead, shared out among the splits by group."""
    detectors: Literal["separate", "together"] = "separate"
    """Whether a row holds one detector, each in turn, or all of them as channels."""
    stretch_s: Annotated[int, Field(ge=MIN_STRETCH_S, le=512)] = 32
    """Noise is whitened in stretches of this length, in training and in prediction."""
    spacing_s: Positive | None = None
    """Time between windows. By default they touch."""

    def share_out(self, total: int) -> dict[Split, int]:
        train, validation = (max(1, round(total * part / sum(self.split))) for part in self.split[:2])
        train = min(train, total - validation - 1)
        return {"train": train, "validation": validation, "test": total - train - validation}

    @property
    def rows(self) -> dict[Split, int]:
        total = round(self.train_rows * sum(self.split) / self.split[0])
        validation = max(1, round(self.train_rows * self.split[1] / self.split[0]))
        test = max(1, total - self.train_rows - validation)
        return {"train": self.train_rows, "validation": validation, "test": test}


class Line(Settings):
    frequency_hz: Positive
    width_hz: Annotated[float, Field(ge=0.25)] = 0.25
    """Standard deviation of its Gaussian profile."""
    height: Positive = 100
    """Peak PSD, as a multiple of the curve's."""


class Noise(Settings):
    source: Literal["synthetic", "real"] = "synthetic"
    """Neither ever stands in for the other."""
    files: tuple[str, ...] = ()
    """Real: strain files or glob patterns."""
    avoid_gps: tuple[float, ...] = ()
    """Real: times of events, beyond the catalogued ones. No window comes within 2 s of one."""
    curves: tuple[str, ...] = ()
    """Synthetic: one detector per entry, as CURVE or DETECTOR=CURVE. CURVE is a name or an ASD file."""
    lines: tuple[Line, ...] = ()
    """Synthetic: lines in every stretch."""
    random_lines: Annotated[int, Field(ge=0, le=1000)] = 0
    """Synthetic: the most lines at random frequencies in one stretch."""
    drift: Annotated[float, Field(ge=0, lt=1)] = 0
    """Synthetic: largest slow change in amplitude within a stretch, as a share."""
    wandering_share: Share = 0
    """Synthetic: share of stretches with bands whose power wanders, and sometimes a roaming line."""
    heavy_tail_share: Share = 0
    """Synthetic: share of samples drawn from Student's t with 3 degrees of freedom."""
    scattering_per_hour: Annotated[float, Field(ge=0, le=3600)] = 0
    """Synthetic: rate of scattered-light transients at 10-100 Hz."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.source == "real" and not self.files:
            raise ValueError("source is real, so list the strain files in noise.files")
        if self.source == "synthetic" and self.files:
            raise ValueError("files are listed but source is synthetic: set noise.source to real")
        if self.source == "synthetic" and not self.curves:
            raise ValueError("source is synthetic, so name at least one curve in noise.curves")
        return self


class Glitches(Settings):
    classes: Literal["generic", "sweeping", "gravity_spy"] = "generic"
    """Tones and bursts all over the band; those and whistles that cross it; or the 22 Gravity Spy classes."""
    positions: Annotated[tuple[Share, ...], Field(min_length=2)] = (0, 1)
    """Where they fall, as shares of the window. Neighbouring values enclose equal numbers."""
    share_with_signal: Share = 0
    """Share of rows with a waveform that also get a glitch."""
    share_without_signal: Share = 0
    """Share of the other rows that get one."""


class Strengths(Settings):
    time_shift_s: Annotated[float, Field(ge=0, le=0.1)] = 0
    """Largest error in the signal's time."""
    time_warp: Annotated[float, Field(ge=0, le=0.3)] = 0
    """Largest change in the signal's speed, as a share. Labels follow."""
    phase_shift_deg: NonNegative = 0
    """Largest rotation of the signal's phase."""
    amplitude_error: Annotated[float, Field(ge=0, lt=1)] = 0
    """Largest change in the signal's amplitude, as a share. The SNR label follows."""
    psd_error: Annotated[float, Field(ge=0, lt=1)] = 0
    """Largest smooth error in the PSD that whitens the window, as a share."""
    burst_share: Share = 0
    """Share of rows with a white-noise burst of 5-50 ms."""
    burst_amplitude: Range = (5, 15)
    """Its amplitude, as a multiple of the noise's."""


class Augmentation(Settings):
    train: Strengths = Strengths()
    validation: Strengths | None = None
    """For the validation and test splits. By default, as in training."""

    def of(self, split: Split) -> Strengths:
        return self.train if split == "train" else self.validation or self.train
