"""The supernova parts of the report."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import stats

from kilohertz.arrays import Array, Columns, concatenate
from kilohertz.datasets.rows import Rows, make_rows
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Section, Table
from kilohertz.evaluation.figures import panels
from kilohertz.evaluation.scored import MODEL, Results, Scored
from kilohertz.metrics.intervals import share
from kilohertz.metrics.posterior import Evidence
from kilohertz.tasks.supernova.baselines import FittedBaselines, line_search, ridge_fit
from kilohertz.tasks.supernova.class_scores import classification
from kilohertz.tasks.supernova.classes import class_of, class_probabilities

DISTANCES_KPC = (1, 5, 10)
FAINT_KPC = 50
BASELINE_STUDIES = 6  # the fitted baselines learn from this many times `study_rows`


class SupernovaAssessment(Assessment):
    relative_error: ClassVar[bool] = True

    @cached_property
    def _fitted(self) -> FittedBaselines:
        """Fitted on fresh waveforms of the family that the model learnt from."""
        own = self.model.recipe.signals
        plan = self.variant(2, dataset={"injected_share": 1})
        plan = replace(plan, pools={}, recipe=plan.recipe.model_copy(update={"signals": own}))
        parts = [
            rows.truth | {"embedding": self.recipe.model.embedding(self.model.ensemble.outputs(rows.windows))}
            for rows in make_rows(plan, "test", BASELINE_STUDIES * self.recipe.evaluation.study_rows)
        ]
        truth = concatenate(parts)
        return FittedBaselines.fit(truth["embedding"], truth, self.recipe.seed % 2**32)

    def model_answers(self, evidence: Evidence, truth: Array) -> Columns:
        probabilities = class_probabilities(evidence)
        classes = {"class": probabilities.argmax(axis=1), "confidence": probabilities.max(axis=1)}
        return super().model_answers(evidence, truth) | _marked(classes, truth)

    def baselines(self, rows: Rows, outputs: Array) -> dict[str, Columns]:
        answers = {"Line search": line_search(rows.windows), "Ridge fit": ridge_fit(rows.windows)}
        answers |= self._fitted.answers(self.recipe.model.embedding(outputs), rows.truth)
        return {method: _marked(own, rows.truth["slope_hz_per_s"]) for method, own in answers.items()}

    def sections(self, results: Results) -> list[Section]:
        return [
            classification(results.signals),
            self._by_distance(),
            self._noise_against_faint(results.noise),
        ]

    def _by_distance(self) -> Section:
        rows = []
        for distance_kpc in DISTANCES_KPC:
            for plan in self.at_distance(distance_kpc, stream=100 + distance_kpc).by_detector():
                scored = self.score(plan, self.recipe.evaluation.study_rows)
                row = {
                    "Detector": "+".join(plan.detectors),
                    "kpc": distance_kpc,
                    "Median SNR": float(np.median(scored.truth["snr"])),
                }
                rows.append(
                    row | {method: share(right) for method, right in scored.giving("right_class").items()}
                )
        rows.sort(key=lambda row: str(row["Detector"]))
        text = f"{self.recipe.evaluation.study_rows:,} injections in each row, from overhead."
        return Section("At 1, 5 and 10 kpc", text, [Table("accuracy_by_distance", "Right class", rows)])

    def _noise_against_faint(self, noise: Scored) -> Section:
        count = BASELINE_STUDIES * self.recipe.evaluation.study_rows
        plan = self.at_distance(FAINT_KPC, stream=100 + FAINT_KPC)
        faint = Scored.join([self.score(*each) for each in plan.independent_rows("test", count)])
        confidences = {
            "Pure noise": noise.answers[MODEL]["confidence"],
            f"{FAINT_KPC} kpc": faint.answers[MODEL]["confidence"],
        }
        test = stats.ks_2samp(*confidences.values())
        figure, (axes,) = panels(1)
        for label, values in confidences.items():
            axes.ecdf(values, label=label)
        axes.set(xlabel="Highest class probability", ylabel="Share of rows below")
        axes.legend()
        row = {
            "Noise rows": len(noise),
            "Signal rows": len(faint),
            "Median SNR": float(np.median(faint.truth["snr"])),
        }
        row |= {"KS statistic": float(test.statistic), "p-value": float(test.pvalue)}
        text = "A large p-value means that class confidence cannot tell such a faint signal from none."
        return Section(
            f"Pure noise against {FAINT_KPC} kpc",
            text,
            [Table("kolmogorov_smirnov", "Kolmogorov-Smirnov test", [row])],
            {"Class confidence on noise and on faint signals": figure},
        )


def _marked(answers: Columns, truth: Array) -> Columns:
    """With the class, binned from the estimate if need be, and whether it is right."""
    classes = answers["class"] if "class" in answers else class_of(answers["estimate"])
    return answers | {"class": classes, "right_class": classes == class_of(truth)}
