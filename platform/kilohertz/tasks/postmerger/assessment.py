"""The post-merger parts of the report."""

from typing import ClassVar

import numpy as np
from scipy.special import expit

from kilohertz.arrays import Array, Columns
from kilohertz.datasets.rows import Rows
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Section, Table
from kilohertz.evaluation.scored import MODEL, Results
from kilohertz.metrics.intervals import mean
from kilohertz.tasks.postmerger.baselines import all_baselines
from kilohertz.tasks.postmerger.precision import precision_study
from kilohertz.tasks.postmerger.spectrogram import BAND_HZ

MODE_RATIOS = {"f_lower_mode_hz": 0.75, "f_upper_mode_hz": 1.2}
PROBABILISTIC = (MODEL, "Bayesian grid")


class PostmergerAssessment(Assessment):
    triggers_per_year: ClassVar[float | None] = 10  # the paper's rate of mergers found by their inspiral

    def baselines(self, rows: Rows, outputs: Array) -> dict[str, Columns]:
        return all_baselines(rows.windows, rows.truth["f_peak_hz"])

    def sections(self, results: Results) -> list[Section]:
        return [precision_study(self), self._paper_measures(results), self._secondary_modes(results)]

    def _paper_measures(self, results: Results) -> Section:
        signals, others = results.signals.giving("statistic"), results.others.giving("statistic")
        rows = []
        for method, errors in self.errors(results.signals).items():
            gap = (
                expit(signals[method].min()) - expit(others[method].max())
                if method in PROBABILISTIC
                else np.nan
            )
            rows.append(
                {"Method": method, "Mean absolute error (Hz)": mean(errors), "Separation": float(gap)}
            )
        text = (
            "Separation is the lowest probability given to a signal, less the highest given to another row. "
            "It is negative once any two overlap. A few missed signals dominate the mean error."
        )
        return Section("Separation and mean error", text, [Table("separation", "The paper's measures", rows)])

    def _secondary_modes(self, results: Results) -> Section:
        truth, answers, rows = results.signals.truth, results.signals.answers[MODEL], []
        for mode, ratio in MODE_RATIOS.items():
            labels = truth.get(mode, np.empty(0))
            inside = np.flatnonzero((labels >= BAND_HZ[0]) & (labels <= BAND_HZ[1]))
            own = answers[mode][inside] - labels[inside] if mode in answers else np.empty(0)
            scaled = ratio * answers["estimate"][inside] - labels[inside]
            rows.append(
                {
                    "Mode": mode,
                    "Rows in 2-4 kHz": len(inside),
                    "Its own head": mean(np.abs(own)),
                    "A fixed ratio to f_peak": mean(np.abs(scaled)),
                }
            )
        text = (
            "Only the paper's CNN has heads for these. The baseline is 0.75 or 1.2 times the model's f_peak. "
            "Simulations carry no such labels."
        )
        return Section("Secondary modes", text, [Table("secondary_modes", "Mean absolute error (Hz)", rows)])
