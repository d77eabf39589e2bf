"""MLflow runs, written by the driver alone and found again by a stable key after a restart."""

import json
import math
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from mlflow import MlflowClient
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param

from kilohertz.config.documents import flatten
from kilohertz.config.site import Site
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.storage import exclusive, fingerprint
from kilohertz.training.fit import Fit

KEY_TAG = "kilohertz.key"
MAX_PARAMETER_LENGTH = 6000  # MLflow's limit


def open_client(site: Site) -> MlflowClient:
    with exclusive(site.output):  # two processes that create one SQLite file crash in its migration
        return MlflowClient(site.mlflow_uri)


class Run:
    """As a context, it ends as FINISHED, FAILED or KILLED, and leaves no child RUNNING."""

    def __init__(
        self, client: MlflowClient, experiment_id: str, key: str, name: str, tags: Mapping[str, str]
    ) -> None:
        self._client, self._experiment_id, self._key = client, experiment_id, key
        self._children: dict[str, Run] = {}
        self._open = True
        found = client.search_runs([experiment_id], f"tags.`{KEY_TAG}` = '{fingerprint(key)}'", max_results=1)
        if found:
            self.id: str = found[0].info.run_id
            self._epochs_logged = len(client.get_metric_history(self.id, "train_loss"))
            client.update_run(self.id, "RUNNING")
        else:
            tags = {KEY_TAG: fingerprint(key), **tags}
            self.id = client.create_run(experiment_id, tags=tags, run_name=name).info.run_id
            self._epochs_logged = 0

    @classmethod
    def open(cls, site: Site, experiment: str, name: str) -> Self:
        client = open_client(site)
        with exclusive(site.output):
            if found := client.get_experiment_by_name(experiment):
                if found.lifecycle_stage == "deleted":
                    client.restore_experiment(found.experiment_id)
                experiment_id = found.experiment_id
            else:
                location = None if site.tracking_uri else (site.output / "mlflow-artifacts").as_uri()
                experiment_id = client.create_experiment(experiment, location)
        return cls(client, experiment_id, f"{site.output}/{name}" if site.tracking_uri else name, name, {})

    def child(self, name: str, parameters: Mapping[str, Any], tags: Mapping[str, str] | None = None) -> "Run":
        if name not in self._children:
            all_tags = {"mlflow.parentRunId": self.id, **(tags or {})}
            self._children[name] = Run(
                self._client, self._experiment_id, f"{self._key}/{name}", name, all_tags
            )
            self._children[name].log_parameters(parameters)
        return self._children[name]

    def log_parameters(self, parameters: Mapping[str, Any]) -> None:
        params = [
            Param(name, str(value)[:MAX_PARAMETER_LENGTH]) for name, value in flatten(parameters).items()
        ]
        self._client.log_batch(self.id, params=params)

    def log_metrics(self, metrics: Mapping[str, float | None]) -> None:
        self._client.log_batch(self.id, _metrics(metrics, 0))

    def log_dataset(self, dataset: StoredDataset) -> None:
        source = json.dumps({"uri": dataset.folder.as_uri()})
        entity = Dataset(
            dataset.folder.name, dataset.id, "local", source, profile=json.dumps({"num_rows": dataset.rows})
        )
        self._client.log_inputs(
            self.id, [DatasetInput(entity, [InputTag("mlflow.data.context", "training")])]
        )

    def log_files(self, folder: Path, under: str) -> None:
        self._client.log_artifacts(self.id, str(folder), under)

    def follow(self, fit: Fit) -> None:
        """Log the epochs that the fit has gained, and end with it."""
        history = fit.history()
        fresh = enumerate(history.epochs[self._epochs_logged :], self._epochs_logged + 1)
        if metrics := [metric for step, epoch in fresh for metric in _metrics(asdict(epoch), step)]:
            self._client.log_batch(self.id, metrics)
        self._epochs_logged = len(history.epochs)
        if history.ending and self._open:
            if history.best_epoch is not None:
                self.log_metrics(
                    {
                        f"best_validation_{history.monitor}": history.score,
                        "best_epoch": history.best_epoch + 1,
                    }
                )
            self._client.set_tag(self.id, "ending", history.ending)
            self.end("FINISHED" if history.usable else "FAILED")

    def end(self, status: str) -> None:
        if self._open:
            for child in self._children.values():
                child.end("KILLED")
            self._client.set_terminated(self.id, status)
            self._open = False

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.end("FINISHED" if kind is None else "FAILED" if issubclass(kind, Exception) else "KILLED")


def _metrics(values: Mapping[str, float | None], step: int) -> list[Metric]:
    now_ms = int(time.time() * 1000)
    return [
        Metric(name, math.nan if value is None else float(value), now_ms, step)
        for name, value in values.items()
    ]
