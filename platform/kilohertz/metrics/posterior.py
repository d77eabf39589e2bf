"""A model's answer: the odds of a signal in each cell of a grid, against no signal."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from kilohertz.arrays import Array, Columns


@dataclass(frozen=True)
class Evidence:
    cell_log_odds: Array  # [row, cell]
    edges: Array  # [cell + 1], in the units of the measured quantity
    extras: Columns = field(default_factory=dict)  # whatever else the model reports for each row

    @cached_property
    def _cumulative(self) -> tuple[Array, Array]:
        peak = self.cell_log_odds.max(axis=1)
        cumulative = np.zeros((len(peak), len(self.edges)), np.float32)
        # The clip avoids denormal numbers, which are very slow.
        np.cumsum(np.exp(np.maximum(self.cell_log_odds - peak[:, None], -60)), axis=1, out=cumulative[:, 1:])
        total = cumulative[:, -1].copy()
        cumulative /= total[:, None]
        return peak + np.log(total), cumulative

    @property
    def log_odds(self) -> Array:
        """Of a signal in any cell."""
        return self._cumulative[0]

    def quantile(self, level: float) -> Array:
        """Of the posterior given a signal, taken as flat within each cell."""
        cumulative = self._cumulative[1]
        rows, above = np.arange(len(cumulative)), np.maximum(np.argmax(cumulative >= level, axis=1), 1)
        low, high = cumulative[rows, above - 1], cumulative[rows, above]
        return np.asarray(
            self.edges[above - 1] + (level - low) / (high - low) * np.diff(self.edges)[above - 1]
        )

    def estimates(self) -> Columns:
        """The posterior's `median`, and the `low` and `high` ends of its central 90%."""
        return {"median": self.quantile(0.5), "low": self.quantile(0.05), "high": self.quantile(0.95)}

    def probability_below(self, values: Array | float) -> Array:
        """Posterior probability below one value, or below one for each row."""
        cumulative = self._cumulative[1]
        position = np.interp(np.nan_to_num(values), self.edges, np.arange(len(self.edges)))
        rows, cell = np.arange(len(cumulative)), np.minimum(np.asarray(position, int), len(self.edges) - 2)
        low, high = cumulative[rows, cell], cumulative[rows, cell + 1]
        return np.asarray(low + (position - cell) * (high - low))

    def take(self, rows: Array | slice) -> "Evidence":
        extras = {name: values[rows] for name, values in self.extras.items()}
        return Evidence(self.cell_log_odds[rows], self.edges, extras)

    def scaled(self, log_factor: Array | float) -> "Evidence":
        """The same posterior, with the odds multiplied by one factor or by one for each row."""
        column = np.asarray(log_factor, np.float32).reshape(-1, 1)
        return replace(self, cell_log_odds=self.cell_log_odds + column)


def mixture(alternatives: Iterable[Evidence], weights: Iterable[float]) -> Evidence:
    """Evidence for a signal in any one of several forms, whose prior `weights` add up to 1."""
    weighed = (each.scaled(np.log(weight)) for each, weight in zip(alternatives, weights, strict=True))
    total = next(weighed)
    for each in weighed:
        extras = {
            name: np.where(each.log_odds > total.log_odds, values, total.extras[name])
            for name, values in each.extras.items()
        }
        total = Evidence(log_add(total.cell_log_odds, each.cell_log_odds), total.edges, extras)
    return total


def log_add(first: Array, second: Array) -> Array:
    """`np.logaddexp`, from functions that NumPy vectorises."""
    return np.asarray(np.maximum(first, second) + np.log(1 + np.exp(-np.minimum(np.abs(first - second), 60))))
