"""export: a model as ONNX, or a dataset as HDF5."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kilohertz.config.site import Site
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.dsp.conditioning import condition
from kilohertz.errors import InputError
from kilohertz.exporting.hdf5 import write_hdf5
from kilohertz.inference.model import Model
from kilohertz.inference.network import windows_at
from kilohertz.storage import require_new
from kilohertz.workflows.inspection import kind_of
from kilohertz.workflows.models import load_model


@dataclass(frozen=True)
class Exported:
    file: Path
    size_bytes: int


def export(source: str | Path, out: Path, site: Site | None) -> Exported:
    kind = kind_of(source)
    if kind == "dataset":
        require_new(out, ".hdf5", ".h5")
        write_hdf5(StoredDataset.open(Path(source).expanduser()), out)
    elif kind == "model":
        require_new(out, ".onnx")
        _export_model(load_model(source, site), out)
    else:
        raise InputError(f"{source} is neither a model nor a dataset's folder")
    return Exported(out.resolve(), out.stat().st_size)


def _export_model(model: Model, out: Path) -> None:
    recipe = model.recipe
    if recipe.model.framework != "torch":
        raise InputError("only PyTorch models can be exported, and this one is in Keras")
    if find_spec("onnxscript") is None:
        raise InputError("this needs ONNX: in the checkout, run pip install '.[onnx]'")
    from kilohertz.exporting.onnx import write_onnx

    duration_s, rate = recipe.dataset.stretch_s, recipe.conditioning.window.sample_rate_hz
    noise = condition(np.random.default_rng(0).standard_normal(duration_s * rate), recipe.conditioning)
    write_onnx(model, recipe.features.stored(windows_at(noise, np.full(3, duration_s / 2))), out)
