"""Simulations: their labels, and how they look to a task."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from kilohertz.dsp.time_frequency import power_picture
from kilohertz.task import Recipe, Waveforms

MOST_DRAWN = 8
DYNAMIC_RANGE = 300  # in power


def facts(waveforms: Waveforms, recipe: Recipe) -> list[dict[str, Any]]:
    rate, unit = recipe.conditioning.window.sample_rate_hz, recipe.quantity.distance_unit.lower()
    columns = {name: waveforms.truth[name] for name in ("file", "group", "family", recipe.quantity.key())}
    columns[f"peak_strain_at_1_{unit}"] = waveforms.strain_scale * np.abs(waveforms.samples).max(axis=1)
    columns[f"hrss_at_1_{unit}"] = waveforms.strain_scale * waveforms.hrss(rate)
    return [{name: own[row].item() for name, own in columns.items()} for row in range(len(waveforms.samples))]


def picture(waveforms: Waveforms, recipe: Recipe) -> Figure:
    count, settings, quantity = min(len(waveforms.samples), MOST_DRAWN), recipe.conditioning, recipe.quantity
    figure = Figure(figsize=(11, 2.4 * count), layout="constrained")
    for row, (series, power) in enumerate(figure.subplots(count, 2, squeeze=False)):
        samples, measured = waveforms.samples[row], waveforms.truth[quantity.key()][row]
        series.plot(1000 * settings.window.times_s(), waveforms.strain_scale[row] * samples, linewidth=0.6)
        series.set(xlabel="Time (ms)", ylabel=f"Strain at 1 {quantity.distance_unit}")
        series.set_title(waveforms.truth["file"][row], parse_math=False)
        scaled = samples[None] * DYNAMIC_RANGE**0.5 / np.abs(samples).max()
        power.pcolormesh(*power_picture(scaled, settings.window), rasterized=True)
        label = f"{quantity.name} = {measured:.0f} {quantity.unit_label}" if measured > 0 else "No signal"
        power.set(xlabel="Time (ms)", ylabel="Frequency (Hz)", ylim=settings.band_hz, title=label)
    return figure
