"""What a task supplies. A task is a subclass of `Recipe` that names its signals, features and networks."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from kilohertz.arrays import Array, Columns, concatenate, take
from kilohertz.config.conditioning import MARGIN_S, Conditioning, Window
from kilohertz.config.fitting import Ensemble, Evaluation, Search, Training
from kilohertz.config.rows import Augmentation, Dataset, Glitches, Noise
from kilohertz.config.strict import Knots, Range, Settings
from kilohertz.dsp.conditioning import Windows
from kilohertz.metrics.posterior import Evidence

FLOAT16_MAX = float(np.finfo(np.float16).max)
CACHED_ROWS = 64  # few enough for their intermediate arrays to stay in the processor's cache


@dataclass(frozen=True)
class Quantity:
    """What a task measures."""

    name: str
    unit: str  # as it appears in keys, such as "hz"
    unit_label: str
    distance_unit: str

    def key(self, bound: str = "") -> str:
        return "_".join(part for part in (self.name, bound, self.unit) if part)

    @property
    def distance_key(self) -> str:
        return f"distance_{self.distance_unit.lower()}"


@dataclass(frozen=True)
class Waveforms:
    """A batch of signals on a common time grid, in float32 and of order 1."""

    samples: Array  # [waveform, time]
    counted: Array  # [waveform, time]: what sets the loudness, such as the remnant without its merger
    strain_scale: Array  # the strain of a sample of 1, at unit distance
    truth: Columns  # `family`, the measured quantity (NaN for an impostor), and any other labels

    def hrss(self, sample_rate_hz: int) -> Array:
        """Of the counted part, in the samples' own units."""
        return np.asarray(np.linalg.norm(self.counted, axis=1) / sample_rate_hz**0.5)

    def take(self, rows: Array) -> "Waveforms":
        return Waveforms(
            self.samples[rows], self.counted[rows], self.strain_scale[rows], take(self.truth, rows)
        )

    @staticmethod
    def join(parts: Sequence["Waveforms"]) -> "Waveforms":
        arrays = (
            np.concatenate([getattr(part, name) for part in parts])
            for name in ("samples", "counted", "strain_scale")
        )
        samples, counted, strain_scale = arrays
        return Waveforms(samples, counted, strain_scale, concatenate([part.truth for part in parts]))


class Signals(Settings):
    snr: Knots
    """Optimal SNR. Neighbouring values enclose equal shares of the draws, log-uniform in between."""
    snr_band_hz: Range
    """The band in which SNR is counted."""
    distance: Knots | None = None
    """If set, distance is drawn instead of SNR, in Mpc for mergers and kpc for supernovae."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int, time_s: Array) -> Waveforms:
        """`count` waveforms at these evenly spaced times from the merger or bounce."""

    def lifelike(self) -> "Signals":
        """These signals, less any families that are there only to train on."""
        return self

    def polarisations(self, rng: np.random.Generator, count: int) -> Array:
        """[source, 2]: h+ and hx as complex multiples of a waveform, seen from random directions."""
        return np.tile([1, 0j], (count, 1))


class Simulation(Settings):
    """One entry of a catalogue file."""

    file: str
    """A path or a glob pattern, from the catalogue's folder."""
    group: str
    """Equation of state or model. A group never spans two splits."""

    @abstractmethod
    def load(self, path: Path, time_s: Array) -> Waveforms:
        """The one waveform in `path`, at these evenly spaced times from the merger or bounce."""


class Features(Settings):
    @abstractmethod
    def compute(self, windows: Windows) -> Columns:
        """The smallest arrays that the network can start from, with rows first."""

    def stored(self, windows: Windows) -> Columns:
        """The features in float16, as a dataset holds them and as a network gets them everywhere."""
        parts = []
        for first in range(0, len(windows.samples), CACHED_ROWS):
            features = self.compute(windows.take(slice(first, first + CACHED_ROWS))).items()
            parts.append(
                {name: each.clip(-FLOAT16_MAX, FLOAT16_MAX).astype(np.float16) for name, each in features}
            )
        return concatenate(parts)


class Architecture(Settings):
    framework: ClassVar[Literal["torch", "keras"]] = "torch"
    knows_no_signal: ClassVar[bool] = True
    large: ClassVar[bool] = False  # it gets whole GPUs, and mixed precision on them

    @property
    @abstractmethod
    def edges(self) -> Array:
        """Edges of the cells over which the network spreads its odds."""

    @abstractmethod
    def build(self) -> Any:
        """A `training.torch_network.Network`, or a Keras model whose outputs begin with one logit a cell."""

    def evidence(self, outputs: Array) -> Evidence:
        """Pool [member, row, output]. By default the outputs are each cell's log odds."""
        return Evidence(outputs.mean(axis=0), self.edges)

    def embedding(self, outputs: Array) -> Array:
        """[row, feature]: the network's last view of each row, for baselines that are fitted on top of it."""
        return np.asarray(outputs[0] - outputs[0].max(axis=1, keepdims=True))


class Recipe(Settings):
    quantity: ClassVar[Quantity]
    # These two are import paths, so that prediction does not pay for importing them.
    assessment: ClassVar[str] = "kilohertz.evaluation.assessment:Assessment"
    simulation: ClassVar[str | None] = None

    task: str
    """postmerger, supernova, or `module:Class` of a subclass of Recipe."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Seeds the dataset and the search."""
    dataset: Dataset
    noise: Noise
    glitches: Glitches = Glitches()
    signals: Signals
    augmentation: Augmentation = Augmentation()
    conditioning: Conditioning
    features: Features
    model: Architecture
    training: Training
    ensemble: Ensemble
    search: Search = Search()
    evaluation: Evaluation = Evaluation()

    @model_validator(mode="after")
    def _check_sections_agree(self) -> Self:
        window, dataset = self.conditioning.window, self.dataset
        if (
            not window.duration_s
            <= (dataset.spacing_s or window.duration_s)
            <= dataset.stretch_s - 2 * MARGIN_S
        ):
            raise ValueError(
                "dataset.spacing_s: must be at least one window, and fit inside dataset.stretch_s"
            )
        if not self.signals.snr_band_hz[0] < self.signals.snr_band_hz[1] <= window.sample_rate_hz / 2:
            raise ValueError("signals.snr_band_hz: must be a band below half of the sample rate")
        if dataset.injected_share == 1 and (self.model.knows_no_signal or self.training.balanced_batches):
            raise ValueError("dataset.injected_share: must be below 1, to leave rows without a signal")
        if dataset.injected_share < 1 and not self.model.knows_no_signal:
            raise ValueError("dataset.injected_share: must be 1, since this model has no no-signal outcome")
        return self

    def require(self, path: str, value: object) -> None:
        """For validators: refuse a recipe whose setting at `path` is not what its model needs."""
        if attrgetter(path)(self) != value:
            raise ValueError(f"{path}: must be {value} for this model")

    def require_default_inputs(
        self, window: Window, context_reaches: int, context_resolution_hz: int, unrest_s: float | None = None
    ) -> None:
        """For validators: one detector's window of a fixed size, with its off-source spectra."""
        self.require("conditioning.window", window)
        self.require("conditioning.context_resolution_hz", context_resolution_hz)
        self.require("conditioning.context_unrest_s", unrest_s)
        self.require("dataset.detectors", "separate")
        if len(self.conditioning.context_reach_s) != context_reaches:
            raise ValueError(
                f"conditioning.context_reach_s: must list {context_reaches} distances for this model"
            )

    def check_channels(self, detectors: list[str]) -> None:
        """Raise InputError if the network cannot take these detectors together."""

    def describe(
        self, evidence: Evidence, detected: Array, windows_of: Callable[[Array], Windows]
    ) -> dict[str, list[Any]]:
        """Keys that this task adds to each prediction. `windows_of` gives the data of chosen rows."""
        return {name: values.tolist() for name, values in evidence.extras.items()}

    def correct(self, evidence: Evidence, truth: Array) -> Array:
        """Which rows count towards accuracy. `truth` is NaN where there is no signal."""
        return np.asarray((evidence.log_odds > 0) == np.isfinite(truth))
