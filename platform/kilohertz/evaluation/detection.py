"""How well signals are told from the rest, and how often noise is claimed."""

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_curve

from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Section, Table
from kilohertz.evaluation.figures import panels, style
from kilohertz.evaluation.scored import MODEL, Results
from kilohertz.metrics.intervals import Measured, share

LEVELS = (0.1, 0.01, 0.001)
SECONDS_PER_YEAR = 31_557_600


def ranking(results: Results) -> Section:
    signals, others = results.signals.giving("statistic"), results.others.giving("statistic")
    figure, (roc, precision) = panels(2)
    for method in signals:
        scores = np.concatenate([signals[method], others[method]])
        is_signal, look = (
            np.arange(len(scores)) < len(signals[method]),
            style(method, list(results.test.answers)),
        )
        roc.plot(*roc_curve(is_signal, scores)[:2], **look)
        precision.plot(*precision_recall_curve(is_signal, scores, drop_intermediate=True)[1::-1], **look)
    floor = 1 / max(len(results.others), 10)
    roc.set(
        xscale="log",
        xlim=(floor, 1),
        ylim=(0, 1.02),
        xlabel="Share of other rows claimed",
        ylabel="Share of signals found",
    )
    precision.set(xlabel="Recall", ylabel="Precision", ylim=(0, 1.02))
    precision.legend(loc="lower left")
    text = (
        f"{len(results.signals):,} signals against {len(results.others):,} other rows: noise, with any "
        "glitches and impostors that the recipe adds. Precision depends on that mix."
    )
    return Section("Ranking", text, figures={"ROC and precision-recall curves": figure})


def false_alarms(assessment: Assessment, results: Results) -> Section:
    background, window = assessment.model.background, assessment.recipe.conditioning.window
    p_values = background.p_value(results.noise.answers[MODEL]["statistic"])
    rows = []
    for level in (level for level in LEVELS if level >= 1 / (background.windows + 1)):
        claimed = share(p_values <= level)
        row = {"p-value at most": level, "Noise windows claimed": claimed}
        if assessment.triggers_per_year:
            row[f"A year, at {assessment.triggers_per_year:g} triggers a year"] = _rate(
                claimed, assessment.triggers_per_year
            )
        rows.append(
            row
            | {"A year, if every window is searched": _rate(claimed, SECONDS_PER_YEAR / window.duration_s)}
        )
    text = (
        f"{len(p_values):,} windows of noise ({len(p_values) * window.duration_s:,.0f} s), judged against "
        f"the bundle's background of {background.windows:,} windows alone. An honest p-value is under 0.01 "
        "for 1% of them. Prediction also consults the data's own off-source windows, which can only raise it."
    )
    return Section("False alarms", text, [Table("false_alarms", "False alarms at each threshold", rows)])


def _rate(claimed: Measured, windows: float) -> Measured:
    """Never under the floor of one more alarm than was seen."""
    value = (claimed.value * claimed.count + 1) / (claimed.count + 1)
    return Measured(value * windows, claimed.low * windows, max(claimed.high, value) * windows, claimed.count)
