"""The post-merger task."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from kilohertz.task import Quantity, Recipe
from kilohertz.tasks.postmerger.architectures import PaperCnn, Spectral
from kilohertz.tasks.postmerger.baseband import CONTEXT_REACHES, CONTEXT_RESOLUTION_HZ, WINDOW, Baseband
from kilohertz.tasks.postmerger.spectrogram import Spectrogram
from kilohertz.tasks.postmerger.waveforms import Mergers


class Postmerger(Recipe):
    quantity: ClassVar[Quantity] = Quantity("f_peak", "hz", "Hz", "Mpc")
    assessment: ClassVar[str] = "kilohertz.tasks.postmerger.assessment:PostmergerAssessment"
    simulation: ClassVar[str | None] = "kilohertz.tasks.postmerger.simulations:MergerSimulation"

    signals: Mergers
    features: Annotated[Baseband | Spectrogram, Field(discriminator="kind")]
    model: Annotated[Spectral | PaperCnn, Field(discriminator="kind")]

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        self.require("features.kind", "baseband" if isinstance(self.model, Spectral) else "spectrogram")
        self.require("conditioning.window", WINDOW)
        self.require("dataset.detectors", "separate")
        if isinstance(self.features, Baseband):
            self.require_default_inputs(WINDOW, CONTEXT_REACHES, CONTEXT_RESOLUTION_HZ)
        return self
