"""Times that share their stretches of strain, analysed beside the off-source windows of those stretches."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.conditioning import MARGIN_S, Conditioning, Window
from kilohertz.detector.geometry import Sky
from kilohertz.detector.strain import Segment
from kilohertz.dsp.conditioning import Conditioned, Windows, condition
from kilohertz.dsp.resampling import downsample
from kilohertz.errors import InputError
from kilohertz.inference.background import Background
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.network import Joint, windows_at, with_sky, without_sky
from kilohertz.inference.prediction import Prediction
from kilohertz.inference.stretches import Span

LONGEST_OFF_SOURCE_STEP_S = 0.25
SIGNAL_TAIL_S = 0.2  # a loud signal outlasts its window


@dataclass(frozen=True)
class Whitened:
    """One detector's stretch."""

    segment: Segment
    start_gps: float
    duration_s: float
    conditioned: Conditioned

    @classmethod
    def read(cls, segment: Segment, span: Span, settings: Conditioning) -> "Whitened":
        rate = segment.sample_rate_hz
        strain = downsample(segment.read(span.first, span.last), rate, settings.window.sample_rate_hz)
        if np.ptp(strain) == 0:
            raise InputError(f"{segment.recordings[0].name} holds no noise, only one value")
        start_gps, duration_s = segment.start_gps + span.first / rate, (span.last - span.first) / rate
        return cls(segment, start_gps, duration_s, condition(strain, settings))


class Analysis:
    def __init__(
        self,
        ensemble: Ensemble,
        background: Background,
        detectors: list[Whitened],
        times: Array,
        all_times: Array,
        sky: Sky | None,
    ) -> None:
        self.ensemble, self.recipe, self.background = ensemble, ensemble.recipe, background
        self.detectors, self.times, self.sky = detectors, times, sky
        self.names = [each.segment.detector for each in detectors]
        window = self.recipe.conditioning.window
        step_s = min(window.duration_s, LONGEST_OFF_SOURCE_STEP_S)
        off_source_s = np.arange(MARGIN_S, min(each.duration_s for each in detectors) - MARGIN_S, step_s)
        starts_gps = np.array([[each.start_gps] for each in detectors])
        self.arrivals_s = times - starts_gps  # [detector, time], from each stretch's start
        if sky:
            self.arrivals_s += [sky.delays_s(name, times) for name in self.names]
        offsets_s = np.hstack([self.arrivals_s, np.tile(off_source_s, (len(detectors), 1))])
        self.joint = self.combine([each.conditioned for each in detectors], offsets_s)
        self.off_source_s, self._off_source_gps = off_source_s, starts_gps + off_source_s
        self._overlap = window.duration_s / step_s
        # Other requested times may hold signals, so they are no background, unless they fill the stretch.
        clear = _clear(self._off_source_gps, all_times, window)
        self._usable = clear if clear.mean() >= 0.5 else True

    def combine(self, stretches: list[Conditioned], offsets_s: Array) -> Joint:
        """The evidence at these times [detector, row], counted from each stretch's start."""
        if not self.sky:
            return without_sky(self.ensemble, stretches, offsets_s)
        antenna = np.array([self.sky.antenna(name, self.detectors[0].start_gps) for name in self.names])
        return with_sky(self.ensemble, stretches, offsets_s, antenna)

    def is_background(self, row: int) -> Array:
        """Which off-source windows are background to one of the times."""
        clear = _clear(self._off_source_gps, self.times[row : row + 1], self.recipe.conditioning.window)
        return np.asarray(self._usable & clear)

    def off_source(self, row: int) -> Array:
        """Those windows' log odds."""
        return np.asarray(self.joint.evidence.log_odds[len(self.times) :][self.is_background(row)])

    def significance(self, row: int, log_odds: Array) -> tuple[Array, bool]:
        """The p-values that these log odds would have at one of the times, and whether the data drifted."""
        off_source, lineup = self.off_source(row), self.joint.lineup
        drifted = self.background.has_drifted(off_source, lineup, self._overlap)
        return self.background.local_p_value(log_odds, lineup, off_source, drifted=drifted), drifted

    def on_source(self, rows: Array) -> Windows:
        arrivals = zip(self.detectors, self.arrivals_s[:, rows], strict=True)
        return Windows.join([windows_at(each.conditioned, at) for each, at in arrivals], as_detectors=True)

    def predictions(self, threshold: float) -> list[Prediction]:
        evidence = self.joint.evidence.take(slice(len(self.times)))
        p_values, drifted = zip(
            *itertools.starmap(self.significance, enumerate(evidence.log_odds)), strict=True
        )
        detected = np.array(p_values) < threshold
        details = self.recipe.describe(evidence, detected, self.on_source)
        median, low, high = (each.tolist() for each in evidence.estimates().values())
        return [
            Prediction(
                gps=time,
                detectors=self.names,
                log_odds=float(evidence.log_odds[row]),
                p_value=float(p_values[row]),
                detected=bool(detected[row]),
                quantity=self.recipe.quantity,
                estimate=median[row],
                interval=(low[row], high[row]),
                details={name: values[row] for name, values in details.items()} | self._network_checks(row),
                drifted=drifted[row],
                quality_flags=self._flags(time),
            )
            for row, time in enumerate(self.times.tolist())
        ]

    def _network_checks(self, row: int) -> dict[str, Any]:
        joint = self.joint
        checks: dict[str, Any] = {}
        if len(joint.separate) > 1:
            log_odds = (float(each.log_odds[row]) for each in joint.separate)
            checks["detector_log_odds"] = dict(zip(self.names, log_odds, strict=True))
        if joint.null:
            checks["null_p_value"] = float(self.background.p_value(joint.null.log_odds[row]))
            checks["null_leak"] = joint.null_leak
        return checks

    def _flags(self, gps: float) -> dict[str, list[str]]:
        first_gps, last_gps = gps + self.recipe.conditioning.window.times_s()[[0, -1]]
        touching = (
            {
                flag.name
                for flag in each.segment.flags
                if flag.start_gps <= last_gps and first_gps < flag.end_gps
            }
            for each in self.detectors
        )
        return {name: sorted(bits) for name, bits in zip(self.names, touching, strict=True) if bits}


def _clear(off_source_gps: Array, ascending_times: Array, window: Window) -> Array:
    """Which off-source windows [detector, window] overlap no signal at those times in any detector."""
    before = np.searchsorted(ascending_times, off_source_gps - window.duration_s - SIGNAL_TAIL_S)
    after = np.searchsorted(ascending_times, off_source_gps + window.duration_s)
    return np.asarray((before == after).all(axis=0))
