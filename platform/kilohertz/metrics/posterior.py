"""A model's answer: the odds of a signal in each cell of a grid, against no signal."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kilohertz.arrays import Array, Columns

UNSEEN_CHANCE = 0.2  # that a real signal is too quiet in one detector of a network to leave a trace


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


def combine(detectors: list[Evidence]) -> Evidence:
    """Evidence for one signal, in the same cell of every detector that sees it.

    Each detector's odds are taken as a Bayes factor times a prior that is even over the cells. Any of them
    may miss the signal, so an insensitive one costs little; the case in which all miss it is left out.
    """
    if len(detectors) == 1:
        return detectors[0]
    log_prior = -np.log(np.float32(len(detectors[0].edges) - 1))
    unseen, seen = np.log([UNSEEN_CHANCE, 1 - UNSEEN_CHANCE], dtype=np.float32)
    total = detectors[0].cell_log_odds - log_prior + seen
    for count, detector in enumerate(detectors[1:], 1):
        factor = detector.cell_log_odds - log_prior + seen
        total = _log_add(total + _log_add(factor, unseen), count * unseen + factor)
    normalisation = np.log1p(-np.exp(len(detectors) * unseen))
    extras = {
        name: np.mean([each.extras[name] for each in detectors], axis=0) for name in detectors[0].extras
    }
    return Evidence(total + log_prior - normalisation, detectors[0].edges, extras)


def _log_add(first: Array, second: Array) -> Array:
    """`np.logaddexp`, from functions that NumPy vectorises."""
    return np.asarray(np.maximum(first, second) + np.log(1 + np.exp(-np.minimum(np.abs(first - second), 60))))
