"""Efficiency, error and interval coverage, against true SNR and distance."""

from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes

from kilohertz.arrays import Array
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Row, Section, Table
from kilohertz.evaluation.figures import panels, plain_log_x, plot_measured, style
from kilohertz.evaluation.scored import Results, Scored
from kilohertz.metrics.intervals import Measured, share

SNR_EDGES = np.array([0, 4, 5, 6, 7, 8, 10, 12, 15, 20, 30, 50, 100, 200, 400, 1000, np.inf])
DISTANCE_STUDY_SNRS = (48, 24, 12, 6, 3, 1.5)  # of the median signal

Bins = list[tuple[str, float, Scored]]


def efficiency(results: Results, signals: Scored) -> dict[str, Measured]:
    return {method: share(claims) for method, claims in results.claims(signals).items()}


def coverage(signals: Scored, level: float = 0.9) -> dict[str, Measured]:
    return {method: share(np.abs(rank - 0.5) <= level / 2) for method, rank in signals.giving("rank").items()}


def _bins(signals: Scored, values: Array, edges: Array) -> Bins:
    """The label, median and rows of each bin that has any."""
    spans = ((low, high, (values >= low) & (values < high)) for low, high in pairwise(edges))
    return [
        (
            f"{low:g}-{high:g}" if high < np.inf else f"over {low:g}",
            float(np.median(values[inside])),
            signals.where(inside),
        )
        for low, high, inside in spans
        if inside.any()
    ]


def _tabulate(name: str, bins: Bins, values: list[dict[str, Measured]], axes: Axes) -> list[Row]:
    """Plot each method's values over the bins, and return them as rows."""
    for method in values[0]:
        look = style(method, list(bins[0][2].answers))
        plot_measured(axes, [median for _, median, _ in bins], [each[method] for each in values], look)
    plain_log_x(axes, name)
    return [
        {name: label, "Rows": len(rows)} | own for (label, _, rows), own in zip(bins, values, strict=True)
    ]


def against_snr(assessment: Assessment, results: Results) -> Section:
    bins = _bins(results.signals, results.signals.truth["snr"], SNR_EDGES)
    figure, (found, error) = panels(2)
    found_rows = _tabulate("True SNR", bins, [efficiency(results, rows) for *_, rows in bins], found)
    error_rows = _tabulate("True SNR", bins, [assessment.typical_errors(rows) for *_, rows in bins], error)
    found.set(ylabel="Found at 1% false alarms", ylim=(0, 1.02))
    error.set(ylabel=assessment.error_label, yscale="log")
    error.legend(fontsize="small")
    low_hz, high_hz = assessment.recipe.signals.snr_band_hz
    return Section(
        "Against SNR",
        f"SNR is the optimal matched-filter SNR in {low_hz:g}-{high_hz:g} Hz. "
        "Errors count every signal, found or not.",
        [
            Table("efficiency_by_snr", "Found at 1% false alarms", found_rows),
            Table("error_by_snr", assessment.error_label, error_rows),
        ],
        {"Efficiency and error against SNR": figure},
    )


def against_distance(assessment: Assessment, results: Results) -> Section:
    """Binning the test rows would flatter the far end: they are drawn by SNR, so only loud ones lie there."""
    unit, truth = assessment.recipe.quantity.distance_unit, results.signals.truth
    at_unit_snr = np.median(truth[assessment.recipe.quantity.distance_key] * truth["snr"])
    bins: Bins = []
    for distance in (float(f"{at_unit_snr / snr:.2g}") for snr in DISTANCE_STUDY_SNRS):
        scored = assessment.score(
            assessment.at_distance(distance, stream=200 + len(bins)), assessment.recipe.evaluation.study_rows
        )
        bins.append((f"{distance:g}", distance, scored.where(scored.truth["is_signal"])))
    figure, (axes,) = panels(1)
    rows = _tabulate(f"Distance ({unit})", bins, [efficiency(results, rows) for *_, rows in bins], axes)
    axes.set(ylabel="Found at 1% false alarms", ylim=(0, 1.02))
    axes.legend(fontsize="small")
    text = (
        "Fresh injections at each distance, overhead and best oriented, with all detectors pooled: this is "
        "no sky-averaged reach. Phenomenological signals have a nominal amplitude, and simulations "
        "their own."
    )
    return Section(
        "Against distance",
        text,
        [Table("efficiency_by_distance", "Found at 1% false alarms", rows)],
        {"Efficiency against distance": figure},
    )


def interval_coverage(results: Results) -> Section:
    signals, levels = results.signals, np.linspace(0, 1, 51)
    figure, (axes,) = panels(1)
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="Calibrated")
    for method, ranks in signals.giving("rank").items():
        axes.plot(
            levels,
            np.searchsorted(np.sort(ranks), levels, "right") / len(ranks),
            **style(method, list(signals.answers)),
        )
    axes.set(xlabel="Posterior probability below the truth", ylabel="Share of signals")
    axes.legend(fontsize="small")
    rows = [
        {"True SNR": label, "Rows": len(own)} | coverage(own)
        for label, _, own in _bins(signals, signals.truth["snr"], SNR_EDGES)
    ]
    text = (
        "A calibrated posterior follows the diagonal, and its 90% interval holds the truth 90% of the time."
    )
    return Section(
        "Interval coverage",
        text,
        [Table("coverage_by_snr", "90% interval covers", rows)],
        {"p-p plot": figure},
    )
