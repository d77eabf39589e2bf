"""A thread that keeps MLflow in step with a job, so that a store which is away holds up no training."""

import logging
import threading
import time
from pathlib import Path

from mlflow.exceptions import MlflowException

from kilohertz.config.site import Site
from kilohertz.errors import InputError, RunError
from kilohertz.tracking import store
from kilohertz.tracking.entries import Entry, Written, bring_up_to_date, end_orphans, find_or_create

log = logging.getLogger(__name__)

PATIENCE_S = 180  # how long a finished job waits for its store
RETRY_S = 5
UPLOAD_INTERVAL_S = 10  # on S3 each change moves the whole database
TOO_MANY_REQUESTS = 429


class Recorder:
    def __init__(self, site: Site, experiment: str, root: Entry) -> None:
        self._site, self._experiment, self._root_key = site, experiment, root.key
        self._wanted = {root.key: root}  # parents come before their children
        self._written: dict[str, Written] = {}
        self._error: Exception | None = None
        self._changed, self._closing = threading.Event(), threading.Event()
        self._is_local = isinstance(site.output, Path) and not site.tracking_uri
        if not self._try_writing() and not self._may_return():
            raise InputError(self._problem())
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def post(self, entry: Entry) -> None:
        self._wanted[entry.key] = entry
        self._changed.set()

    def run_id(self, key: str) -> str:
        return self._written[key].run_id

    def close(self, *, must_arrive: bool) -> None:
        self._closing.set()
        self._changed.set()
        self._thread.join()
        deadline = time.monotonic() + PATIENCE_S
        while not self._try_writing() and must_arrive:
            if time.monotonic() > deadline or not self._may_return():
                raise RunError(f"{self._problem()}. The results are saved, and the same command records them")
            time.sleep(RETRY_S)

    def _follow(self) -> None:
        pause_s = 0 if self._is_local or self._site.tracking_uri else UPLOAD_INTERVAL_S
        while not self._closing.wait(RETRY_S if self._error else pause_s):
            if not self._error:
                self._changed.wait()
            self._changed.clear()
            self._try_writing()

    def _try_writing(self) -> bool:
        stale = [
            entry
            for entry in list(self._wanted.values())
            if entry.key not in self._written or self._written[entry.key].entry is not entry
        ]
        was_away = self._error is not None
        try:
            if stale:
                self._write(stale)
            self._error = None
        except Exception as error:  # from requests, SQLAlchemy, boto3 or pyarrow
            self._error = error
            for entry in stale:  # some of it may have arrived, so the next try asks the store
                self._written.pop(entry.key, None)
            if not was_away and self._may_return():
                log.warning("MLflow at %s is away. The job goes on", self._site.shown_mlflow_uri)
            return False
        if was_away:
            log.info("MLflow has caught up")
        return True

    def _write(self, entries: list[Entry]) -> None:
        with store.writing(self._site) as client:
            experiment_id = store.experiment_id(client, self._site, self._experiment)
            for entry in entries:
                parent_id = self.run_id(entry.parent_key) if entry.parent_key else None
                known = self._written.get(entry.key) or find_or_create(
                    client, experiment_id, entry, parent_id
                )
                self._written[entry.key] = bring_up_to_date(client, known, entry)
            if self._written[self._root_key].entry.status != "RUNNING":
                end_orphans(client, experiment_id, self._root_key)

    def _may_return(self) -> bool:
        status = self._error.get_http_status_code() if isinstance(self._error, MlflowException) else 500
        return not self._is_local and (status >= 500 or status == TOO_MANY_REQUESTS)

    def _problem(self) -> str:
        site = self._site
        cause = str(self._error).replace(site.mlflow_uri, site.shown_mlflow_uri).strip().partition("\n")[0]
        return f"MLflow at {site.shown_mlflow_uri} cannot be written ({cause[:200]})"
