"""GWOSC's quality masks. Each has one value a second, and a set bit passes."""

from collections.abc import Iterable, Iterator

from kilohertz.arrays import Array, true_runs
from kilohertz.detector.strain import Flag

# These run for months and are no transients, so they veto nothing.
HARMLESS_BITS = {"NO_CW_HW_INJ", "NO_STOCH_HW_INJ"}


def failed_bits(mask: Array, names: Iterable[str], start_gps: float) -> Iterator[Flag]:
    """Bits move between observing runs, so they go by name."""
    for bit, name in enumerate(names):
        if name not in HARMLESS_BITS:
            for start, stop in true_runs((mask >> bit) & 1 == 0):
                yield Flag(name, start_gps + start, start_gps + stop)
