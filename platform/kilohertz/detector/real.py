"""Real strain as a source of noise. No two splits share a stretch."""

import itertools
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.conditioning import MIN_STRETCH_S, Window
from kilohertz.config.rows import Dataset, Noise, Split
from kilohertz.detector.noise import Stretch, window_starts
from kilohertz.detector.strain import Segment, join, live_runs, require_rate
from kilohertz.detector.strain_files import open_strain
from kilohertz.dsp.resampling import downsample
from kilohertz.errors import InputError
from kilohertz.storage.cache import local_copy, published
from kilohertz.storage.files import file_checksum
from kilohertz.storage.places import Uri, find_files

log = logging.getLogger(__name__)

EVENTS = Path(__file__).with_name("events.txt")
EVENT_CLEARANCE_S = 2


@dataclass(frozen=True)
class Piece:
    """A gapless part of a segment, and the windows in it that no flag touches."""

    segment: Segment
    first: int
    last: int
    starts: Array

    @property
    def start_gps(self) -> float:
        return self.segment.start_gps + self.first / self.segment.sample_rate_hz


@dataclass(frozen=True)
class RealNoise:
    pieces: dict[tuple[str, Split], list[Piece]]
    checksums: list[str]
    window: Window

    @classmethod
    def open(
        cls,
        settings: Noise,
        dataset: Dataset,
        window: Window,
        spacing: int,
        inputs: Uri | None,
        *,
        test_only: bool,
    ) -> "RealNoise":
        found = {place for pattern in settings.files for place in find_files(pattern, "noise.files")}
        checksums = {place: file_checksum(local_copy(place)) for place in sorted(found, key=str)}
        places = [published(place, own, inputs) if inputs else place for place, own in checksums.items()]
        segments = join(recording for place in places for recording in open_strain(place))
        events_gps = (*settings.avoid_gps, *np.loadtxt(EVENTS, usecols=1))
        pieces: dict[tuple[str, Split], list[Piece]] = {}
        for detector, own in itertools.groupby(segments, lambda segment: segment.detector):
            usable = [
                piece
                for segment in own
                for piece in _cut(segment, dataset.stretch_s, window, spacing, events_gps)
            ]
            if len(usable) < (1 if test_only else 3):
                raise InputError(
                    f"noise.files hold {len(usable)} usable stretches of {MIN_STRETCH_S} s or more for "
                    f"{detector}, and each split needs its own: add files"
                )
            counts: dict[Split, int] = {"test": len(usable)} if test_only else dataset.share_out(len(usable))
            remaining = iter(usable)
            for split, count in counts.items():
                pieces[detector, split] = list(itertools.islice(remaining, count))
        return cls(pieces, sorted(checksums.values()), window)

    @property
    def detectors(self) -> list[str]:
        return sorted({detector for detector, _ in self.pieces})

    @property
    def identity(self) -> Any:
        return self.checksums

    def _pieces(self, detector: str, split: Split) -> list[Piece]:
        return self.pieces[detector, "validation" if split == "background" else split]

    def distinct_windows(self, detector: str, split: Split) -> float:
        return sum(len(piece.starts) for piece in self._pieces(detector, split))

    def draw(self, detector: str, split: Split, rows: range, rng: np.random.Generator) -> list[Stretch]:
        """Windows in time order. Each further pass over the same strain shifts them by a new amount."""
        pieces = self._pieces(detector, split)
        owner = np.repeat(np.arange(len(pieces)), [len(piece.starts) for piece in pieces])
        passes, slots = np.divmod(np.array(rows), len(owner))
        starts = np.concatenate([piece.starts for piece in pieces])[slots] + self._shift(passes)
        breaks = np.flatnonzero(np.diff(owner[slots])) + 1
        stretches = []
        for index, own in zip(owner[slots][np.r_[0, breaks]], np.split(starts, breaks), strict=True):
            piece = pieces[index]
            strain = piece.segment.read(piece.first, piece.last)
            strain = downsample(strain, piece.segment.sample_rate_hz, self.window.sample_rate_hz)
            stretches.append(Stretch(strain, own, piece.start_gps))
        return stretches

    def _shift(self, passes: Array) -> Array:
        """A permutation of the shifts within one window that spreads early passes far apart."""
        samples = self.window.samples
        stride = next(step for step in itertools.count(round(0.618 * samples)) if np.gcd(step, samples) == 1)
        return np.asarray(passes * stride % samples)


def _cut(
    segment: Segment, stretch_s: int, window: Window, spacing: int, avoid_gps: tuple[float, ...]
) -> Iterator[Piece]:
    require_rate(segment, window.sample_rate_hz)
    rate, name = segment.sample_rate_hz, segment.recordings[0].name
    vetoes = [(flag.start_gps, flag.end_gps) for flag in segment.flags]
    vetoes += [(gps - EVENT_CLEARANCE_S, gps + EVENT_CLEARANCE_S) for gps in avoid_gps]
    live = 0
    for offset in range(0, segment.length, stretch_s * rate):
        strain = segment.read(offset, min(offset + stretch_s * rate, segment.length))
        for first, last in live_runs(strain, rate):
            live += last - first
            if last - first < MIN_STRETCH_S * rate:
                continue
            # Leave room for the shift of later passes, which is under one window.
            length = (last - first) * window.sample_rate_hz // rate - window.samples
            starts = window_starts(length, window, spacing)
            times = segment.start_gps + (offset + first) / rate + starts / window.sample_rate_hz
            clear = np.ones(len(starts), bool)
            for start_gps, end_gps in vetoes:
                clear &= (times >= end_gps) | (times + 2 * window.duration_s <= start_gps)
            if clear.any():
                yield Piece(segment, offset + first, offset + last, starts[clear])
    if not live:
        raise InputError(f"{name} holds only zeros or NaN: remove it from the noise files")
    if live < segment.length:
        log.info("Skipped %.4g s of gaps in %s", (segment.length - live) / rate, name)
