"""Core-collapse simulations, from tables of one polarisation."""

from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import signal

from kilohertz.arrays import Array
from kilohertz.config.strict import Count, NonNegative, Positive
from kilohertz.detector.text_tables import read_numbers
from kilohertz.errors import InputError
from kilohertz.task import Simulation, Waveforms
from kilohertz.tasks.draws import sample_rate_of
from kilohertz.tasks.supernova.ridge_fit import FIRST_S, LOWEST_HZ, fit_ridge
from kilohertz.tasks.tables import KPC_M, pick_column, require_amplitude, resample_table

PLAUSIBLE_PEAK_M = (1e-4, 100)
MEMORY_HZ = 40  # slow drifts below here are inaudible, and would make a step at the window's end
FADE_S = 0.005


class CollapseSimulation(Simulation):
    units: Literal["strain", "cm"]
    """Strain at `distance_kpc`, or strain times distance in cm."""
    distance_kpc: Positive | None = None
    column: Count | None = None
    """The strain's column, counting from 1. By default the first after the time."""
    sample_rate_hz: Positive | None = None
    """For a table without times. Otherwise its first column is the time in s."""
    bounce_time_s: float
    """The bounce, on the table's clock."""
    scale: Positive = 1
    """Multiplies the strain, for a file with a known error."""
    ridge_s: tuple[NonNegative, Annotated[float, Field(gt=0, le=1)]] = (FIRST_S, 1)
    """When after the bounce the ridge carries its power."""
    isolate: bool = False
    """Crop to `ridge_s` and high-pass at 250 Hz, as the paper does."""
    slope_hz_per_s: Positive | None = None
    """By default, the paper's ridge fit over `ridge_s`."""

    @model_validator(mode="after")
    def _check_units(self) -> Self:
        if (self.units == "strain") != (self.distance_kpc is not None):
            raise ValueError("distance_kpc goes with units: strain, and only with it")
        if self.ridge_s[0] >= self.ridge_s[1]:
            raise ValueError("ridge_s must go from early to late")
        return self

    def load(self, path: Path, time_s: Array) -> Waveforms:
        table = read_numbers(path)
        table_s = np.arange(len(table)) / self.sample_rate_hz if self.sample_rate_hz else table[:, 0]
        values = pick_column(table, self.column or (1 if self.sample_rate_hz else 2), path)
        to_m = self.scale * (self.distance_kpc * KPC_M if self.distance_kpc else 0.01)
        strain_m = resample_table(table_s - self.bounce_time_s, values * to_m, time_s, path)
        corner_hz, (start_s, end_s) = (
            (LOWEST_HZ, self.ridge_s) if self.isolate else (MEMORY_HZ, (0, time_s[-1]))
        )
        strain_m = signal.sosfiltfilt(
            signal.butter(4, corner_hz, "high", fs=sample_rate_of(time_s), output="sos"), strain_m
        )
        strain_m *= np.clip(np.minimum(time_s - start_s, min(end_s, time_s[-1]) - time_s) / FADE_S, 0, 1)
        peak_m = np.abs(strain_m).max()
        require_amplitude(peak_m, PLAUSIBLE_PEAK_M, path)
        samples = (strain_m / peak_m).astype(np.float32)[None]
        slope = self.slope_hz_per_s or fit_ridge(samples, time_s, self.ridge_s)[0]
        if not slope > 0:
            raise InputError(
                f"{path}: the ridge fit finds no rising ridge; check ridge_s, or give slope_hz_per_s"
            )
        truth = {
            "family": np.array(["isolated_simulation" if self.isolate else "simulation"]),
            "slope_hz_per_s": np.array([slope], float),
            "duration_s": np.array([self.ridge_s[1] - self.ridge_s[0]], float),
        }
        return Waveforms(samples, samples, np.array([peak_m / KPC_M]), truth)
