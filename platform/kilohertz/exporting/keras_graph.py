"""A Keras ensemble as an ONNX graph."""

from typing import Any

from kilohertz.arrays import Columns
from kilohertz.inference.ensemble import Ensemble
from kilohertz.training.keras_backend import load_models

# isort: split
import tensorflow as tf  # after the backend, which sets its environment
import tf2onnx

OPSET = 18  # the newest that tf2onnx writes


def build_graph(ensemble: Ensemble, example: Columns) -> Any:
    models = load_models(ensemble.recipe, ensemble.members)
    inputs = [tf.TensorSpec((None, *values.shape[1:]), name=name) for name, values in example.items()]

    def members(*features: Any) -> Any:
        named = dict(zip(example, features, strict=True))
        return {"outputs": tf.stack([model(named, training=False) for model in models])}

    return tf2onnx.convert.from_function(tf.function(members, inputs), inputs, OPSET)[0]
