import json

import numpy as np
import pandas
import pyarrow.parquet as pq
import pytest

from kilohertz import InputError
from kilohertz.arrays import concatenate, row_count
from kilohertz.datasets import reader
from kilohertz.datasets.manifest import MANIFEST, StoredDataset
from kilohertz.datasets.reader import Fold, Selection
from support import TINY, first_rows, plan_of, store


@pytest.fixture(scope="module")
def plan():
    return plan_of(
        "postmerger/quick",
        TINY,
        {"dataset.train_rows": 1300, "dataset.waveforms": 60, "dataset.injected_share": 0.3},
    )


@pytest.fixture(scope="module")
def dataset(plan, tmp_path_factory):
    return store(plan, tmp_path_factory.mktemp("dataset"), shard_rows=250)


def test_the_stored_test_rows_are_those_that_evaluation_draws_again(plan, dataset):
    stored = concatenate(list(Selection(dataset.paths("test")).in_order(50)))
    rows = first_rows(plan, plan.recipe.dataset.rows["test"], "test")
    for name, values in (plan.recipe.features.stored(rows.windows) | {"snr": rows.truth["snr"]}).items():
        np.testing.assert_array_equal(stored[name], values)


def test_plain_pyarrow_and_pandas_read_a_dataset(dataset):
    assert len(pq.read_table(dataset.folder)) == dataset.rows
    frame = pandas.read_parquet(dataset.folder / "train")
    assert frame["row"].tolist() == list(range(1300))
    assert frame["f_peak_hz"].notna().equals(frame["is_signal"])


@pytest.mark.parametrize("buffer_bytes", [2**20, 2**30])
def test_an_epoch_gives_each_row_once_in_an_order_that_the_seed_fixes(dataset, buffer_bytes, monkeypatch):
    monkeypatch.setattr(reader, "BUFFER_BYTES", buffer_bytes)
    first, again, other = (
        list(Selection(dataset.paths("train")).shuffled(64, np.random.default_rng(seed)))
        for seed in (0, 0, 1)
    )
    assert {row_count(batch) for batch in first[:-1]} == {64}
    order = concatenate(first)["row"].tolist()
    assert sorted(order) == list(range(1300))
    assert order == concatenate(again)["row"].tolist() != concatenate(other)["row"].tolist()


def test_balanced_batches_are_half_signals(dataset):
    batches = Selection(dataset.paths("train")).shuffled(32, np.random.default_rng(0), balanced=True)
    assert {batch["is_signal"].mean() for batch in batches} == {0.5}


def test_folds_share_no_waveform_and_miss_no_row(dataset):
    paths, rows = dataset.paths("train", "validation"), 0
    for index in range(5):
        inside, outside = (
            concatenate(list(Selection(paths, Fold(index, 5), side).in_order(100))) for side in (True, False)
        )
        assert not set(inside["waveform_id"]) & set(outside["waveform_id"])
        rows += row_count(inside)
    assert rows == Selection(paths).rows


def test_no_manifest_means_no_dataset_and_a_newer_one_is_refused(tmp_path):
    with pytest.raises(InputError, match="unfinished"):
        StoredDataset.open(tmp_path)
    (tmp_path / MANIFEST).write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="upgrade kilohertz"):
        StoredDataset.open(tmp_path)


def test_a_datasets_identity_follows_its_content_and_nothing_else():
    base = plan_of("postmerger/quick", TINY).id
    assert plan_of("postmerger/quick", TINY, {"training.epochs": 9, "model.channels": 8}).id == base
    for change in ({"seed": 1}, {"conditioning.filter_s": 0.5}, {"signals.snr": [5, 6]}):
        assert plan_of("postmerger/quick", TINY, change).id != base


@pytest.mark.parametrize("count", [2, 3, 5])
@pytest.mark.parametrize("share", [0.5, 0.6, 2 / 3])
def test_every_fold_has_the_same_size_and_share_of_signals(share, count):
    recipe = {"noise.curves": ["synthetic"], "dataset.injected_share": share, "signals.mix.no_remnant": 0}
    truth = first_rows(plan_of("postmerger/quick", recipe), 720).truth
    folds = [truth["is_signal"][Fold(index, count).holds(truth["waveform_id"])] for index in range(count)]
    assert [len(each) for each in folds] == pytest.approx([720 / count] * count, abs=1)
    assert [each.mean() for each in folds] == pytest.approx([share] * count, abs=0.1)
