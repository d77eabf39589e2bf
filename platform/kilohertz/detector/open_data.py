"""Strain from the Gravitational Wave Open Science Center, kept in a folder that serves as its cache."""

import logging
import math
import re
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import requests
import tenacity
from gwosc.api import v2 as gwosc

from kilohertz.detector.strain_files import open_strain
from kilohertz.errors import InputError, RunError
from kilohertz.storage.files import atomic

log = logging.getLogger(__name__)

RATES_HZ = (4096, 16384)
EVENT_S, MOST_FILES = 32, 1000
ATTEMPTS, TIMEOUT_S, PROGRESS_INTERVAL_S = 5, 60, 5


@dataclass(frozen=True)
class Fetched:
    files: list[Path]
    downloaded: int
    event_gps: float | None


def fetch(
    event: str | None,
    span: tuple[float, float] | None,
    detectors: list[str],
    rate_hz: int,
    folder: Path,
    host: str,
) -> Fetched:
    if bool(event) == bool(span):
        raise InputError("give either an event's name or a GPS range")
    if span and not 0 <= span[0] < span[1] < 1e10:
        raise InputError(f"{span[0]:g} to {span[1]:g} is no range of GPS times")
    if event and not re.fullmatch(r"[\w-]+", event):
        raise InputError(f"'{event}' is no event's name, such as GW170817")
    if rate_hz not in RATES_HZ:
        raise InputError(f"GWOSC has strain at {RATES_HZ[0]} and {RATES_HZ[1]} Hz, not {rate_hz}")
    try:
        urls, event_gps = _locate(
            event, span, [name.upper() for name in detectors], rate_hz, host.rstrip("/")
        )
        paths = {url: folder.resolve() / _file_name(url) for url in urls}
        missing = {url: path for url, path in paths.items() if not path.exists()}
        for url, path in missing.items():
            _download(url, path)
    except (requests.RequestException, tenacity.RetryError) as error:
        cause = "it stayed busy" if isinstance(error, tenacity.RetryError) else error
        raise RunError(f"could not fetch from {host}: {cause}") from None
    return Fetched(sorted(paths.values()), len(missing), event_gps)


def _locate(
    event: str | None, span: tuple[float, float] | None, detectors: list[str], rate_hz: int, host: str
) -> tuple[list[str], float | None]:
    urls, event_gps, run = [], None, None
    if event:
        event = re.sub("^gw", "GW", event, flags=re.IGNORECASE)
        try:
            record = gwosc.fetch_event_version(event, host=host)
        except requests.HTTPError as error:
            if error.response is not None and error.response.status_code == 404:
                raise InputError(f"GWOSC knows no event named {event}") from None
            raise
        files = gwosc.fetch_event_strain_data(event, sample_rate=rate_hz, duration=EVENT_S, host=host)
        urls, event_gps, run = (
            [each["download_url"] for each in files],
            float(record["gps"]),
            record.get("run"),
        )
        span = (event_gps - EVENT_S / 2, event_gps + EVENT_S / 2)
    if span and not urls:  # from GWTC-4.0 on, events have no short files of their own
        files = gwosc.fetch_run_strain_files(run, None, span[0], math.ceil(span[1]), rate_hz, host)
        urls = [each["hdf5_url"] for each in files]
    named = {url: _file_name(url)[2:4] for url in urls}  # as in H-H1_GWOSC_…
    absent = sorted(set(detectors) - set(named.values()))
    if absent or not urls:
        raise InputError(f"GWOSC has no {' '.join([*absent, 'strain'])} at {rate_hz} Hz for that time")
    urls = [url for url, name in named.items() if name in detectors or not detectors]
    if len(urls) > MOST_FILES:
        raise InputError(f"that is {len(urls):,} files, and the limit is {MOST_FILES:,}: ask for less time")
    return urls, event_gps


def _file_name(url: str) -> str:
    return Path(urlsplit(url).path).name


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in gwosc.TRANSIENT_ERROR_CODES
    return isinstance(error, requests.RequestException)


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient),
    stop=tenacity.stop_after_attempt(ATTEMPTS),
    wait=tenacity.wait_exponential(0.5),
    reraise=True,
)
def _download(url: str, path: Path) -> None:
    with requests.get(url, stream=True, timeout=TIMEOUT_S) as reply, atomic(path) as partial:
        reply.raise_for_status()
        total, shown = int(reply.headers.get("Content-Length", 0)), -float("inf")
        with partial.open("wb") as file:
            for block in reply.iter_content(2**20):
                file.write(block)
                if time.monotonic() - shown > PROGRESS_INTERVAL_S:
                    shown = time.monotonic()
                    log.info("%s: %.0f of %.0f MB", path.name, file.tell() / 1e6, total / 1e6)
        try:
            open_strain(partial)
        except InputError:
            raise RunError(f"{url} gave something other than a strain file: try again later") from None
