"""The look of the report's plots."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from kilohertz.evaluation.scored import MODEL
from kilohertz.metrics.intervals import Measured

PANEL_INCHES = (5.2, 3.6)
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def panels(count: int) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(PANEL_INCHES[0] * count, PANEL_INCHES[1]), layout="constrained")
    all_axes = list(figure.subplots(1, count, squeeze=False)[0])
    for axes in all_axes:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, all_axes


def style(method: str, methods: Sequence[str]) -> dict[str, Any]:
    colour = COLOURS[list(methods).index(method) % len(COLOURS)]
    return {
        "color": colour,
        "label": method,
        "linewidth": 2.2 if method == MODEL else 1.2,
        "zorder": 3 if method == MODEL else 2,
    }


def plot_measured(axes: Axes, x: Sequence[float], points: Sequence[Measured], look: dict[str, Any]) -> None:
    value, low, high = np.array([(point.value, point.low, point.high) for point in points]).T
    axes.plot(x, value, marker="o", markersize=3, **look)
    axes.fill_between(x, low, high, color=look["color"], alpha=0.15, linewidth=0)


def plain_log_x(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_formatter("")
