"""Tables of numbers, as people save them."""

import gzip
import re
from pathlib import Path

import numpy as np

from kilohertz.arrays import Array
from kilohertz.errors import InputError

MAX_BYTES = 200_000_000
COMMENT = re.compile(r"[#%].*")
NUMBER_START = re.compile(r"[-+]?\.?\d")


def read_numbers(path: Path) -> Array:
    """A [row, column] table split by commas, semicolons or white space, gzipped or not.

    Comments, blank rows and titles above the first number are skipped. Nothing else is.
    """
    rows: list[list[float]] = []
    for number, line in enumerate(_read_text(path).splitlines(), 1):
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
    table = np.array(rows)
    if not np.isfinite(table).all():
        raise InputError(f"{path} holds NaN or infinity: remove those rows")
    return table


def _read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a text table")
        return content.decode("utf-8-sig")
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError):
        raise InputError(f"{path} is not UTF-8 text: save it as plain text or CSV") from None
