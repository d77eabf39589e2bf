"""Times that share their stretches of strain, analysed beside the off-source windows of those stretches."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.conditioning import MARGIN_S, Conditioning, Window
from kilohertz.detector.geometry import Sky
from kilohertz.detector.strain import Segment
from kilohertz.dsp.conditioning import Conditioned, condition
from kilohertz.dsp.resampling import downsample
from kilohertz.errors import InputError
from kilohertz.inference.background import Background
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.network import with_sky, without_sky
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
        self.recipe, self.background = ensemble.recipe, background
        self.detectors, self.times = detectors, times
        self.names = [each.segment.detector for each in detectors]
        window, stretches = self.recipe.conditioning.window, [each.conditioned for each in detectors]
        step_s = min(window.duration_s, LONGEST_OFF_SOURCE_STEP_S)
        off_source_s = np.arange(MARGIN_S, min(each.duration_s for each in detectors) - MARGIN_S, step_s)
        starts_gps = np.array([[each.start_gps] for each in detectors])
        self.arrivals_s = times - starts_gps  # [detector, time], from each stretch's start
        if sky:
            self.arrivals_s += [sky.delays_s(name, times) for name in self.names]
        offsets_s = np.hstack([self.arrivals_s, np.tile(off_source_s, (len(detectors), 1))])
        if sky:
            antenna = np.array([sky.antenna(name, detectors[0].start_gps) for name in self.names])
            self.joint = with_sky(ensemble, stretches, offsets_s, antenna)
        else:
            self.joint = without_sky(ensemble, stretches, offsets_s)
        self._off_source_gps, self._overlap = starts_gps + off_source_s, window.duration_s / step_s
        # Other requested times may hold signals, so they are no background, unless they fill the stretch.
        clear = _clear(self._off_source_gps, all_times, window)
        self._usable = clear if clear.mean() >= 0.5 else True

    def off_source(self, row: int) -> Array:
        """The log odds of the windows that are background to one of the times."""
        clear = _clear(self._off_source_gps, self.times[row : row + 1], self.recipe.conditioning.window)
        return np.asarray(self.joint.evidence.log_odds[len(self.times) :][self._usable & clear])

    def predictions(self, threshold: float) -> list[Prediction]:
        evidence = self.joint.evidence.take(slice(len(self.times)))
        p_values, drifted = zip(*map(self._significance, range(len(self.times))), strict=True)
        detected = np.array(p_values) < threshold
        details = self.recipe.describe(evidence, detected)
        low, median, high = (evidence.quantile(level).tolist() for level in (0.05, 0.5, 0.95))
        return [
            Prediction(
                gps=time,
                detectors=self.names,
                log_odds=float(evidence.log_odds[row]),
                p_value=p_values[row],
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

    def _significance(self, row: int) -> tuple[float, bool]:
        off_source, lineup = self.off_source(row), self.joint.lineup
        drifted = self.background.has_drifted(off_source, lineup, self._overlap)
        log_odds = self.joint.evidence.log_odds[row]
        return self.background.local_p_value(log_odds, lineup, off_source, drifted=drifted), drifted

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

    def _flags(self, gps: float) -> list[str]:
        window = self.recipe.conditioning.window
        first_gps = gps - window.lead_samples / window.sample_rate_hz
        return sorted(
            {
                f"{each.segment.detector}:{flag.name}"
                for each in self.detectors
                for flag in each.segment.flags
                if flag.start_gps < first_gps + window.duration_s and first_gps < flag.end_gps
            }
        )


def _clear(off_source_gps: Array, ascending_times: Array, window: Window) -> Array:
    """Which off-source windows [detector, window] overlap no signal at those times in any detector."""
    before = np.searchsorted(ascending_times, off_source_gps - window.duration_s - SIGNAL_TAIL_S)
    after = np.searchsorted(ascending_times, off_source_gps + window.duration_s)
    return np.asarray((before == after).all(axis=0))
