"""What simulation tables of any task need: an even time grid, and a believable amplitude."""

from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from kilohertz.arrays import Array
from kilohertz.dsp.resampling import downsample
from kilohertz.errors import InputError
from kilohertz.tasks.draws import sample_rate_of

KPC_M = 3.085677581491367e19
OVERSAMPLING = 4
EDGE_S = 0.001


def pick_column(table: Array, number: int, path: Path) -> Array:
    """Columns count from 1."""
    if number > table.shape[1]:
        raise InputError(f"{path} has {table.shape[1]} columns, and column {number} is needed")
    return table[:, number - 1]


def resample_table(table_time_s: Array, values: Array, time_s: Array, path: Path) -> Array:
    """Values at uneven times, moved to an even grid without aliasing, and faded at the table's ends."""
    rising = np.diff(table_time_s, prepend=-np.inf) > 0
    if rising.sum() < 16 or np.any(np.diff(table_time_s) < 0):
        raise InputError(f"{path}: its times must rise, over 16 rows or more")
    rate = sample_rate_of(time_s)
    fine_s = time_s[0] + np.arange(OVERSAMPLING * len(time_s)) / (OVERSAMPLING * rate)
    inside = np.clip(np.minimum(fine_s - table_time_s[0], table_time_s[-1] - fine_s) / EDGE_S, 0, 1)
    if not inside.any():
        raise InputError(
            f"{path} covers {table_time_s[0]:.3g} to {table_time_s[-1]:.3g} s, outside the window: "
            "check its times"
        )
    fine = CubicSpline(table_time_s[rising], values[rising])(
        np.clip(fine_s, table_time_s[0], table_time_s[-1])
    )
    return downsample(fine * np.sin(np.pi / 2 * inside) ** 2, OVERSAMPLING * rate, rate)


def require_amplitude(peak_m: float, plausible_m: tuple[float, float], path: Path) -> None:
    """`peak_m` is the largest strain times the distance."""
    if not plausible_m[0] <= peak_m <= plausible_m[1]:
        raise InputError(
            f"{path}: strain times distance peaks at {peak_m:.3g} m, and such a source gives "
            f"{plausible_m[0]:g}-{plausible_m[1]:g} m: check its units, or correct it with scale"
        )
