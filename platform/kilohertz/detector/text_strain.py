"""Strain as text: GWOSC's one column under a header, or columns of GPS time and strain."""

import re
from pathlib import Path

import numpy as np

from kilohertz.detector.strain import Channel
from kilohertz.detector.text_tables import parse_numbers, read_text
from kilohertz.errors import InputError

HEADER_LENGTH = 1000


def read_text_strain(path: Path) -> list[Channel]:
    text = read_text(path)
    table = parse_numbers(text, path, gaps_allowed=True)
    if table.shape[1] > 2 or len(table) < 2:
        raise InputError(
            f"{path} is no strain: give one column of it, or two of GPS time and strain. "
            "A simulation goes in a catalogue"
        )
    detector, start, rate = (
        found[1] if (found := re.search(pattern, text[:HEADER_LENGTH], re.IGNORECASE)) else None
        for pattern in (r"\bfor ([A-Z]\d)\b", r"starting GPS (\d+\.?\d*)", r"(\d+) samples per second")
    )
    start_gps, rate_hz = float(start) if start else None, float(rate) if rate else None
    if table.shape[1] == 2:
        times = table[:, 0]
        step_s = (times[-1] - times[0]) / (len(times) - 1)
        if not np.all(np.abs(times - times[0] - step_s * np.arange(len(times))) < step_s / 2):
            raise InputError(f"{path} has uneven times: give evenly sampled strain, with enough digits")
        start_gps, rate_hz = float(times[0]), round(1 / step_s, 1)
    strain = table[:, -1]
    return [Channel("", len(strain), strain.__getitem__, detector and detector.upper(), start_gps, rate_hz)]
