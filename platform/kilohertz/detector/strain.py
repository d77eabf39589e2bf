"""Strain from one detector, read on demand."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from kilohertz.arrays import Array, true_runs
from kilohertz.errors import InputError

SHORTEST_ZERO_GAP_S = 1 / 64


@dataclass(frozen=True)
class Flag:
    """A span of time that a quality bit marks."""

    name: str
    start_gps: float
    end_gps: float


@dataclass(frozen=True)
class Channel:
    """A series in a file, with as much as the file says about it."""

    name: str
    length: int
    read: Callable[[slice], Array]
    detector: str | None
    start_gps: float | None
    sample_rate_hz: float | None
    flags: tuple[Flag, ...] = ()


@dataclass(frozen=True)
class Recording:
    """One file or time series."""

    name: str
    detector: str
    start_gps: float
    sample_rate_hz: int
    length: int
    read: Callable[[slice], Array]
    flags: tuple[Flag, ...] = ()

    @property
    def end_gps(self) -> float:
        return self.start_gps + self.length / self.sample_rate_hz


@dataclass(frozen=True)
class Segment:
    """Recordings that follow one another without a break."""

    recordings: tuple[Recording, ...]

    @property
    def detector(self) -> str:
        return self.recordings[0].detector

    @property
    def start_gps(self) -> float:
        return self.recordings[0].start_gps

    @property
    def end_gps(self) -> float:
        return self.recordings[-1].end_gps

    @property
    def sample_rate_hz(self) -> int:
        return self.recordings[0].sample_rate_hz

    @property
    def length(self) -> int:
        return self.index_of(self.end_gps)

    @property
    def flags(self) -> list[Flag]:
        return [flag for recording in self.recordings for flag in recording.flags]

    def index_of(self, gps: float) -> int:
        return round((gps - self.start_gps) * self.sample_rate_hz)

    def read(self, start: int, stop: int) -> Array:
        """Samples in float64. Where recordings overlap, the later one is used."""
        strain = np.empty(stop - start)
        for recording in self.recordings:
            offset = self.index_of(recording.start_gps)
            first, last = max(start, offset), min(stop, offset + recording.length)
            if first < last:
                strain[first - start : last - start] = recording.read(slice(first - offset, last - offset))
        return strain


def join(recordings: Iterable[Recording]) -> list[Segment]:
    """Group by detector, and join what touches or overlaps."""
    chains: list[list[Recording]] = []
    for recording in sorted(recordings, key=lambda each: (each.detector, each.start_gps)):
        previous = chains[-1][-1] if chains and chains[-1][-1].detector == recording.detector else None
        if previous is None or not _continues(previous, recording):
            chains.append([recording])
        elif recording.end_gps > previous.end_gps:
            chains[-1].append(recording)
    return [Segment(tuple(chain)) for chain in chains]


def _continues(earlier: Recording, later: Recording) -> bool:
    overlap = round((earlier.end_gps - later.start_gps) * earlier.sample_rate_hz)
    same_rate = earlier.sample_rate_hz == later.sample_rate_hz
    if overlap <= 0:
        return overlap == 0 and same_rate
    offset, shared = earlier.length - overlap, min(overlap, later.length)
    if not same_rate or not np.array_equal(
        earlier.read(slice(offset, offset + shared)), later.read(slice(0, shared)), equal_nan=True
    ):
        raise InputError(
            f"{earlier.name} and {later.name} hold different {later.detector} strain for the same time: "
            "give only one of them"
        )
    return True


def live_runs(strain: Array, sample_rate_hz: int) -> list[tuple[int, int]]:
    """Sample ranges that hold data. NaN, infinities and runs of zeros are gaps."""
    live = np.isfinite(strain)
    for start, stop in true_runs(strain == 0):
        if stop - start >= SHORTEST_ZERO_GAP_S * sample_rate_hz:
            live[start:stop] = False
    return true_runs(live)


def require_rate(segment: Segment, sample_rate_hz: int) -> None:
    if segment.sample_rate_hz < sample_rate_hz:
        raise InputError(
            f"{segment.recordings[0].name} is sampled at {segment.sample_rate_hz} Hz, "
            f"but this task needs strain at {sample_rate_hz} Hz or more"
        )


def from_series(series: Any, detector: str | None = None) -> Recording:
    """Wrap a gwpy or PyCBC time series. A gwpy name such as `H1:STRAIN` supplies the detector."""
    if hasattr(series, "t0"):
        start_gps, rate, label = series.t0.to_value("s"), series.sample_rate.value, str(series.name)
    elif hasattr(series, "start_time"):
        start_gps, rate, label = series.start_time, series.sample_rate, ""
    else:
        raise InputError(
            f"a {type(series).__name__} has no start time: give a path, or a gwpy or PyCBC series"
        )
    samples = np.asarray(series)
    detector = detector or (label[:2] if label[2:3] == ":" else "unnamed")
    name = f"the {detector} time series"
    return Recording(name, detector, float(start_gps), round(rate), len(samples), samples.__getitem__)
