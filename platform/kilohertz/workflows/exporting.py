"""export: a model as ONNX, or a dataset as HDF5."""

from dataclasses import dataclass
from pathlib import Path

from kilohertz.config.site import Site
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.errors import InputError
from kilohertz.exporting.hdf5 import write_hdf5
from kilohertz.exporting.onnx_files import write_onnx
from kilohertz.storage.files import require_new
from kilohertz.storage.places import place_of
from kilohertz.workflows.models import load_model
from kilohertz.workflows.targets import kind_of


@dataclass(frozen=True)
class Exported:
    file: Path
    size_bytes: int


def export(source: str | Path, out: Path, site: Site | None) -> Exported:
    kind = kind_of(source)
    if kind == "dataset":
        require_new(out, ".hdf5", ".h5")
        write_hdf5(StoredDataset.open(place_of(source)), out)
    elif kind == "model":
        require_new(out, ".onnx")
        write_onnx(load_model(source, site), out)
    else:
        raise InputError(f"{source} is neither a model nor a dataset's folder")
    return Exported(out.resolve(), out.stat().st_size)
