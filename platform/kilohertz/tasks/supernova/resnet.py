"""The paper's ResNet50."""

from typing import Any

import keras
import numpy as np

from kilohertz.tasks.supernova.classes import CLASSES
from kilohertz.tasks.supernova.features import PIXELS

COLOURS = 3


def build_resnet() -> Any:
    """Its outputs are the class logits, then the 2,048 features that they come from."""
    scalograms = keras.Input((None, PIXELS, PIXELS), name="scalogram")
    channels_last = keras.layers.Permute((2, 3, 1))(scalograms)
    # One detector is repeated in all three channels, and three fill one each.
    colours = keras.layers.Lambda(lambda x: x * np.ones(COLOURS, np.float32), (PIXELS, PIXELS, COLOURS))(
        channels_last
    )
    body = keras.applications.ResNet50(
        include_top=False, weights=None, input_shape=colours.shape[1:], pooling="avg"
    )
    features = body(colours)
    return keras.Model(
        {"scalogram": scalograms},
        keras.layers.Concatenate()([keras.layers.Dense(len(CLASSES))(features), features]),
    )
