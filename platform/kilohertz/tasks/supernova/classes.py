"""The three classes of slope."""

import numpy as np

from kilohertz.arrays import Array
from kilohertz.metrics.posterior import Evidence

CLASSES = ("low", "moderate", "steep")
BOUNDARIES_HZ_PER_S = (1450.0, 1620.0)
PAPER_EDGES_HZ_PER_S = (950.0, *BOUNDARIES_HZ_PER_S, 4990.0)


def class_of(slope_hz_per_s: Array) -> Array:
    """An index into CLASSES."""
    return np.digitize(slope_hz_per_s, BOUNDARIES_HZ_PER_S)


def class_probabilities(evidence: Evidence) -> Array:
    """[row, class], given a signal."""
    below = np.column_stack([evidence.probability_below(boundary) for boundary in BOUNDARIES_HZ_PER_S])
    return np.diff(below.astype(float), axis=1, prepend=0, append=1)
