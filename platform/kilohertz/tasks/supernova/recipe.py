"""The supernova task."""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from kilohertz.arrays import Array
from kilohertz.dsp.conditioning import Windows
from kilohertz.errors import InputError
from kilohertz.metrics.posterior import Evidence
from kilohertz.task import Quantity, Recipe
from kilohertz.tasks.supernova.architectures import Compact, ResNet50
from kilohertz.tasks.supernova.classes import CLASSES, class_of, class_probabilities
from kilohertz.tasks.supernova.features import (
    CONTEXT_REACHES,
    RESOLUTION_HZ,
    UNREST_S,
    WINDOW,
    Scalogram,
    Spectrogram,
)
from kilohertz.tasks.supernova.paper_waveforms import Oscillators
from kilohertz.tasks.supernova.tracks import trace_ridge
from kilohertz.tasks.supernova.whole_waveforms import WholeSignals


class Supernova(Recipe):
    quantity: ClassVar[Quantity] = Quantity("slope", "hz_per_s", "Hz/s", "kpc")
    assessment: ClassVar[str] = "kilohertz.tasks.supernova.assessment:SupernovaAssessment"
    simulation: ClassVar[str | None] = "kilohertz.tasks.supernova.simulations:CollapseSimulation"

    signals: Annotated[WholeSignals | Oscillators, Field(discriminator="kind")]
    features: Annotated[Spectrogram | Scalogram, Field(discriminator="kind")]
    model: Annotated[Compact | ResNet50, Field(discriminator="kind")]

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        self.require("features.kind", "spectrogram" if isinstance(self.model, Compact) else "scalogram")
        self.require("conditioning.window.sample_rate_hz", WINDOW.sample_rate_hz)
        if isinstance(self.features, Spectrogram):
            self.require_default_inputs(WINDOW, CONTEXT_REACHES, RESOLUTION_HZ, UNREST_S)
            self.require("conditioning.context_gain", False)
        elif self.features.band_hz[1] > WINDOW.sample_rate_hz / 2:
            raise ValueError("features.band_hz: must end below half of the sample rate")
        return self

    def check_channels(self, detectors: list[str]) -> None:
        if len(detectors) not in (1, 3):
            raise InputError(f"dataset.detectors: together needs three detectors, not {', '.join(detectors)}")

    def describe(
        self, evidence: Evidence, detected: Array, windows_of: Callable[[Array], Windows]
    ) -> dict[str, list[Any]]:
        probabilities, slopes = class_probabilities(evidence), evidence.quantile(0.5)
        rows, times_s = np.flatnonzero(detected), self.conditioning.window.times_s()
        traced = zip(rows, windows_of(rows).samples, strict=True) if len(rows) else ()
        ridges = {row: trace_ridge(samples, times_s, slopes[row]) for row, samples in traced}
        return {
            "slope_class": [
                CLASSES[best] if found else None
                for best, found in zip(probabilities.argmax(axis=1), detected, strict=True)
            ],
            "class_probabilities": [dict(zip(CLASSES, row, strict=True)) for row in probabilities.tolist()],
            "ridge": [ridges.get(row) for row in range(len(detected))],
        }

    def correct(self, evidence: Evidence, truth: Array) -> Array:
        """The right one of the three classes or, for a model that has that outcome, of no signal."""
        right_class = class_probabilities(evidence).argmax(axis=1) == class_of(truth)
        if not self.model.knows_no_signal:
            return np.asarray(right_class)
        return np.asarray(super().correct(evidence, truth) & (right_class | np.isnan(truth)))
