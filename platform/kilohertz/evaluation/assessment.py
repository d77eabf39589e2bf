"""Running a model over rows. A task subclasses this to add its own baselines and studies."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from kilohertz.arrays import Array, Columns
from kilohertz.config.rows import Strengths
from kilohertz.datasets.plan import Plan
from kilohertz.datasets.rows import Rows, make_rows
from kilohertz.evaluation.document import Section
from kilohertz.evaluation.scored import MODEL, Results, Scored
from kilohertz.inference.model import Model
from kilohertz.metrics import intervals
from kilohertz.metrics.intervals import Measured
from kilohertz.metrics.posterior import Evidence


class Assessment:
    relative_error: ClassVar[bool] = False
    triggers_per_year: ClassVar[float | None] = None

    def __init__(self, model: Model, plan: Plan) -> None:
        self.model, self.plan, self.recipe = model, plan, plan.recipe

    def baselines(self, rows: Rows, outputs: Array) -> dict[str, Columns]:
        """Other methods' answers for the same rows. `outputs` are the model's own."""
        return {}

    def model_answers(self, evidence: Evidence, truth: Array) -> Columns:
        answers = {"statistic": evidence.log_odds, "estimate": evidence.quantile(0.5)}
        return answers | {"rank": evidence.probability_below(truth)} | evidence.extras

    def sections(self, results: Results) -> list[Section]:
        """The task's own parts of the report."""
        return []

    def errors(self, signals: Scored) -> dict[str, Array]:
        truth = signals.truth[self.recipe.quantity.key()]
        scale = truth if self.relative_error else 1
        return {
            method: np.abs(estimate - truth) / scale
            for method, estimate in signals.giving("estimate").items()
        }

    def typical_errors(self, signals: Scored) -> dict[str, Measured]:
        errors = self.errors(signals).items()
        return {method: intervals.quantile(own, 0.68, is_share=self.relative_error) for method, own in errors}

    @property
    def error_label(self) -> str:
        quantity = self.recipe.quantity
        return f"{quantity.name} error, 68%" + ("" if self.relative_error else f" ({quantity.unit_label})")

    def results(self) -> Results:
        recipe = self.recipe
        test_rows = min(recipe.dataset.rows["test"], recipe.evaluation.rows or 10**12)
        noise_rows = min(self.model.recipe.ensemble.background_windows, max(test_rows, 1000))
        noise = [self.score(*each) for each in self.quiet_plan.independent_rows("test", noise_rows)]
        return Results(self.score(self.plan, test_rows), Scored.join(noise))

    @property
    def quiet_plan(self) -> Plan:
        """The same source's noise, with nothing added."""
        calm = {"validation": Strengths()}
        return self.variant(
            1, dataset={"injected_share": 0}, glitches={"share_without_signal": 0}, augmentation=calm
        )

    def at_distance(self, distance: float, stream: int) -> Plan:
        """A signal in every row, however faint at that distance, and no glitches."""
        return self.variant(
            stream,
            signals={"distance": (distance, distance)},
            dataset={"injected_share": 1},
            glitches={"share_with_signal": 0},
        )

    def variant(self, stream: int, **sections: dict[str, Any]) -> Plan:
        """The plan with some settings changed, and random numbers of its own for each `stream`."""
        changed = {
            name: getattr(self.recipe, name).model_copy(update=values) for name, values in sections.items()
        }
        return replace(self.plan, recipe=self.recipe.model_copy(update=changed), stream=stream)

    def score(self, plan: Plan, count: int) -> Scored:
        """The first test rows. They are drawn again, not read, because baselines need the strain itself."""
        return Scored.join([self._score_block(rows) for rows in make_rows(plan, "test", count)])

    def _score_block(self, rows: Rows) -> Scored:
        outputs = self.model.ensemble.outputs(rows.windows)
        answers = self.model_answers(
            self.recipe.model.evidence(outputs), rows.truth[self.recipe.quantity.key()]
        )
        return Scored(rows.truth, {MODEL: answers} | self.baselines(rows, outputs))
