"""Array aliases, and tables held as one array per column."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Array]


def take(columns: Mapping[str, Array], rows: Array | slice) -> Columns:
    return {name: values[rows] for name, values in columns.items()}


def concatenate(parts: Sequence[Mapping[str, Array]]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def row_count(columns: Mapping[str, Array]) -> int:
    return len(next(iter(columns.values())))


def midpoints(edges: Array) -> Array:
    return np.asarray((edges[1:] + edges[:-1]) / 2)


def true_runs(mask: Array) -> list[tuple[int, int]]:
    """The (start, stop) of each unbroken run of True."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(int(start), int(stop)) for start, stop in changes.reshape(-1, 2)]


def log_uniform(rng: np.random.Generator, knots: Sequence[float], size: int | tuple[int, ...]) -> Array:
    """Draws with an equal share between each pair of neighbouring knots, log-uniform within it."""
    return np.asarray(
        np.exp(np.interp(rng.random(size), np.arange(len(knots)) / (len(knots) - 1), np.log(knots)))
    )


def complex_normal(rng: np.random.Generator, count: int) -> Array:
    """Of unit variance, in complex64. Box and Muller's method vectorises, and NumPy's own does not."""
    level, turn = rng.random((2, count), np.float32)
    radius, angle = np.sqrt(-np.log(1 - level)), np.float32(2 * np.pi) * turn
    values = np.empty(count, np.complex64)
    values.real, values.imag = radius * np.cos(angle), radius * np.sin(angle)
    return values
