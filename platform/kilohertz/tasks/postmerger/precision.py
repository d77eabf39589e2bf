"""Frequency error on damped sinusoids in Gaussian noise, beside the Cramér-Rao bound."""

from dataclasses import replace

import numpy as np
from scipy import stats

from kilohertz.arrays import Array
from kilohertz.config.rows import Noise, Strengths
from kilohertz.datasets.plan import Plan, make_plan
from kilohertz.evaluation.assessment import Assessment
from kilohertz.evaluation.document import Section, Table
from kilohertz.evaluation.figures import panels, plain_log_x, plot_measured, style
from kilohertz.evaluation.scored import Scored
from kilohertz.metrics.intervals import TAIL, Measured, quantile, share
from kilohertz.tasks.postmerger.waveforms import Mix

SNRS = (8, 10, 12, 14, 17, 20)
ONE_SIGMA = 0.6827
OUTLIER_HZ = 50


def cramer_rao_hz(snr: Array, damping_s: Array, duration_s: Array) -> Array:
    """The least error in frequency, with unknown phase: 1 / (2 pi x SNR x rms duration of the power)."""
    lifetimes = 2 * duration_s / damping_s
    spread_s = damping_s / 2 * np.sqrt(1 - (lifetimes / 2 / np.sinh(lifetimes / 2)) ** 2)
    return np.asarray(1 / (2 * np.pi * snr * spread_s))


def _ringdowns(assessment: Assessment, snr: float) -> Plan:
    signals = {"mix": Mix(damped_sinusoid=1), "f_peak_hz": (2000, 4000), "damping_time_s": (0.015, 0.08)}
    plan = assessment.variant(
        100 + round(snr),
        signals=signals | {"snr": (snr, snr), "distance": None},
        dataset={"injected_share": 1, "waveforms": None, "catalogues": ()},
        glitches={"share_with_signal": 0},
        augmentation={"validation": Strengths(time_shift_s=0.002)},
    )
    gaussian = plan.recipe.model_copy(update={"noise": Noise(curves=("O4",))})
    return replace(make_plan(gaussian), stream=plan.stream)


def _bound_hz(assessment: Assessment, rows: Scored) -> Array:
    duration_s = assessment.recipe.conditioning.window.times_s()[-1] - rows.truth["time_shift_s"]
    return cramer_rao_hz(rows.truth["snr"], rows.truth["damping_time_s"], duration_s)


def _fitted_slope(errors: list[Measured]) -> Measured:
    fit = stats.linregress(np.log(SNRS), np.log([error.value for error in errors]))
    reach = float(stats.t.ppf(1 - TAIL, len(SNRS) - 2) * fit.stderr)
    return Measured(fit.slope, fit.slope - reach, fit.slope + reach, sum(error.count for error in errors))


def precision_study(assessment: Assessment) -> Section:
    by_snr = [
        assessment.score(_ringdowns(assessment, snr), assessment.recipe.evaluation.study_rows) for snr in SNRS
    ]
    typical = [
        {method: quantile(own, ONE_SIGMA) for method, own in assessment.errors(rows).items()}
        for rows in by_snr
    ]
    # Damping times differ, so the bound's 68% point is that of a mixture of Gaussians.
    normal = np.abs(stats.norm.ppf(np.linspace(0.005, 0.995, 199)))
    bounds_hz = [
        float(np.quantile(np.outer(_bound_hz(assessment, rows), normal), ONE_SIGMA)) for rows in by_snr
    ]

    figure, (axes,) = panels(1)
    pooled, summary = Scored.join(by_snr), []
    for method, errors in assessment.errors(pooled).items():
        own, in_bounds = [each[method] for each in typical], errors / _bound_hz(assessment, pooled)
        plot_measured(axes, SNRS, own, style(method, list(pooled.answers)))
        close = in_bounds[errors <= OUTLIER_HZ]
        summary.append(
            {
                "Method": method,
                "Slope of log error on log SNR": _fitted_slope(own),
                "Error over the bound, 68%": quantile(in_bounds, ONE_SIGMA),
                "The same as an rms, without outliers": float(np.sqrt(np.mean(close**2)))
                if len(close)
                else np.nan,
                f"Outliers, over {OUTLIER_HZ} Hz": share(errors > OUTLIER_HZ),
            }
        )
    axes.plot(SNRS, bounds_hz, "k--", label="Cramér-Rao bound")
    axes.set(yscale="log", ylabel=assessment.error_label)
    plain_log_x(axes, "True SNR")
    axes.legend(fontsize="small")
    rows = [
        {"True SNR": snr, "Bound": bound} | own
        for snr, bound, own in zip(SNRS, bounds_hz, typical, strict=True)
    ]
    return Section(
        "Beside the Cramér-Rao bound",
        f"{len(by_snr[0]):,} damped sinusoids (2-4 kHz, 15-80 ms) at each SNR, in Gaussian O4 noise. "
        "An efficient estimator has a slope of -1, and a ratio to the bound of 1.",
        [
            Table("cramer_rao", "Over SNR 8-20", summary),
            Table("cramer_rao_by_snr", assessment.error_label, rows),
        ],
        {"Frequency error and the Cramer-Rao bound": figure},
    )
