"""scan: slide a model over strain, and rank what it finds."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from igwn_segments import segment, segmentlist

from kilohertz.arrays import Columns, concatenate, row_count, take
from kilohertz.cluster.mapping import spread
from kilohertz.cluster.session import Session
from kilohertz.config.conditioning import MARGIN_S, MIN_STRETCH_S
from kilohertz.config.site import Site
from kilohertz.detector.segment_lists import read_segments
from kilohertz.detector.strain import join, require_rate
from kilohertz.detector.strain_files import Stated, recordings_of
from kilohertz.errors import InputError
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.model import Model
from kilohertz.scanning.chunks import Chunk, Scanned, plan_chunks, scan_chunk
from kilohertz.scanning.ranking import Ranked, Track, rank
from kilohertz.scanning.trigger_files import SUFFIXES, write_triggers
from kilohertz.storage.files import require_new
from kilohertz.task import Recipe

log = logging.getLogger(__name__)

SPREAD_FROM_CHUNKS = 24  # below this, starting Ray costs more than it saves
CHUNKS_PER_TASK = 4
LOUDEST_SHOWN = 10


@dataclass(frozen=True)
class Scan:
    files: list[Path]
    events: int
    livetime_s: float
    searches: list[dict[str, Any]]  # for each set of detectors: its livetime, and that of its background
    loudest: list[dict[str, Any]]


def scan(
    model: Model,
    strain: Any,
    out: Sequence[Path],
    site: Site,
    stated: Stated,
    segments: Path | None = None,
    vetoes: Path | None = None,
) -> Scan:
    recipe = model.recipe
    model.require_detection("scan")
    for path in out:
        require_new(path, *SUFFIXES)
    allowed = read_segments(segments) if segments else segmentlist([segment(-np.inf, np.inf)])
    joined = join(recordings_of(strain, stated))
    for each in joined:
        require_rate(each, recipe.conditioning.window.sample_rate_hz)
    chunks = list(plan_chunks(joined, recipe, allowed - read_segments(vetoes) if vetoes else allowed))
    if not chunks:
        raise InputError(
            f"there is nothing to scan: it takes {MIN_STRETCH_S} s of unbroken strain, with some time that "
            f"passes its quality bits and is {MARGIN_S} s from either end"
        )
    searches = list(rank(_tracks(chunks, _scan_all(model.ensemble, chunks, site)), recipe))
    events = concatenate([_labelled(search, recipe) for search in searches])
    events = take(events, np.argsort(events["time"]))
    livetime_s = sum(search.livetime_s for search in searches)
    for path in out:
        write_triggers(path, events, {"livetime_s": livetime_s, "task": recipe.task})
    loudest = np.lexsort([-events["stat"], events["far_hz"]])[:LOUDEST_SHOWN]
    return Scan(
        files=[path.resolve() for path in out],
        events=row_count(events),
        livetime_s=livetime_s,
        searches=[
            {"detectors": each.detectors, "livetime_s": each.livetime_s, "background_s": each.background_s}
            for each in searches
        ],
        loudest=[{name: values[row].item() for name, values in events.items()} for row in loudest],
    )


def _scan_all(ensemble: Ensemble, chunks: list[Chunk], site: Site) -> list[Scanned]:
    groups = [chunks[at : at + CHUNKS_PER_TASK] for at in range(0, len(chunks), CHUNKS_PER_TASK)]
    finished: dict[int, list[Scanned]] = {}
    with Session(site, ensemble.recipe) as session:
        results: Iterator[tuple[int, list[Scanned]]]
        if len(chunks) >= SPREAD_FROM_CHUNKS and (site.cpus or os.cpu_count() or 1) > 1:
            unbuilt = Ensemble(ensemble.recipe, ensemble.members)  # built networks do not travel
            results = spread(session, partial(_scan_group, unbuilt), groups)
        else:
            results = enumerate(_scan_group(ensemble, group) for group in groups)
        for index, result in results:
            finished[index] = result
            log.info("Scanned %d of %d stretches", sum(map(len, finished.values())), len(chunks))
    return [scanned for index in sorted(finished) for scanned in finished[index]]


def _scan_group(ensemble: Ensemble, chunks: list[Chunk]) -> list[Scanned]:
    return [scan_chunk(ensemble, chunk) for chunk in chunks]


def _tracks(chunks: list[Chunk], results: list[Scanned]) -> list[Track]:
    tracks = []
    for detector in sorted({chunk.segment.detector for chunk in chunks}):
        own = [pair for pair in zip(chunks, results, strict=True) if pair[0].segment.detector == detector]
        live = segmentlist(span for chunk, _ in own for span in chunk.live).coalesce()
        level = float(np.median([result.noise_level for _, result in own]))
        tracks.append(Track(detector, concatenate([result.triggers for _, result in own]), live, level))
    return tracks


def _labelled(search: Ranked, recipe: Recipe) -> Columns:
    """Under the names of the trigger file. `var` is how far the true time may be from `time`."""
    events, key, count = search.events, recipe.quantity.key, row_count(search.events)
    return {
        "time": events["time"],
        "stat": events["stat"],
        "var": np.full(count, recipe.conditioning.window.duration_s),
        "far_hz": events["far_hz"],
        "detectors": np.full(count, "+".join(sorted(search.detectors))),
        key(): events["median"],
        key("low"): events["low"],
        key("high"): events["high"],
    }
