"""Tables of numbers, as people save them."""

import gzip
import itertools
import re
import warnings
import zlib
from pathlib import Path

import numpy as np

from kilohertz.arrays import Array
from kilohertz.errors import InputError

MAX_BYTES = 200_000_000
COMMENT = re.compile(r"[#%].*")
NUMBER = re.compile(r"[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|VALUE|REF|NUM)!|NAME\?)")


def read_numbers(path: Path) -> Array:
    """A [row, column] table split by commas, semicolons or white space, gzipped or not.

    Comments, blank rows, titles above the first number and a last column of labels are skipped.
    """
    return parse_numbers(read_text(path), path)


def parse_numbers(text: str, path: Path, *, gaps_allowed: bool = False) -> Array:
    if error := SPREADSHEET_ERROR.search(text):  # it would pass for a comment
        raise InputError(f"{path} holds the spreadsheet error {error[0]}: mend or remove that row")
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
    labelled = False
    for number, line in enumerate(text.splitlines(), 1):
        line = COMMENT.sub("", line).replace('"', " ").strip(" \t,;\xa0")
        if re.search(r"\d,\d", line) and re.search(r";|[^,\s]\s+[-+]?\d", line):
            line = line.replace(",", ".")  # another separator is in use, so these are decimal commas
        cells = re.split(r"[\s,;]+", line)
        values = [float(cell) for cell in itertools.takewhile(NUMBER.fullmatch, cells)]
        if not line or not (rows or values or _is_spoiled_row(cells)):
            continue
        labelled = labelled or (not rows and len(values) < len(cells))
        rest = cells[len(values) :]
        if not values or (rest and not (labelled and rest[0][0].isalpha())):
            raise InputError(f"{path}, line {number}: '{line[:40]}' is not a row of numbers")
        rows.append(values)
        if len(values) != len(rows[0]):
            raise InputError(f"{path}, line {number}: {len(values)} columns, after rows of {len(rows[0])}")
    if not rows:
        raise InputError(f"{path} holds no numbers")
    return np.array(rows)


def _is_spoiled_row(cells: list[str]) -> bool:
    """As opposed to a title, which may be skipped."""
    numbers = [found[0] for cell in cells if (found := NUMBER.match(cell)) and not cell[0].isalpha()]
    measured = sum(len(number) > 4 or "." in number for number in numbers)
    return cells[0].lower() in ("n/a", "na", "null") or 2 * measured >= len(cells)


def read_text(path: Path) -> str:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a text table")
        return content.decode("utf-8-sig")
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not UTF-8 text: save it as plain text or CSV") from None
