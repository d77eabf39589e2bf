"""Merger simulations, as seen face-on."""

from pathlib import Path
from typing import Literal, Self

import h5py
import numpy as np
from pydantic import model_validator

from kilohertz.arrays import Array
from kilohertz.config.strict import Positive
from kilohertz.detector.text_tables import read_numbers
from kilohertz.errors import InputError
from kilohertz.task import Simulation, Waveforms
from kilohertz.tasks.draws import sample_rate_of
from kilohertz.tasks.postmerger.waveforms import PEAK_BAND_HZ, REMNANT_FROM_S, spectral_peak_hz
from kilohertz.tasks.tables import KPC_M, pick_column, require_amplitude, resample_table

SOLAR_MASS_S, SOLAR_MASS_M = 4.925491e-6, 1476.625
QUADRUPOLE_CORRECTION = 1.4  # the quadrupole formula underestimates the strain by this much
PLAUSIBLE_PEAK_M = (100, 5000)
EDGE_ARTEFACT_S = 0.001


class MergerSimulation(Simulation):
    format: Literal["core", "quadrupole"]
    """CoRe's text table or data.h5; or time and the six second derivatives of I, with G = c = M_sun = 1."""
    total_mass_msun: Positive | None = None
    """The M that a CoRe table is divided by."""
    scale: Positive = 1
    """Multiplies the strain, for a file with a known error."""
    remnant: bool = True
    """False for a prompt collapse, which then counts as no signal."""
    f_peak_hz: Positive | None = None
    """By default it is measured."""

    @model_validator(mode="after")
    def _check_mass(self) -> Self:
        if self.format == "core" and self.total_mass_msun is None:
            raise ValueError("total_mass_msun is needed, since CoRe tables are in units of it")
        return self

    def load(self, path: Path, time_s: Array) -> Waveforms:
        table_s, strain_m = self._read_core(path) if self.format == "core" else _read_quadrupole(path)
        amplitude = (
            np.abs(strain_m)
            * (table_s > table_s[0] + EDGE_ARTEFACT_S)
            * (table_s < table_s[-1] - EDGE_ARTEFACT_S)
        )
        peak = int(np.argmax(amplitude))
        require_amplitude(self.scale * amplitude[peak], PLAUSIBLE_PEAK_M, path)
        samples = resample_table(table_s - table_s[peak], strain_m.real / amplitude[peak], time_s, path)
        samples = (samples * np.clip((time_s - time_s[0]) / EDGE_ARTEFACT_S, 0, 1)).astype(np.float32)[None]
        measured_hz = spectral_peak_hz(
            samples * (time_s >= 0), sample_rate_of(time_s), np.array([PEAK_BAND_HZ])
        )
        truth = {
            "family": np.array(["simulation" if self.remnant else "prompt_collapse"]),
            "f_peak_hz": np.array([(self.f_peak_hz or measured_hz[0]) if self.remnant else np.nan], float),
        }
        counted = samples * (time_s >= REMNANT_FROM_S) if self.remnant else samples
        return Waveforms(samples, counted, np.array([self.scale * amplitude[peak] / (1000 * KPC_M)]), truth)

    def _read_core(self, path: Path) -> tuple[Array, Array]:
        assert self.total_mass_msun is not None
        table = _read_core_hdf5(path) if h5py.is_hdf5(path) else read_numbers(path)
        time, real, imaginary = (pick_column(table, number, path) for number in (1, 2, 3))
        face_on = np.sqrt(5 / (4 * np.pi)) * self.total_mass_msun * SOLAR_MASS_M
        return time * self.total_mass_msun * SOLAR_MASS_S, face_on * (real + 1j * imaginary)


def _read_core_hdf5(path: Path) -> Array:
    """The 22 mode at the largest finite extraction radius."""
    try:
        with h5py.File(path) as file:
            names = [name for name in file.get("rh_22", ()) if name.removesuffix(".txt")[-1:].isdigit()]
            if not names:
                raise InputError(f"{path} has no table rh_22/Rh_l2_m2_r*.txt, as CoRe's data.h5 does")
            return np.atleast_2d(file["rh_22"][max(names)])
    except (OSError, KeyError, RuntimeError):
        raise InputError(f"{path} is not a whole HDF5 file: fetch it again") from None


def _read_quadrupole(path: Path) -> tuple[Array, Array]:
    table = read_numbers(path)
    if table.shape[1] != 7:
        raise InputError(
            f"{path} has {table.shape[1]} columns: a quadrupole table has t, Ixx, Ixy, Ixz, Iyy, Iyz, Izz"
        )
    time, xx, xy, _, yy, _, _ = table.T
    return time * SOLAR_MASS_S, QUADRUPOLE_CORRECTION * SOLAR_MASS_M * (xx - yy + 2j * xy)
