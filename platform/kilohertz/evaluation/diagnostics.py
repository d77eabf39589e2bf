"""The worst mistakes as pictures, the learning curves, and the latency."""

import os
import platform
import time

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from kilohertz.datasets.rows import Rows, make_block
from kilohertz.dsp.time_frequency import power_picture
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Section, Table
from kilohertz.evaluation.figures import panels
from kilohertz.evaluation.scored import MODEL, Results, Scored
from kilohertz.inference.model import Model
from kilohertz.metrics.intervals import quantile

PICTURES = 4
LATENCY_REPEATS = 15


def mistakes(assessment: Assessment, results: Results) -> Section:
    others, signals = results.others, results.signals
    alarms = others.where(np.argsort(-others.answers[MODEL]["statistic"])[:PICTURES])
    missed = signals.where(~results.claims(signals)[MODEL])
    missed = missed.where(np.argsort(-missed.truth["snr"])[:PICTURES])
    figures = {
        "The highest-ranked rows without a signal": _pictures(
            assessment, alarms, quiet=others is results.noise
        )
    }
    if len(missed):
        figures["The loudest signals that were missed"] = _pictures(assessment, missed, quiet=False)
    return Section(
        "Worst mistakes", "Whitened power, on a logarithmic scale on which noise is dark.", figures=figures
    )


def _redraw(assessment: Assessment, row: int, detector: str, quiet: bool) -> Rows:
    plan = assessment.plan
    if quiet:
        plan = next(
            each for each in assessment.quiet_plan.by_detector() if "+".join(each.detectors) == detector
        )
    block, index = divmod(row, plan.block_rows)
    return make_block(plan, "test", block).take(slice(index, index + 1))


def _pictures(assessment: Assessment, rows: Scored, *, quiet: bool) -> Figure:
    settings, truth = assessment.recipe.conditioning, rows.truth
    figure = Figure(figsize=(10.4, 2.9), layout="constrained")
    for index, axes in enumerate(figure.subplots(1, PICTURES, sharey=True)):
        if index >= len(rows):
            axes.set_visible(False)
            continue
        samples = _redraw(assessment, truth["row"][index], truth["detector"][index], quiet).windows.samples[0]
        time_ms, frequency_hz, level = power_picture(samples, settings.window)
        axes.pcolormesh(time_ms, frequency_hz, level, vmin=0.5, vmax=max(level.max(), 3))
        kind = (
            f"{truth['family'][index]}, SNR {truth['snr'][index]:.0f}"
            if truth["snr"][index]
            else truth["family"][index]
        )
        place = truth["detector"][index][-24:] + (
            f" {truth['gps'][index]:.2f}" if np.isfinite(truth["gps"][index]) else ""
        )
        log_odds = rows.answers[MODEL]["statistic"][index]
        title = f"{kind}; glitch: {truth['glitch'][index]}\n{place}, log odds {log_odds:.1f}"
        axes.set_title(title, fontsize="x-small", parse_math=False)
        axes.set(ylim=settings.band_hz, xlabel="Time (ms)", ylabel="" if index else "Frequency (Hz)")
    return figure


def draw_learning(axes: Axes, model: Model, score: str, label: str, dotted: str | None = None) -> None:
    for index, member in enumerate(model.provenance["members"]):
        numbers, colour = np.arange(1, len(member["epochs"]) + 1), f"C{index % 10}"
        curves = {
            name: np.array([each[name] for each in member["epochs"]], float) for name in member["epochs"][0]
        }
        axes.plot(numbers, curves[score], ".-", color=colour, label=f"Seed {member['seed']}")
        if dotted:
            axes.plot(numbers, curves[dotted], ".:", color=colour)
    axes.set(xlabel="Epoch", ylabel=label)
    axes.locator_params(axis="x", integer=True)
    axes.legend(fontsize="small")


def learning_curves(model: Model) -> Section:
    figure, (loss, accuracy) = panels(2)
    draw_learning(loss, model, "validation_loss", "Loss (dotted: training)", dotted="train_loss")
    draw_learning(accuracy, model, "validation_accuracy", "Validation accuracy")
    rows = []
    for member in model.provenance["members"]:
        epochs, best = member["epochs"], member["best_epoch"]
        rows.append(
            {
                "Seed": member["seed"],
                "Epochs": len(epochs),
                "Best epoch": best + 1,
                "Validation loss": epochs[best]["validation_loss"],
                "Ended by": member["ending"],
                "Seconds": float(sum(epoch["seconds"] for epoch in epochs)),
            }
        )
    return Section(
        "Learning curves",
        "Each member keeps its best epoch.",
        [Table("members", "Members", rows)],
        {"Learning curves": figure},
    )


def latency(assessment: Assessment) -> Section:
    windows, ensemble = make_block(assessment.plan, "test", 0).windows, assessment.model.ensemble
    rows = []
    for batch in (windows.take(slice(1)), windows.take(slice(16))):
        times_ms = []
        for _ in range(LATENCY_REPEATS + 1):
            started = time.perf_counter()
            ensemble.evidence(batch).quantile(0.5)
            times_ms.append(1000 * (time.perf_counter() - started) / len(batch.samples))
        rows.append(
            {
                "Windows at once": len(batch.samples),
                "Median ms a window": quantile(np.array(times_ms[1:]), 0.5),
            }
        )
    text = (
        f"From a whitened window to its estimate, through {len(ensemble.members)} members and the front end, "
        f"on a machine with {os.cpu_count()} {platform.machine()} cores."
    )
    return Section("Latency", text, [Table("latency", "Latency", rows)])
