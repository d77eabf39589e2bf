"""Results by detector, by family of waveform and by class of glitch."""

import numpy as np

from kilohertz.arrays import Array
from kilohertz.datasets.rows import NO_WAVEFORM
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Row, Section, Table
from kilohertz.evaluation.scored import Results, Scored
from kilohertz.metrics.intervals import share


def _groups(rows: Scored, labels: Array) -> list[tuple[str, Scored]]:
    return [(str(label), rows.where(labels == label)) for label in np.unique(labels)]


def _claimed(results: Results, rows: Scored, heading: str, labels: Array) -> list[Row]:
    return [
        {heading: label, "Rows": len(own)}
        | {method: share(claims) for method, claims in results.claims(own).items()}
        for label, own in _groups(rows, labels)
    ]


def _signal_tables(assessment: Assessment, results: Results, column: str) -> list[Table]:
    signals, heading = results.signals, column.capitalize()
    errors = [
        {heading: label, "Rows": len(own)} | assessment.typical_errors(own)
        for label, own in _groups(signals, signals.truth[column])
    ]
    return [
        Table(
            f"efficiency_by_{column}",
            "Signals found",
            _claimed(results, signals, heading, signals.truth[column]),
        ),
        Table(f"error_by_{column}", assessment.error_label, errors),
    ]


def by_detector(assessment: Assessment, results: Results) -> Section:
    noise = _claimed(results, results.noise, "Detector", results.noise.truth["detector"])
    tables = [
        Table("noise_by_detector", "Noise claimed", noise),
        *_signal_tables(assessment, results, "detector"),
    ]
    return Section(
        "By detector", "Each method has one threshold, which 1% of all detectors' noise passes.", tables
    )


def by_waveform(assessment: Assessment, results: Results) -> Section:
    others = results.others
    impostors = others.where(others.truth["family"] != NO_WAVEFORM)
    tables = _signal_tables(assessment, results, "group" if "group" in others.truth else "family")
    tables.append(
        Table(
            "impostors",
            "Impostors claimed",
            _claimed(results, impostors, "Family", impostors.truth["family"]),
        )
    )
    return Section("By waveform", "An impostor is a waveform that should not be claimed.", tables)


def by_glitch(results: Results) -> Section:
    alone = results.others.where(results.others.truth["family"] == NO_WAVEFORM)
    tables = []
    for key, caption, rows in (
        ("claimed", "Claimed without a signal", alone),
        ("found", "Signals found", results.signals),
    ):
        # A burst would swamp the glitch that it coincides with, so such rows count as bursts.
        classes = np.array([name.partition("+")[0] for name in rows.truth["glitch"]])
        tables.append(Table(f"{key}_by_glitch", caption, _claimed(results, rows, "Glitch", classes)))
    return Section("By glitch class", "Glitches are synthetic, and are added to the noise.", tables)
