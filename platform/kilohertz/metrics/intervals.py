"""Estimates with 90% intervals. All of them treat rows as independent."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from kilohertz.arrays import Array

TAIL = 0.05


@dataclass(frozen=True)
class Measured:
    value: float
    low: float
    high: float
    count: int  # rows behind it
    is_share: bool = False

    def format(self, number: float) -> str:
        if not self.is_share:
            return f"{number:.0f}" if abs(number) >= 100 else f"{number:.3g}"
        # A share near 0 or 1 needs more digits, to show that it is neither.
        margin = max(min(number, 1 - number), 0)
        return f"{number:.{1 if margin == 0 or margin >= 0.01 else int(-np.log10(margin))}%}"

    def __str__(self) -> str:
        if np.isnan(self.value):
            return "-"
        return f"{self.format(self.value)} [{self.format(self.low)}, {self.format(self.high)}]"


NOTHING = Measured(np.nan, np.nan, np.nan, 0)


def share(hits: Array) -> Measured:
    """The share of True, with the Clopper-Pearson interval. No hits gives a bound, not a certain 0."""
    if not len(hits):
        return NOTHING
    found, count = int(np.sum(hits)), len(hits)
    low = stats.beta.ppf(TAIL, found, count - found + 1) if found else 0.0
    high = stats.beta.ppf(1 - TAIL, found + 1, count - found) if found < count else 1.0
    return Measured(found / count, float(low), float(high), count, is_share=True)


def quantile(values: Array, level: float, *, is_share: bool = False) -> Measured:
    """With the distribution-free interval between order statistics."""
    if not len(values):
        return NOTHING
    ordered = np.sort(values)
    ranks = stats.binom.ppf([TAIL, 1 - TAIL], len(values), level).astype(int) - [1, 0]
    low, high = ordered[np.clip(ranks, 0, len(values) - 1)].tolist()
    return Measured(float(np.quantile(ordered, level)), low, high, len(values), is_share)


def mean(values: Array) -> Measured:
    if len(values) < 2:
        return NOTHING
    centre, reach = float(np.mean(values)), float(stats.norm.ppf(1 - TAIL) * stats.sem(values))
    return Measured(centre, centre - reach, centre + reach, len(values))


def area_under_roc(signals: Array, others: Array) -> Measured:
    """The chance that a signal outranks another row, with DeLong's variance."""
    if min(len(signals), len(others)) < 2:
        return NOTHING
    beaten, beating = _share_below(others, signals), _share_below(signals, others)
    area = float(beaten.mean())
    reach = float(stats.norm.ppf(1 - TAIL) * np.hypot(stats.sem(beaten), stats.sem(beating)))
    reach = reach or -np.log(TAIL) / min(len(signals), len(others))  # a perfect split has no sample variance
    return Measured(area, max(area - reach, 0.0), min(area + reach, 1.0), len(signals) + len(others), True)


def _share_below(population: Array, values: Array) -> Array:
    ordered = np.sort(population)
    return np.asarray(
        (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(ordered))
    )
