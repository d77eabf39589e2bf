"""A calibrated ensemble, applied to strain."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.conditioning import MARGIN_S
from kilohertz.detector.gwosc_files import open_gwosc
from kilohertz.detector.strain import Recording, Segment, from_series, join, require_rate
from kilohertz.dsp.conditioning import Windows, condition
from kilohertz.dsp.resampling import downsample
from kilohertz.errors import InputError
from kilohertz.inference.background import MAX_DETECTORS, Background
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.prediction import Prediction
from kilohertz.inference.stretches import Span, StretchFinder
from kilohertz.metrics.posterior import Evidence, combine
from kilohertz.task import Recipe

DEFAULT_THRESHOLD = 0.01
LONGEST_OFF_SOURCE_STEP_S = 0.25
SIGNAL_TAIL_S = 0.2  # a loud signal outlasts its window


@dataclass(frozen=True)
class Model:
    ensemble: Ensemble
    background: Background
    provenance: dict[str, Any]

    @property
    def recipe(self) -> Recipe:
        return self.ensemble.recipe

    def predict(
        self, strain: Any, gps: float | Sequence[float] | Array, threshold: float = DEFAULT_THRESHOLD
    ) -> list[Prediction]:
        """One prediction for each time, in the order given.

        `strain` is a GWOSC file's path, a gwpy or PyCBC time series, a list of those, or a mapping from
        detector to series. `gps` is the time of the merger or of the core bounce.
        """
        times = np.array([float(time) for time in np.atleast_1d(np.asarray(gps, object))])
        if not np.isfinite(times).all():
            raise InputError("a GPS time is NaN or infinite")
        if not 0 < threshold < 1:
            raise InputError(f"the threshold is a p-value between 0 and 1, not {threshold}")
        segments = join(_recordings(strain))
        if not segments:
            raise InputError("no strain was given")
        for segment in segments:
            require_rate(segment, self.recipe.conditioning.window.sample_rate_hz)
        finder = StretchFinder(segments, self.recipe.dataset.stretch_s)
        sharing: dict[tuple[Span, ...], list[int]] = defaultdict(list)
        for index, time in enumerate(times):
            sharing[finder.find(time)].append(index)
        answers: dict[int, Prediction] = {}
        for spans, indices in sharing.items():
            located = self._select([(segments[span.segment], span) for span in spans], times[indices[0]])
            answers |= zip(indices, self._analyse(located, times[indices], times, threshold), strict=True)
        return [answers[index] for index in range(len(times))]

    def _select(self, located: list[tuple[Segment, Span]], gps: float) -> list[tuple[Segment, Span]]:
        """The detectors to use, in the order of the network's channels if it has several."""
        by_name = {segment.detector: (segment, span) for segment, span in located}
        if self.recipe.dataset.detectors == "together":
            needed = self.provenance["detectors"]
            if not set(needed) <= set(by_name):
                raise InputError(
                    f"GPS {gps:.4f}: this model needs {', '.join(needed)} together, not {', '.join(by_name)}"
                )
            return [by_name[name] for name in needed]
        if len(located) > MAX_DETECTORS:
            raise InputError(
                f"GPS {gps:.4f}: {len(located)} detectors cover it, and the limit is {MAX_DETECTORS}"
            )
        return located

    def _analyse(
        self, located: list[tuple[Segment, Span]], times: Array, all_times: Array, threshold: float
    ) -> Iterator[Prediction]:
        """Times that share their stretches."""
        window = self.recipe.conditioning.window
        starts_gps = np.array(
            [segment.start_gps + span.first / segment.sample_rate_hz for segment, span in located]
        )
        duration_s = min((span.last - span.first) / segment.sample_rate_hz for segment, span in located)
        step_s = min(window.duration_s, LONGEST_OFF_SOURCE_STEP_S)
        off_source_gps = starts_gps[:, None] + np.arange(MARGIN_S, duration_s - MARGIN_S, step_s)
        windows = [
            self._windows(segment, span, np.concatenate([times, own]) - start_gps)
            for (segment, span), own, start_gps in zip(located, off_source_gps, starts_gps, strict=True)
        ]
        if self.recipe.dataset.detectors == "together":
            windows = [Windows.join(windows, as_detectors=True)]
        everything = combine([self.ensemble.evidence(each) for each in windows])
        evidence, off_source = everything.take(slice(len(times))), everything.log_odds[len(times) :]

        # Other requested times may hold signals, so they are no background, unless they fill the stretch.
        clear_of_others = self._clear(off_source_gps, all_times)
        usable = clear_of_others if clear_of_others.mean() >= 0.5 else True
        p_values = [
            self.background.local_p_value(
                log_odds,
                len(windows),
                off_source[usable & self._clear(off_source_gps, [time])],
                window.duration_s / step_s,
            )
            for time, log_odds in zip(times, evidence.log_odds, strict=True)
        ]
        return self._predictions([segment for segment, _ in located], times, evidence, p_values, threshold)

    def _windows(self, segment: Segment, span: Span, offsets_s: Array) -> Windows:
        settings, rate = self.recipe.conditioning, self.recipe.conditioning.window.sample_rate_hz
        strain = downsample(segment.read(span.first, span.last), segment.sample_rate_hz, rate)
        if np.ptp(strain) == 0:
            raise InputError(f"{segment.recordings[0].name} holds no noise, only one value")
        return condition(strain, settings).windows(
            np.round(offsets_s * rate).astype(int) - settings.window.lead_samples
        )

    def _clear(self, off_source_gps: Array, times: Array | list[float]) -> Array:
        """Which off-source windows [detector, window] overlap no signal at `times` in any detector."""
        ordered, duration_s = np.sort(times), self.recipe.conditioning.window.duration_s
        before = np.searchsorted(ordered, off_source_gps - duration_s - SIGNAL_TAIL_S)
        return np.asarray((before == np.searchsorted(ordered, off_source_gps + duration_s)).all(axis=0))

    def _predictions(
        self,
        segments: list[Segment],
        times: Array,
        evidence: Evidence,
        p_values: list[float],
        threshold: float,
    ) -> Iterator[Prediction]:
        detected = np.array(p_values) < threshold
        details = self.recipe.describe(evidence, detected)
        low, median, high = (evidence.quantile(level).tolist() for level in (0.05, 0.5, 0.95))
        first_s, last_s = self.recipe.conditioning.window.times_s()[[0, -1]]
        flags = [(segment.detector, flag) for segment in segments for flag in segment.flags]
        for row, time in enumerate(times.tolist()):
            touching = {
                f"{detector}:{flag.name}"
                for detector, flag in flags
                if flag.start_gps <= time + last_s and time + first_s < flag.end_gps
            }
            yield Prediction(
                gps=time,
                detectors=[segment.detector for segment in segments],
                log_odds=float(evidence.log_odds[row]),
                p_value=p_values[row],
                detected=bool(detected[row]),
                quantity=self.recipe.quantity,
                estimate=median[row],
                interval=(low[row], high[row]),
                details={name: values[row] for name, values in details.items()},
                quality_flags=sorted(touching),
            )


def _recordings(strain: Any, detector: str | None = None) -> list[Recording]:
    if isinstance(strain, dict):
        return [each for name, series in strain.items() for each in _recordings(series, name)]
    if isinstance(strain, list | tuple):
        return [each for item in strain for each in _recordings(item, detector)]
    return [
        open_gwosc(Path(strain)) if isinstance(strain, str | os.PathLike) else from_series(strain, detector)
    ]
