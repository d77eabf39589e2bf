"""Tables of numbers, as people save them."""

import gzip
import re
import warnings
import zlib
from pathlib import Path

import numpy as np

from kilohertz.arrays import Array
from kilohertz.errors import InputError

MAX_BYTES = 200_000_000
COMMENT = re.compile(r"[#%].*")
NUMBER_START = re.compile(r"[-+]?\.?\d|nan\b", re.IGNORECASE)


def read_numbers(path: Path) -> Array:
    """A [row, column] table split by commas, semicolons or white space, gzipped or not.

    Comments, blank rows and titles above the first number are skipped. Nothing else is.
    """
    return parse_numbers(read_text(path), path)


def parse_numbers(text: str, path: Path, *, gaps_allowed: bool = False) -> Array:
    try:
        with warnings.catch_warnings(action="error"):  # an empty table is only a warning
            table = np.loadtxt(text.splitlines(), ndmin=2)  # far faster, where the table is tidy
    except (ValueError, UserWarning):
        table = _parse_untidy(text, path)
    if not gaps_allowed and not np.isfinite(table).all():
        raise InputError(f"{path} holds NaN or infinity: remove those rows")
    return table


def _parse_untidy(text: str, path: Path) -> Array:
    rows: list[list[float]] = []
    for number, line in enumerate(text.splitlines(), 1):
        line = COMMENT.sub("", line).replace('"', " ").strip(" \t,;\xa0")
        if not line or not (rows or NUMBER_START.match(line)):
            continue
        if re.search(r"\d,\d", line) and re.search(r";|[^,\s]\s+[^,\s]", line):
            line = line.replace(",", ".")  # another separator is in use, so these are decimal commas
        try:
            rows.append([float(cell) for cell in re.split(r"[\s,;]+", line)])
        except ValueError:
            raise InputError(f"{path}, line {number}: '{line[:40]}' is not a row of numbers") from None
        if len(rows[-1]) != len(rows[0]):
            raise InputError(f"{path}, line {number}: {len(rows[-1])} columns, after rows of {len(rows[0])}")
    if not rows:
        raise InputError(f"{path} holds no numbers")
    return np.array(rows)


def read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a text table")
        return content.decode("utf-8-sig")
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not UTF-8 text: save it as plain text or CSV") from None
