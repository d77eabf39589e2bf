"""Rows' truth, beside each method's answers for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kilohertz.arrays import Array, Columns, concatenate, take

MODEL = "Model"
FALSE_ALARM_SHARE = 0.01


@dataclass(frozen=True)
class Scored:
    """A method may give a ranking `statistic`, an `estimate`, and the posterior `rank` of the truth."""

    truth: Columns
    answers: dict[str, Columns]

    def __len__(self) -> int:
        return len(self.truth["row"])

    def where(self, rows: Array) -> "Scored":
        return Scored(
            take(self.truth, rows), {method: take(own, rows) for method, own in self.answers.items()}
        )

    def giving(self, column: str) -> dict[str, Array]:
        """That answer, from each method that gives it."""
        return {method: own[column] for method, own in self.answers.items() if column in own}

    @staticmethod
    def join(parts: Sequence["Scored"]) -> "Scored":
        answers = {
            method: concatenate([part.answers[method] for part in parts]) for method in parts[0].answers
        }
        return Scored(concatenate([part.truth for part in parts]), answers)


@dataclass(frozen=True)
class Results:
    test: Scored
    noise: Scored  # windows of the same source's noise alone, which set every method's threshold

    @property
    def signals(self) -> Scored:
        return self.test.where(self.test.truth["is_signal"])

    @property
    def others(self) -> Scored:
        """Test rows without a signal; or the noise, if every test row has one."""
        return (
            self.noise
            if self.test.truth["is_signal"].all()
            else self.test.where(~self.test.truth["is_signal"])
        )

    def claims(self, rows: Scored) -> dict[str, Array]:
        """For each method that ranks, which rows pass the threshold that 1% of noise windows pass."""
        noise = self.noise.giving("statistic")
        return {
            method: statistic > np.quantile(noise[method], 1 - FALSE_ALARM_SHARE)
            for method, statistic in rows.giving("statistic").items()
        }
