"""Files that list spans of GPS time."""

from pathlib import Path

import numpy as np
from igwn_segments import segment, segmentlist

from kilohertz.detector.text_tables import read_numbers
from kilohertz.errors import InputError


def read_segments(path: Path) -> segmentlist:
    """Rows of start and end; with the duration after them, as GWOSC has; and an index first, as segwizard."""
    table = read_numbers(path, order=("start|begin", "end|stop", "dur|len"))
    if table.shape[1] not in (2, 3, 4):
        raise InputError(
            f"{path} has {table.shape[1]} columns: give a start and an end GPS time on each line"
        )
    start, end, *duration = table[:, table.shape[1] == 4 :].T
    if (end < start).any() or (duration and not np.allclose(end - start, duration[0], atol=1e-3)):
        raise InputError(f"{path} has a row that is not a start, a later end and the time between them")
    return segmentlist(map(segment, start.tolist(), end.tolist())).coalesce()
