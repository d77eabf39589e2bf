"""MLflow runs, written by the driver alone and found again by a stable key after a restart."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kilohertz.config.documents import flatten
from kilohertz.config.site import Site
from kilohertz.datasets.manifest import StoredDataset
from kilohertz.storage.places import Place
from kilohertz.storage.records import fingerprint
from kilohertz.tracking.entries import ROOT_TAG, Entry
from kilohertz.tracking.recorder import Recorder
from kilohertz.training.fit import Fit


class Run:
    def __init__(self, recorder: Recorder, entry: Entry, scratch: Path) -> None:
        self._recorder, self._entry = recorder, entry
        self._children: dict[str, Run] = {}
        self.scratch = scratch  # lasts until everything is recorded
        recorder.post(entry)

    @property
    def id(self) -> str:
        """Known once `open_run` has ended."""
        return self._recorder.run_id(self._entry.key)

    def _change(self, **changes: Any) -> None:
        self._entry = replace(self._entry, **changes)
        self._recorder.post(self._entry)

    def child(self, name: str, parameters: Mapping[str, Any], tags: Mapping[str, str] | None = None) -> "Run":
        if name not in self._children:
            key = self._entry.key
            all_tags = {ROOT_TAG: self._entry.tags.get(ROOT_TAG, key), **(tags or {})}
            entry = Entry(fingerprint([key, name]), name, key, all_tags, flatten(parameters))
            self._children[name] = Run(self._recorder, entry, self.scratch)
        return self._children[name]

    def log_metrics(self, metrics: Mapping[str, float | None]) -> None:
        self._change(metrics={**self._entry.metrics, **metrics})

    def log_dataset(self, dataset: StoredDataset) -> None:
        self._change(dataset=dataset)

    def log_files(self, folder: Place, under: str) -> None:
        self._change(folders={**self._entry.folders, under: folder})

    def follow(self, fit: Fit) -> None:
        """Log the epochs that the fit has gained, and end with it."""
        history = fit.history()
        self._change(epochs=tuple(history.epochs))
        if history.ending:
            if history.best_epoch is not None:
                best = f"best_validation_{history.monitor}"
                self.log_metrics({best: history.score, "best_epoch": history.best_epoch + 1})
            self._change(tags={**self._entry.tags, "ending": history.ending})
            self.end("FINISHED" if history.usable else "FAILED")

    def end(self, status: str) -> None:
        if self._entry.status == "RUNNING":
            for child in self._children.values():
                child.end("KILLED")
            self._change(status=status)


@contextmanager
def open_run(site: Site, experiment: str, name: str, parameters: Mapping[str, Any]) -> Iterator[Run]:
    """It ends as FINISHED, FAILED or KILLED, and leaves no child RUNNING."""
    key = fingerprint(f"{site.output}/{name}" if site.tracking_uri else name)
    entry = Entry(key, name, parameters=flatten(parameters))
    recorder, status = Recorder(site, experiment, entry), "KILLED"
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(recorder, entry, Path(scratch))
        try:
            yield run
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            run.end(status)
            recorder.close(must_arrive=status == "FINISHED")
