"""What MLflow should show of one run, and the calls that make it so. They are safe to repeat."""

import json
import math
import tempfile
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag

from kilohertz.datasets.manifest import StoredDataset
from kilohertz.storage.cache import local_folder
from kilohertz.storage.places import Place
from kilohertz.training.fit import Epoch

KEY_TAG, ROOT_TAG = "kilohertz.key", "kilohertz.root"
MAX_PARAMETER_LENGTH = 6000  # MLflow's limit


@dataclass(frozen=True)
class Entry:
    key: str  # finds the run again after a restart
    name: str
    parent_key: str | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, object] = field(default_factory=dict)
    metrics: Mapping[str, float | None] = field(default_factory=dict)
    epochs: tuple[Epoch, ...] = ()
    dataset: StoredDataset | None = None
    folders: Mapping[str, Place] = field(default_factory=dict)
    status: str = "RUNNING"


@dataclass(frozen=True)
class Written:
    run_id: str
    entry: Entry
    epochs: int


def find_or_create(client: MlflowClient, experiment_id: str, entry: Entry, parent_id: str | None) -> Written:
    blank = Entry(entry.key, entry.name)
    if found := client.search_runs([experiment_id], f"tags.`{KEY_TAG}` = '{entry.key}'", max_results=1):
        run = found[0]
        epochs = len(client.get_metric_history(run.info.run_id, "train_loss"))
        return Written(
            run.info.run_id, replace(blank, metrics=run.data.metrics, status=run.info.status), epochs
        )
    tags = {KEY_TAG: entry.key, **entry.tags} | ({"mlflow.parentRunId": parent_id} if parent_id else {})
    return Written(client.create_run(experiment_id, tags=tags, run_name=entry.name).info.run_id, blank, 0)


def bring_up_to_date(client: MlflowClient, written: Written, entry: Entry) -> Written:
    run_id, before = written.run_id, written.entry
    fresh = enumerate(entry.epochs[written.epochs :], written.epochs + 1)
    metrics = [metric for step, epoch in fresh for metric in _metrics(asdict(epoch), step)]
    metrics += _metrics(dict(entry.metrics.items() - before.metrics.items()), 0)
    parameters = [
        Param(name, str(value)[:MAX_PARAMETER_LENGTH])
        for name, value in entry.parameters.items()
        if name not in before.parameters
    ]
    tags = [RunTag(*each) for each in entry.tags.items() - before.tags.items()]
    client.log_batch(run_id, metrics, parameters, tags)
    if entry.dataset and not before.dataset:
        client.log_inputs(run_id, [_input(entry.dataset)])
    for name in entry.folders.keys() - before.folders.keys():
        with tempfile.TemporaryDirectory() as scratch:
            client.log_artifacts(run_id, str(local_folder(entry.folders[name], Path(scratch))), name)
    if entry.status != before.status:
        change = client.update_run if entry.status == "RUNNING" else client.set_terminated
        change(run_id, entry.status)
    return Written(run_id, entry, max(written.epochs, len(entry.epochs)))


def end_orphans(client: MlflowClient, experiment_id: str, root_key: str) -> None:
    """Children that a killed driver left RUNNING, and that its successor had no use for."""
    running = f"tags.`{ROOT_TAG}` = '{root_key}' and attributes.status = 'RUNNING'"
    while orphans := client.search_runs([experiment_id], running):
        for orphan in orphans:
            client.set_terminated(orphan.info.run_id, "KILLED")


def _input(dataset: StoredDataset) -> DatasetInput:
    source, profile = json.dumps({"uri": dataset.folder.as_uri()}), json.dumps({"num_rows": dataset.rows})
    kind = "local" if isinstance(dataset.folder, Path) else "s3"
    entity = Dataset(dataset.folder.name, dataset.id, kind, source, profile=profile)
    return DatasetInput(entity, [InputTag("mlflow.data.context", "training")])


def _metrics(values: Mapping[str, float | None], step: int) -> list[Metric]:
    now_ms = int(time.time() * 1000)
    return [
        Metric(name, math.nan if value is None else float(value), now_ms, step)
        for name, value in values.items()
    ]
