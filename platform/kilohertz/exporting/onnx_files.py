"""An ensemble as one ONNX file, from a dataset's features through the front end to each member's outputs."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kilohertz.dsp.conditioning import Windows, condition
from kilohertz.errors import InputError
from kilohertz.inference.model import Model
from kilohertz.inference.network import windows_at
from kilohertz.storage.files import atomic
from kilohertz.storage.records import to_json
from kilohertz.training.backend import require_framework

EXAMPLE_ROWS = 3  # with one, the graph would fix their number


def write_onnx(model: Model, path: Path) -> None:
    recipe = model.recipe
    require_framework(recipe)
    if not (find_spec("onnxscript") and find_spec("tf2onnx")):
        raise InputError("this needs ONNX: in the checkout, run pip install '.[onnx]'")
    import onnx

    builder = import_module(f"kilohertz.exporting.{recipe.model.framework}_graph")
    graph = builder.build_graph(model.ensemble, recipe.features.stored(_example(model)))
    metadata = {"recipe": recipe.model_dump_json(), "edges": to_json(recipe.model.edges.tolist())}
    onnx.helper.set_model_props(graph, metadata)
    with atomic(path) as partial:
        onnx.save(graph, partial, format="protobuf")


def _example(model: Model) -> Windows:
    recipe = model.recipe
    duration_s, rate = recipe.dataset.stretch_s, recipe.conditioning.window.sample_rate_hz
    noise = condition(np.random.default_rng(0).standard_normal(duration_s * rate), recipe.conditioning)
    channels = len(model.provenance["detectors"]) if recipe.dataset.detectors == "together" else 1
    windows = windows_at(noise, np.full(EXAMPLE_ROWS, duration_s / 2))
    return Windows.join([windows] * channels, as_detectors=True)
