"""Files that list GPS times."""

from pathlib import Path

from kilohertz.detector.text_tables import read_numbers
from kilohertz.errors import InputError

MAX_TIMES = 1_000_000


def read_times(path: Path) -> list[float]:
    table = read_numbers(path, MAX_TIMES)
    if table.shape[1] != 1:
        raise InputError(
            f"{path} has {table.shape[1]} columns: give one GPS time a line, with a decimal point"
        )
    return [float(time) for time in table[:, 0]]
