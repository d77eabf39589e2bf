"""The supernova models, as a recipe describes them. A framework loads only when one is built."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.special import log_softmax, logsumexp

from kilohertz.arrays import Array
from kilohertz.metrics.posterior import Evidence
from kilohertz.task import Architecture
from kilohertz.tasks.supernova.classes import CLASSES, PAPER_EDGES_HZ_PER_S
from kilohertz.tasks.supernova.lines import SLOPE_EDGES_HZ_PER_S


class Compact(Architecture):
    kind: Literal["compact"]
    channels: Annotated[int, Field(ge=4, le=256)] = 16
    caution: Annotated[float, Field(ge=0, le=10)] = 0
    """It learns to lower its log odds by this much where the noise wanders, and where it glitches."""

    @property
    def edges(self) -> Array:
        return SLOPE_EDGES_HZ_PER_S

    def build(self) -> Any:
        from kilohertz.tasks.supernova.ridge_network import RidgeNetwork

        return RidgeNetwork(self.edges, self.channels, self.caution)


class ResNet50(Architecture):
    framework: ClassVar[Literal["torch", "keras"]] = "keras"
    knows_no_signal: ClassVar[bool] = False
    large: ClassVar[bool] = True

    kind: Literal["resnet50"]

    @property
    def edges(self) -> Array:
        return np.array(PAPER_EDGES_HZ_PER_S)

    def build(self) -> Any:
        from kilohertz.tasks.supernova.resnet import build_resnet

        return build_resnet()

    def evidence(self, outputs: Array) -> Evidence:
        """With no outcome for noise, its log odds are only its confidence in the likeliest class."""
        log_probabilities = logsumexp(
            log_softmax(outputs[..., : len(CLASSES)], axis=2), axis=0, b=1 / len(outputs)
        )
        ordered = np.sort(log_probabilities, axis=1)
        confidence = ordered[:, -1] - logsumexp(ordered[:, :-1], axis=1)
        return Evidence(log_probabilities + confidence[:, None], self.edges)

    def embedding(self, outputs: Array) -> Array:
        return outputs[0, :, len(CLASSES) :]
