"""Removal of loud glitches, so that they do not ring through the whitening filter."""

import numpy as np
from scipy import fft, linalg

from kilohertz.arrays import Array, true_runs
from kilohertz.dsp.filters import apply_taps

LONGEST_PAINTED = 8192  # samples; painting costs the square of a hole's length


def find_holes(whitened: Array, threshold: float, pad: int) -> list[tuple[int, int]]:
    """Sample ranges within `pad` of an excursion beyond `threshold`."""
    loud = np.flatnonzero(np.abs(whitened) > threshold)
    if not len(loud):
        return []
    steps = np.zeros(len(whitened) + 1, int)
    np.add.at(steps, np.maximum(loud - pad, 0), 1)
    np.add.at(steps, np.minimum(loud + pad + 1, len(whitened)), -1)
    return true_runs(np.cumsum(steps[:-1]) > 0)


def paint_out(whitened: Array, taps: Array, holes: list[tuple[int, int]]) -> Array:
    """`whitened` as if the strain in each hole were whatever minimises the whitened energy.

    Unlike a taper on the strain, this removes the glitch's ringing without smearing spectral lines.
    """
    painted = whitened.copy()
    reach = len(taps) // 2
    unit_taps = taps / np.linalg.norm(taps)
    length = fft.next_fast_len(2 * max(len(taps), LONGEST_PAINTED), real=True)
    autocorrelation = fft.irfft(np.abs(fft.rfft(unit_taps, length)) ** 2, length)
    autocorrelation[0] += 1e-7  # frequencies outside the band would leave the system singular
    for start, stop in holes:
        if stop - start > LONGEST_PAINTED:
            painted[max(start - reach, 0) : stop + reach] = 0
            continue
        first = max(start - reach, 0)
        nearby, inside = painted[first : stop + reach], slice(start - first, stop - first)
        excess = np.zeros(len(nearby))
        overwhitened = apply_taps(nearby, unit_taps)
        excess[inside] = linalg.solve_toeplitz(autocorrelation[: stop - start], overwhitened[inside])
        nearby -= apply_taps(excess, unit_taps)
    return painted
