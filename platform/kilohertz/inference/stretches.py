"""Which strain to whiten for each requested time. The choice never depends on the other times."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from kilohertz.config.conditioning import MARGIN_S, MIN_STRETCH_S
from kilohertz.detector.strain import SHORTEST_ZERO_GAP_S, Segment, live_runs
from kilohertz.errors import InputError

CELLS_IN_REACH = 3  # of half a stretch each


@dataclass(frozen=True)
class Span:
    """Gapless samples of a segment."""

    segment: int
    first: int
    last: int


class StretchFinder:
    def __init__(self, segments: list[Segment], stretch_s: int) -> None:
        self._segments, self._stretch_s = segments, stretch_s
        self._cell_runs = cache(self._read_cell)

    def find(self, gps: float) -> tuple[Span, ...]:
        """A stretch from each detector that covers `gps`."""
        spans, reasons = [], []
        for index, segment in enumerate(self._segments):
            if segment.start_gps <= gps <= segment.end_gps:
                try:
                    spans.append(self._find_in(index, gps))
                except InputError as reason:
                    reasons.append(str(reason))
        if spans:
            return tuple(spans)
        closest = min(self._segments, key=lambda each: max(each.start_gps - gps, gps - each.end_gps))
        covered = f"{closest.detector} at {closest.start_gps:.1f}-{closest.end_gps:.1f}"
        outside = f"no strain covers it; the nearest is {covered}"
        raise InputError(f"GPS {gps:.4f}: {'; '.join(reasons) or outside}")

    def cover(self, index: int) -> Iterator[tuple[Span, float, float]]:
        """Each stretch that `find` gives in a segment, with the start and end of the times that it serves."""
        segment, step_s = self._segments[index], self._stretch_s // 2
        rate = segment.sample_rate_hz
        for cell in range(round(segment.start_gps / step_s), round(segment.end_gps / step_s) + 1):
            centre = segment.index_of(cell * step_s)
            for first, last in self._live_runs(index, centre):
                start_gps = max(segment.start_gps + first / rate + MARGIN_S, (cell - 0.5) * step_s)
                end_gps = min(segment.start_gps + last / rate - MARGIN_S, (cell + 0.5) * step_s)
                if last - first >= MIN_STRETCH_S * rate and start_gps < end_gps:
                    yield self._span(index, centre, first, last), start_gps, end_gps

    def _find_in(self, index: int, gps: float) -> Span:
        segment = self._segments[index]
        rate, at = segment.sample_rate_hz, segment.index_of(gps)
        name = next(each.name for each in segment.recordings if gps <= each.end_gps)
        # Times share stretches on a grid of GPS time, so the cuts between files make no difference.
        step_s = self._stretch_s // 2
        centre = segment.index_of(round(gps / step_s) * step_s)
        runs = self._live_runs(index, centre)
        if not runs:
            raise InputError(f"{name} holds only zeros or NaN there")
        first, last = next(((first, last) for first, last in runs if first <= at <= last), (0, 0))
        if first == last:
            raise InputError(f"it lies in a gap of {name}")
        if last - first < MIN_STRETCH_S * rate:
            raise InputError(
                f"{name} has {(last - first) / rate:.3g} s unbroken there; {MIN_STRETCH_S} s are needed"
            )
        if min(at - first, last - at) < MARGIN_S * rate:
            raise InputError(
                f"it needs {MARGIN_S} s of data on either side, and {name} ends or has a gap sooner"
            )
        return self._span(index, centre, first, last)

    def _span(self, index: int, centre: int, first: int, last: int) -> Span:
        """The stretch nearest to `centre` within a gapless run."""
        length = self._stretch_s * self._segments[index].sample_rate_hz
        first = max(first, min(centre - length // 2, last - length))
        return Span(index, first, min(first + length, last))

    def _live_runs(self, index: int, centre: int) -> list[tuple[int, int]]:
        """Gapless runs within reach of any stretch about `centre`."""
        segment, runs = self._segments[index], list[tuple[int, int]]()
        cell = self._stretch_s // 2 * segment.sample_rate_hz
        for start in range(centre - CELLS_IN_REACH * cell, centre + CELLS_IN_REACH * cell, cell):
            for first, last in self._cell_runs(index, max(start, 0), min(start + cell, segment.length)):
                runs.append((runs.pop()[0] if runs and runs[-1][1] == first else first, last))
        return runs

    def _read_cell(self, index: int, start: int, stop: int) -> list[tuple[int, int]]:
        """Neighbouring times share most cells, and decompressing strain is slow."""
        if start >= stop:
            return []
        segment = self._segments[index]
        pad = math.ceil(SHORTEST_ZERO_GAP_S * segment.sample_rate_hz)  # to see a gap that crosses an end
        begin = max(start - pad, 0)
        runs = live_runs(segment.read(begin, min(stop + pad, segment.length)), segment.sample_rate_hz)
        clipped = ((max(begin + first, start), min(begin + last, stop)) for first, last in runs)
        return [(first, last) for first, last in clipped if first < last]
