"""From each detector's triggers to events, with their false-alarm rates."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from igwn_segments import segmentlist
from scipy.special import log_softmax

from kilohertz.arrays import Array, Columns, concatenate, midpoints, take
from kilohertz.detector.geometry import EARTH_RADIUS_S
from kilohertz.inference.network import WEAK_SENSITIVITY, timing_step_s
from kilohertz.metrics.coincidence import coincident
from kilohertz.metrics.posterior import Evidence
from kilohertz.scanning.chunks import loudest_within, scan_step_s
from kilohertz.task import Recipe

MOST_SLIDES = 200
SIGMAS_IN_90_PERCENT = 3.29
BATCH_PAIRS = 256


@dataclass(frozen=True)
class Track:
    """All that one detector gave."""

    detector: str
    triggers: Columns
    live: segmentlist
    noise_level: float


@dataclass(frozen=True)
class Ranked:
    """The events of the time in which these detectors were the ones searched."""

    detectors: list[str]
    events: Columns
    livetime_s: float
    background_s: float


def rank(tracks: list[Track], recipe: Recipe) -> Iterator[Ranked]:
    """Each moment is searched once: by the two best detectors if they are alike, else by the best."""
    tracks, searched = sorted(tracks, key=lambda track: track.noise_level), segmentlist()
    for index, best in enumerate(tracks):
        partners = [
            each for each in tracks[index + 1 :] if WEAK_SENSITIVITY * each.noise_level <= best.noise_level
        ]
        for partner in partners:
            if live := (best.live & partner.live) - searched:
                yield _rank_pair(best, partner, live, recipe)
                searched |= live
        if live := best.live - searched:
            yield _rank_single(best, live, recipe)
            searched |= live


def _within(triggers: Columns, live: segmentlist) -> Columns:
    """Those in `live`, in order, each with its `clock`: the livetime that has gone before it."""
    starts, ends = np.array(live, float).T
    inside = np.searchsorted(starts, triggers["time"], "right") - 1
    clock = (np.cumsum(ends - starts) - ends)[inside] + triggers["time"]
    kept = np.flatnonzero((inside >= 0) & (triggers["time"] < ends[inside]))
    return take(triggers | {"clock": clock}, kept[np.argsort(clock[kept])])


def _clustered(triggers: Columns, recipe: Recipe) -> Columns:
    reach_s = recipe.conditioning.window.duration_s
    return take(triggers, loudest_within(triggers["time"], triggers["stat"], reach_s))


def _with_rates(events: Columns, background: Array, background_s: float) -> Columns:
    louder = len(background) - np.searchsorted(np.sort(background), events["stat"], "right")
    return events | {"far_hz": (louder + 1) / background_s}


def _rank_single(track: Track, live: segmentlist, recipe: Recipe) -> Ranked:
    """A detector alone has no background but its own louder triggers."""
    events, livetime_s = _clustered(_within(track.triggers, live), recipe), float(abs(live))
    return Ranked([track.detector], _with_rates(events, events["stat"], livetime_s), livetime_s, livetime_s)


def _rank_pair(first: Track, second: Track, live: segmentlist, recipe: Recipe) -> Ranked:
    """Slides go round the shared livetime. They keep any signals, which can only raise a rate."""
    livetime_s, window_s = float(abs(live)), recipe.conditioning.window.duration_s
    ours, theirs = _within(first.triggers, live), _within(second.triggers, live)
    slides = int(min(MOST_SLIDES, livetime_s / (2 * window_s) - 1))
    events = _coincidences(ours, theirs, ours["time"], theirs["time"], recipe)
    if slides < 1:
        rated = _with_rates(events, events["stat"], livetime_s)
        return Ranked([first.detector, second.detector], rated, livetime_s, livetime_s)
    twice = concatenate([theirs, theirs | {"clock": theirs["clock"] + livetime_s}])
    background = [
        _coincidences(ours, twice, ours["clock"] + 2 * window_s * slide, twice["clock"], recipe)["stat"]
        for slide in range(1, slides + 1)
    ]
    rated = _with_rates(events, np.concatenate(background), slides * livetime_s)
    return Ranked([first.detector, second.detector], rated, livetime_s, slides * livetime_s)


def _coincidences(
    ours: Columns, theirs: Columns, our_times: Array, their_times: Array, recipe: Recipe
) -> Columns:
    reach_s = 2 * EARTH_RADIUS_S + timing_step_s(recipe) + scan_step_s(recipe)
    first, last = np.searchsorted(their_times, [our_times - reach_s, our_times + reach_s])
    own = np.repeat(np.arange(len(first)), last - first)
    other = np.arange(len(own)) - np.repeat(np.cumsum(last - first) - last, last - first)
    parts = [take(ours, slice(0))]
    for rows in (slice(at, at + BATCH_PAIRS) for at in range(0, len(own), BATCH_PAIRS)):
        pair = take(ours, own[rows]), take(theirs, other[rows])
        joint = coincident([_as_evidence(each, recipe.model.edges) for each in pair])
        parts.append(pair[0] | joint.estimates() | {"stat": joint.log_odds})
    return _clustered(concatenate(parts), recipe)


def _as_evidence(triggers: Columns, edges: Array) -> Evidence:
    """Triggers keep no posterior, so Student's t with 4 degrees of freedom stands in, for its wide tails."""
    width = np.maximum((triggers["high"] - triggers["low"]) / SIGMAS_IN_90_PERCENT, np.diff(edges).min())
    offsets = ((midpoints(edges) - triggers["median"][:, None]) / width[:, None]).astype(np.float32)
    posterior = log_softmax(np.log(np.diff(edges), dtype=np.float32) - 2.5 * np.log1p(offsets**2 / 4), axis=1)
    return Evidence(posterior, edges).scaled(triggers["stat"])
