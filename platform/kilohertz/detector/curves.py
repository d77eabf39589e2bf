"""Amplitude spectral densities: published curves and users' tables."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kilohertz.arrays import Array
from kilohertz.config.strict import nearest
from kilohertz.detector.text_tables import read_numbers
from kilohertz.dsp.spectrum import Psd
from kilohertz.errors import InputError

LOWEST_HZ = 10
RESOLUTION_HZ = 0.25
PUBLISHED = {
    "O3": "aLIGOaLIGOO3LowT1800545",
    "O3-Virgo": "aLIGOAdVO3LowT1800545",
    "O4": "aLIGOaLIGO175MpcT1800545",
    "O4-Virgo": "aLIGOAdVO4T1800545",
    "A+": "aLIGOAPlusDesignSensitivityT1800042",
    "ET": "EinsteinTelescopeP1600143",
    "CE": "CosmicExplorerP1600143",
}
IDEALISED = "synthetic"  # the post-merger paper's curve, which no detector has


@dataclass(frozen=True)
class Curve:
    frequencies_hz: Array
    asd: Array  # strain / sqrt(Hz)

    def psd(self, sample_rate_hz: int) -> Psd:
        """Interpolated in log-log, and level beyond the table's ends."""
        grid_hz = np.linspace(0, sample_rate_hz / 2, round(sample_rate_hz / 2 / RESOLUTION_HZ) + 1)
        log_grid = np.log(np.maximum(grid_hz, LOWEST_HZ))
        log_asd = np.interp(log_grid, np.log(self.frequencies_hz), np.log(self.asd))
        return Psd(np.exp(2 * log_asd), sample_rate_hz)


def load_curve(name: str, band_hz: tuple[float, float]) -> Curve:
    """A published curve by name, or a file of frequency and ASD that covers `band_hz`."""
    frequencies_hz = np.arange(LOWEST_HZ, 8192.0)
    if name.lower() == IDEALISED:
        return Curve(frequencies_hz, 5e-24 * np.hypot(1, (40 / frequencies_hz) ** 4))
    for known, lal_name in PUBLISHED.items():
        if name.lower() == known.lower():
            return Curve(frequencies_hz, np.sqrt(_published_psd(lal_name)[LOWEST_HZ:-1]))
    path = Path(name).expanduser()
    if not path.is_file():
        raise InputError(
            f"noise.curves: '{name}' is neither a file nor one of {', '.join([*PUBLISHED, IDEALISED])}; "
            f"the nearest is {nearest(name, PUBLISHED)}"
        )
    return _read_curve(path, band_hz)


def _published_psd(name: str) -> Array:
    """At each Hz up to 8192. PyCBC wraps the same tables, and takes ten times longer to import."""
    import lal
    import lalsimulation

    series = lal.CreateREAL8FrequencySeries("", lal.LIGOTimeGPS(0), 0, 1, lal.DimensionlessUnit, 8193)
    getattr(lalsimulation, f"SimNoisePSD{name}")(series, LOWEST_HZ)
    return np.array(series.data.data)


def _read_curve(path: Path, band_hz: tuple[float, float]) -> Curve:
    table = read_numbers(path, order=(r"freq|^\W*(f|hz)\b", "asd|strain|amp"))
    if table.shape[1] != 2:
        raise InputError(f"{path} has {table.shape[1]} columns: an ASD has two, Hz and strain/sqrt(Hz)")
    table = table[(table > 0).all(axis=1)]
    frequencies_hz, asd = table[np.argsort(table[:, 0])].T
    if not len(table) or frequencies_hz[0] > band_hz[0] or frequencies_hz[-1] < band_hz[1]:
        raise InputError(f"{path} does not cover {band_hz[0]:g}-{band_hz[1]:g} Hz, which this recipe needs")
    if not 1e-27 < asd.min() < 1e-17:
        raise InputError(
            f"{path} has a lowest value of {asd.min():.1e}: give an ASD in strain/sqrt(Hz), not a PSD"
        )
    return Curve(frequencies_hz, asd)
