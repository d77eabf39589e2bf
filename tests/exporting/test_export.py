import json

import h5py
import numpy as np
import onnxruntime
import pandas
import pytest

from kilohertz import InputError, export, load_model
from support import ROOT, TINY, first_rows, plan_of, run_json, store


@pytest.mark.parametrize("task", ["postmerger", "supernova"])
def test_onnx_equals_the_original_for_any_number_of_rows(task, tmp_path):
    path, model = export(task, tmp_path / "model.onnx").file, load_model(task)
    session = onnxruntime.InferenceSession(path)
    windows = first_rows(plan_of(f"{task}/full", {"noise.curves": ["synthetic"]}), 25).windows
    for own in (windows, windows.take(slice(1))):
        features = {name: each.astype(np.float32) for name, each in model.recipe.features.stored(own).items()}
        (outputs,) = session.run(None, features)
        np.testing.assert_allclose(outputs, model.ensemble.outputs(own), rtol=1e-4, atol=1e-4)
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["edges"]) == model.recipe.model.edges.tolist()
    )
    assert str(ROOT).encode() not in path.read_bytes()


def test_hdf5_holds_every_column_of_every_split(tmp_path):
    dataset = store(plan_of("postmerger/quick", TINY), tmp_path / "dataset", shard_rows=250)
    path = run_json("export", dataset.folder, "--out", tmp_path / "rows.hdf5")["file"]
    with h5py.File(path) as file:
        assert json.loads(file.attrs["manifest"])["id"] == dataset.id and len(file) == 3
        for split, group in file.items():
            table = pandas.read_parquet(dataset.folder / split)
            assert set(group) == set(table) and group["family"].asstr()[:].tolist() == table.family.tolist()
            np.testing.assert_array_equal(group["f_peak_hz"], table.f_peak_hz)
            np.testing.assert_array_equal(group["baseband"][:].reshape(len(table), -1), list(table.baseband))
    dataset.paths("test")[0].write_bytes(b"")
    with pytest.raises(InputError, match="missing or changed"):
        export(dataset.folder, tmp_path / "again.hdf5")
