"""One detector's triggers, a stretch at a time. Stretches and windows lie on grids of GPS time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from igwn_segments import segment, segmentlist

from kilohertz.arrays import Array, Columns, concatenate, take
from kilohertz.detector.strain import Segment
from kilohertz.inference.analysis import Whitened
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.network import timing_step_s, windows_at
from kilohertz.inference.stretches import Span, StretchFinder
from kilohertz.task import Recipe

LOWEST_LOG_ODDS = 0
SCOUT_MARGIN = 2  # in 5,400 of the shipped ensembles' triggers, one member fell at most 1.9 short
BATCH_WINDOWS = 1024


@dataclass(frozen=True)
class Chunk:
    segment: Segment
    span: Span
    live: segmentlist  # the times to analyse


@dataclass(frozen=True)
class Scanned:
    triggers: Columns  # `time`, `stat`, and the estimate's `median`, `low` and `high`
    noise_level: float  # the median ASD in the band


def scan_step_s(recipe: Recipe) -> float:
    """A power of two, so that its multiples are exact."""
    return float(2 ** np.floor(np.log2(timing_step_s(recipe))))


def plan_chunks(segments: list[Segment], recipe: Recipe, allowed: segmentlist) -> Iterator[Chunk]:
    """No analysed window touches a failed quality bit or leaves the `allowed` time."""
    finder = StretchFinder(segments, recipe.dataset.stretch_s)
    first_s, last_s = recipe.conditioning.window.times_s()[[0, -1]]
    for index, own in enumerate(segments):
        clean = allowed - segmentlist(segment(flag.start_gps, flag.end_gps) for flag in own.flags).coalesce()
        usable = segmentlist(
            segment(start - first_s, end - last_s) for start, end in clean if end - start > last_s - first_s
        )
        for span, start_gps, end_gps in finder.cover(index):
            if live := usable & segmentlist([segment(start_gps, end_gps)]):
                yield Chunk(own, span, live)


def scan_chunk(ensemble: Ensemble, chunk: Chunk) -> Scanned:
    settings, step_s = ensemble.recipe.conditioning, scan_step_s(ensemble.recipe)
    whitened = Whitened.read(chunk.segment, chunk.span, settings)
    times = step_s * np.concatenate([np.arange(*np.ceil(np.divide(each, step_s))) for each in chunk.live])
    parts = [dict.fromkeys(("time", "stat", "median", "low", "high"), np.empty(0))]
    for first in range(0, len(times), BATCH_WINDOWS):
        own = times[first : first + BATCH_WINDOWS]
        windows = windows_at(whitened.conditioned, own - whitened.start_gps)
        promising = ensemble.scout.evidence(windows).log_odds > LOWEST_LOG_ODDS - SCOUT_MARGIN
        if promising.any():
            evidence = ensemble.evidence(windows.take(promising))
            scored = {"time": own[promising], "stat": evidence.log_odds} | evidence.estimates()
            parts.append(take(scored, evidence.log_odds > LOWEST_LOG_ODDS))
    triggers = concatenate(parts)
    # Only neighbouring windows merge here, so that a coincidence can still pick the peak that suits it.
    peaks = loudest_within(triggers["time"], triggers["stat"], 1.5 * step_s)
    return Scanned(
        take(triggers, peaks), float(np.sqrt(whitened.conditioned.psd.median_in(settings.band_hz)))
    )


def loudest_within(times: Array, stat: Array, reach_s: float) -> Array:
    """The indices, in time order, of the triggers that have no louder one within reach."""
    order = np.argsort(times, kind="stable")
    ordered, rank = times[order], np.argsort(np.argsort(stat[order], kind="stable"))
    bounds = np.searchsorted(
        ordered, np.column_stack([ordered - reach_s, ordered + reach_s]).ravel(), "right"
    )
    return np.asarray(order[rank == np.maximum.reduceat(np.append(rank, -1), bounds)[::2]])
