"""A calibrated ensemble, applied to strain."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kilohertz.arrays import Array
from kilohertz.detector.geometry import Sky, sky_at
from kilohertz.detector.strain import Segment, join, require_rate
from kilohertz.detector.strain_files import Stated, recordings_of
from kilohertz.errors import InputError
from kilohertz.inference.analysis import Analysis, Whitened
from kilohertz.inference.background import MAX_DETECTORS, Background
from kilohertz.inference.ensemble import Ensemble
from kilohertz.inference.prediction import Prediction
from kilohertz.inference.stretches import Span, StretchFinder
from kilohertz.task import Recipe

DEFAULT_THRESHOLD = 0.01


def require_p_value(threshold: float) -> None:
    if not 0 < threshold < 1:
        raise InputError(f"the threshold is a p-value between 0 and 1, not {threshold}")


@dataclass(frozen=True)
class Model:
    ensemble: Ensemble
    background: Background
    provenance: dict[str, Any]

    @property
    def recipe(self) -> Recipe:
        return self.ensemble.recipe

    def require_detection(self, verb: str) -> None:
        if not self.recipe.model.knows_no_signal or self.recipe.dataset.detectors == "together":
            raise InputError(f"{verb} needs a single-detector model that has a no-signal outcome")

    def predict(
        self,
        strain: Any,
        gps: float | Sequence[float] | Array,
        threshold: float = DEFAULT_THRESHOLD,
        *,
        ra: float | None = None,
        dec: float | None = None,
        plot: str | Path | None = None,
        detector: str | None = None,
        start_gps: float | None = None,
        sample_rate_hz: int | None = None,
    ) -> list[Prediction]:
        """One prediction for each time, in the order given.

        `strain` is a file's path, a gwpy or PyCBC time series, a list of those, or a mapping from
        detector to series. `gps` is the time of the merger or of the core bounce: at the Earth's centre
        if `ra` and `dec` are given, in radians. `plot` names a new picture of the highest-ranked times.
        The last three options describe files that do not describe themselves.
        """
        times = np.array([float(time) for time in np.atleast_1d(np.asarray(gps, object))])
        require_p_value(threshold)
        sky, picture = sky_at(ra, dec), None
        if plot:
            from kilohertz.inference.picture import Picture  # matplotlib is slow to import

            picture = Picture(Path(plot))
        answers: dict[int, Prediction] = {}
        segments = join(recordings_of(strain, Stated(detector, start_gps, sample_rate_hz)))
        for indices, analysis in self.analyses(segments, times, sky):
            predictions = analysis.predictions(threshold)
            answers |= zip(indices, predictions, strict=True)
            if picture:
                picture.consider(analysis, predictions)
        if picture:
            picture.save()
        return [answers[index] for index in range(len(times))]

    def analyses(
        self, segments: list[Segment], times: Array, sky: Sky | None
    ) -> Iterator[tuple[list[int], Analysis]]:
        """Each group of times that share their stretches: their indices, and their analysis."""
        if not np.isfinite(times).all():
            raise InputError("a GPS time is NaN or infinite")
        if not segments:
            raise InputError("no strain was given")
        for segment in segments:
            require_rate(segment, self.recipe.conditioning.window.sample_rate_hz)
        finder = StretchFinder(segments, self.recipe.dataset.stretch_s)
        sharing: dict[tuple[Span, ...], list[int]] = defaultdict(list)
        for index, time in enumerate(times):
            sharing[finder.find(time)].append(index)
        ascending = np.sort(times)
        for spans, indices in sharing.items():
            located = self._select([(segments[span.segment], span) for span in spans], times[indices[0]])
            detectors = [Whitened.read(*each, self.recipe.conditioning) for each in located]
            yield indices, Analysis(self.ensemble, self.background, detectors, times[indices], ascending, sky)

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
