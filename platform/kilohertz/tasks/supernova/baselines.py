"""Simpler ways to get a slope or its class, on the model's own rows."""

import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from kilohertz.arrays import Array, Columns
from kilohertz.config.conditioning import Window
from kilohertz.dsp.conditioning import Windows
from kilohertz.tasks.supernova.classes import BOUNDARIES_HZ_PER_S, class_of
from kilohertz.tasks.supernova.features import frame_times_s, short_time_power
from kilohertz.tasks.supernova.lines import PIVOTS_HZ, SLOPES_HZ_PER_S, line_weights
from kilohertz.tasks.supernova.ridge_fit import fit_ridge

NOISE_FLOOR = 8  # one noise pixel in 3,000 is louder
LOUDEST_PIXEL = 20  # so that one glitch cannot make a line
SLOPE_UNIT = 1000
REGRESSION_EPOCHS = 30


@cache
def _unit_lines(window: Window) -> Array:
    weights = line_weights(frame_times_s(window.times_s())).reshape(-1, len(SLOPES_HZ_PER_S) * len(PIVOTS_HZ))
    return np.asarray(weights / np.linalg.norm(weights, axis=0))


def line_search(windows: Windows) -> Columns:
    """The straight line with the most excess power."""
    excess = np.minimum(short_time_power(windows.samples), LOUDEST_PIXEL).mean(axis=1) - 1
    sums = excess.reshape(len(excess), -1) @ _unit_lines(windows.settings.window)
    return {"statistic": sums.max(axis=1), "estimate": SLOPES_HZ_PER_S[sums.argmax(axis=1) // len(PIVOTS_HZ)]}


def ridge_fit(windows: Windows) -> Columns:
    """On the first detector. Where it finds no ridge, it guesses the middle of the classes."""
    slopes = fit_ridge(windows.samples[:, 0], windows.settings.window.times_s(), noise_floor=NOISE_FLOOR)
    return {"estimate": np.nan_to_num(slopes, nan=sum(BOUNDARIES_HZ_PER_S) / 2)}


def _cues(truth: Columns) -> Array:
    return np.column_stack([truth["snr"], np.nan_to_num(truth["duration_s"])])


@dataclass(frozen=True)
class FittedBaselines:
    regression: Any  # the paper's: a perceptron on the network's last features, binned afterwards
    blind: Any  # it sees no strain, so any skill shows that the labels leak

    @classmethod
    def fit(cls, embeddings: Array, truth: Columns, seed: int) -> "FittedBaselines":
        slopes = truth["slope_hz_per_s"]
        perceptron = MLPRegressor(
            hidden_layer_sizes=(512, 256), alpha=0.01, max_iter=REGRESSION_EPOCHS, random_state=seed
        )
        with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
            regression = make_pipeline(StandardScaler(), perceptron).fit(
                embeddings, (slopes / SLOPE_UNIT).astype(np.float32)
            )
        blind = RandomForestClassifier(20, min_samples_leaf=5, random_state=seed).fit(
            _cues(truth), class_of(slopes)
        )
        return cls(regression, blind)

    def answers(self, embeddings: Array, truth: Columns) -> dict[str, Columns]:
        return {
            "Binned regression": {"estimate": SLOPE_UNIT * self.regression.predict(embeddings)},
            "SNR and duration only": {"class": self.blind.predict(_cues(truth))},
        }
