"""The paper's ResNet50."""

from typing import Any

import keras
import numpy as np

from kilohertz.tasks.supernova.classes import CLASSES
from kilohertz.tasks.supernova.features import PIXELS

COLOURS = 3
NORMALISATION_MOMENTUM = 0.9  # at Keras's 0.99, validation is at chance for the first hundreds of steps


def build_resnet() -> Any:
    """Its outputs are the class logits, then the 2,048 features that they come from."""
    scalograms = keras.Input((None, PIXELS, PIXELS), name="scalogram")
    channels_last = keras.layers.Permute((2, 3, 1))(scalograms)
    # One detector is repeated in all three channels, and three fill one each.
    colours = keras.layers.Lambda(lambda x: x * keras.ops.ones(COLOURS, x.dtype), (PIXELS, PIXELS, COLOURS))(
        channels_last
    )
    body = keras.applications.ResNet50(
        include_top=False, weights=None, input_shape=colours.shape[1:], pooling="avg"
    )
    for layer in body.layers:
        if getattr(layer, "kernel_size", None) == (3, 3) and layer.input.shape[1:3] == (2, 2):
            layer.convolution_op = convolve_two_by_two
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = NORMALISATION_MOMENTUM
    features = body(colours)
    logits = keras.layers.Dense(len(CLASSES), dtype="float32")(features)  # even under mixed precision
    return keras.Model(
        {"scalogram": scalograms}, keras.layers.Concatenate(dtype="float32")([logits, features])
    )


def convolve_two_by_two(images: Any, kernel: Any) -> Any:
    """A padded 3 x 3 convolution of 2 x 2 images, as matrix products.

    With AVX2, oneDNN takes 200 times longer over this shape's gradient, which is most of a training step.
    """
    pixels = keras.ops.reshape(images, (-1, 4 * kernel.shape[2]))
    outputs = [
        pixels @ keras.ops.reshape(kernel[1 - row : 3 - row, 1 - column : 3 - column], (-1, kernel.shape[3]))
        for row, column in np.ndindex(2, 2)
    ]
    return keras.ops.reshape(keras.ops.stack(outputs, axis=1), (-1, 2, 2, kernel.shape[3]))
