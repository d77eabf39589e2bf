"""What a prediction rests on: the whitened data, its power, the posterior and the background."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from kilohertz.arrays import Array
from kilohertz.dsp.time_frequency import power_picture
from kilohertz.errors import InputError
from kilohertz.inference.analysis import Analysis
from kilohertz.inference.prediction import Prediction
from kilohertz.storage.files import atomic, require_new

FORMATS = (".png", ".pdf", ".svg")
MOST_TIMES = 4
TRACE_SPACING = 6  # standard deviations between detectors' traces


class Picture:
    def __init__(self, path: Path) -> None:
        require_new(path, *FORMATS)
        self._path = path
        self._shown: list[tuple[Prediction, Analysis, int]] = []

    def consider(self, analysis: Analysis, predictions: list[Prediction]) -> None:
        """Keep the highest-ranked times so far."""
        self._shown += [(prediction, analysis, row) for row, prediction in enumerate(predictions)]
        self._shown = sorted(self._shown, key=lambda each: -each[0].log_odds)[:MOST_TIMES]

    def save(self) -> None:
        if not self._shown:
            raise InputError("there is no time to plot")
        figure = Figure(figsize=(15, 3.5 * len(self._shown)), layout="constrained")
        for strip, shown in zip(
            figure.subfigures(len(self._shown), squeeze=False).flat, self._shown, strict=True
        ):
            _draw(strip, *shown)
        save_figure(figure, self._path)


def save_figure(figure: Figure, path: Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=110)


def _draw(strip: SubFigure, prediction: Prediction, analysis: Analysis, row: int) -> None:
    quantity, (low, high) = prediction.quantity, prediction.interval
    strip.suptitle(
        f"GPS {prediction.gps:.4f}, {' '.join(prediction.detectors)}: "
        f"{'detected' if prediction.detected else 'not detected'} (p = {prediction.p_value:.2g}). Given a "
        f"signal, {quantity.name} = {prediction.estimate:.1f} ({low:.1f}-{high:.1f}) {quantity.unit_label}",
        parse_math=False,
    )
    data, power, posterior, background = strip.subplots(1, 4)
    settings = analysis.recipe.conditioning
    samples = analysis.on_source(np.array([row])).samples[0]
    levels = -max(TRACE_SPACING, np.abs(samples).max()) * np.arange(len(samples))
    data.plot(1000 * settings.window.times_s(), samples.T + levels, linewidth=0.5)
    if len(samples) > 1:
        data.set_yticks(levels, analysis.names, parse_math=False)
    data.set(xlabel="Time (ms)", title="Whitened strain")
    time_ms, frequency_hz, level = power_picture(samples, settings.window)
    power.pcolormesh(time_ms, frequency_hz, level, vmin=0.5, vmax=max(level.max(), 2.5), rasterized=True)
    power.set(xlabel="Time (ms)", ylabel="Frequency (Hz)", ylim=settings.band_hz, title="Whitened power")
    _posterior(posterior, prediction, analysis, row)
    _background(background, prediction, analysis, row)


def _posterior(axes: Axes, prediction: Prediction, analysis: Analysis, row: int) -> None:
    evidence, quantity = analysis.joint.evidence.take(slice(row, row + 1)), prediction.quantity
    edges, (low, high) = evidence.edges, prediction.interval
    axes.stairs(np.exp(evidence.cell_log_odds[0] - evidence.log_odds[0]) / np.diff(edges), edges, fill=True)
    axes.axvspan(low, high, color="grey", alpha=0.2, zorder=0, label="90% interval")
    margin = 2 * (high - low)
    axes.set(xlim=(max(low - margin, edges[0]), min(high + margin, edges[-1])), title="Posterior")
    axes.set(xlabel=f"{quantity.name} ({quantity.unit_label})", ylabel="Probability density")
    axes.legend(fontsize="small")


def _background(axes: Axes, prediction: Prediction, analysis: Analysis, row: int) -> None:
    sources: dict[str, Array] = {
        "Model's background": analysis.background.log_odds[analysis.joint.lineup],
        "This data, off-source": analysis.off_source(row),
    }
    for label, log_odds in sources.items():
        louder = np.arange(len(log_odds), 0, -1) / max(len(log_odds), 1)
        axes.step(np.sort(log_odds), louder, label=f"{label} ({len(log_odds):,})")
    axes.axvline(prediction.log_odds, color="black", linestyle="--", label="This time")
    axes.set(xlabel="Log odds", ylabel="Share of noise as loud", yscale="log", title="Background")
    axes.legend(fontsize="small")
