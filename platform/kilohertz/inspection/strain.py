"""Strain: its usable time and its spectrum."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from igwn_segments import segment, segmentlist
from matplotlib.figure import Figure

from kilohertz.detector.strain import Segment, live_runs
from kilohertz.dsp.spectrum import Psd, median_psd
from kilohertz.evaluation.figures import panels

BLOCK_S, PSD_SEGMENT_S = 32, 1
SHORTEST_RUN_S = 4 * PSD_SEGMENT_S
LISTED_HZ = (100, 1000, 3000)


@dataclass(frozen=True)
class Survey:
    strain: Segment
    live: segmentlist
    flagged: dict[str, segmentlist]
    psd: Psd | None  # the geometric mean over blocks, if any is long enough

    @property
    def usable(self) -> segmentlist:
        return self.live - segmentlist(each for own in self.flagged.values() for each in own).coalesce()


def survey(strain: Segment) -> Survey:
    """A block at a time, so that a long file takes no more memory than a short one."""
    rate, live, log_total, count = strain.sample_rate_hz, segmentlist(), np.zeros(1), 0
    for offset in range(0, strain.length, BLOCK_S * rate):
        samples = strain.read(offset, min(offset + BLOCK_S * rate, strain.length))
        for first, last in live_runs(samples, rate):
            live.append(segment(*(strain.start_gps + (offset + end) / rate for end in (first, last))))
            if last - first >= SHORTEST_RUN_S * rate and np.ptp(samples[first:last]):
                log_total = log_total + np.log(median_psd(samples[first:last], rate, PSD_SEGMENT_S).values)
                count += 1
    flagged: dict[str, segmentlist] = {}
    for flag in strain.flags:
        flagged.setdefault(flag.name, segmentlist()).append(segment(flag.start_gps, flag.end_gps))
    psd = Psd(np.exp(log_total / count), rate) if count else None
    return Survey(strain, live.coalesce(), {name: own.coalesce() for name, own in flagged.items()}, psd)


def facts(surveyed: Survey) -> dict[str, Any]:
    strain, psd = surveyed.strain, surveyed.psd
    duration_s, listed_hz = strain.length / strain.sample_rate_hz, LISTED_HZ if psd else ()
    return {
        "detector": strain.detector,
        "start_gps": strain.start_gps,
        "duration_s": duration_s,
        "sample_rate_hz": strain.sample_rate_hz,
        "usable_s": float(abs(surveyed.usable)),
        "gaps_s": duration_s - abs(surveyed.live),
        "failed_s": {name: float(abs(own)) for name, own in surveyed.flagged.items()},
        "usable_gps": [list(each) for each in surveyed.usable],
        "asd_at_hz": {
            str(at): psd.median_in((0.95 * at, 1.05 * at)) ** 0.5
            for at in listed_hz
            if psd and at < 0.44 * strain.sample_rate_hz
        },
    }


def picture(surveys: list[Survey]) -> Figure:
    figure, (spectrum, timeline) = panels(2)
    first_gps = min(each.strain.start_gps for each in surveys)
    names = sorted({each.strain.detector for each in surveys})
    for each in surveys:
        row = names.index(each.strain.detector)
        if each.psd:
            shown = (each.psd.frequencies_hz >= 15) & (
                each.psd.frequencies_hz < 0.44 * each.psd.sample_rate_hz
            )
            spectrum.loglog(each.psd.frequencies_hz[shown], each.psd.values[shown] ** 0.5, f"C{row}", lw=0.7)
        whole = [(each.strain.start_gps, each.strain.end_gps)]
        for spans, colour in ((whole, "lightgrey"), (each.usable, f"C{row}")):
            bars = [(start - first_gps, end - start) for start, end in spans]
            timeline.broken_barh(bars, (row - 0.3, 0.6), color=colour)
    spectrum.set(xlabel="Frequency (Hz)", ylabel="ASD (strain/√Hz)", title="Spectrum")
    timeline.set(xlabel=f"Seconds from GPS {first_gps:.0f}", title="Usable time (grey is not)")
    timeline.set_yticks(range(len(names)), names, parse_math=False)
    return figure
