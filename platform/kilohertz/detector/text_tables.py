"""Tables of numbers, as people save them."""

import gzip
import itertools
import re
import warnings
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kilohertz.arrays import Array
from kilohertz.errors import InputError

MAX_BYTES, MAX_ROWS, MAX_LINE = 200_000_000, 5_000_000, 10_000
COMMENT = re.compile(r"[#%].*")
NUMBER = re.compile(r"[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE | re.ASCII)
THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}([, ]\d{3}(?!\d)|\.\d{3}[.,]\d)")
QUOTED_THOUSANDS = re.compile(r'"-?\d{1,3}((,\d{3}){2,}(\.\d+)?|,\d{3}\.\d+)"')  # "1,234" could be a decimal
SPREADSHEET_ERROR = re.compile(r"#(N/A|(DIV/0|VALUE|REF|NUM)!|NAME\?)")
# Full-width forms, wide spaces and the minus sign. NFKC would also turn 10³ into 103.
TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | str.maketrans(
    "\xa0\u202f\u3000\u2212", "   -"
)


def read_numbers(path: Path, most_rows: int = MAX_ROWS, order: Sequence[str] = ()) -> Array:
    """A [row, column] table split by commas, semicolons or white space, gzipped or not.

    Comments, blank rows, titles above the first number and a last column of labels are skipped.
    Columns whose headings match the patterns in `order` are put in that order.
    """
    text = read_text(path, most_rows)
    table = parse_numbers(text, path)
    for line in text[:MAX_LINE].splitlines() if order else ():
        line = line.strip("#%,; \t")
        headings = re.split(r"[,;\t]+" if re.search(r"[,;\t]", line) else r"\s+", line)
        named = [[at for at, each in enumerate(headings) if re.search(word, each, re.I)] for word in order]
        places = [own[0] for own in named if len(own) == 1]
        if len(headings) == table.shape[1] and len(set(places)) == len(places) >= 2:
            table[:, sorted(places)] = table[:, places]
            break
    return table


def parse_numbers(text: str, path: Path, *, gaps_allowed: bool = False) -> Array:
    if error := SPREADSHEET_ERROR.search(text):  # it would pass for a comment
        raise InputError(f"{path} holds the spreadsheet error {error[0]}: mend or remove that row")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(f"{path} has a line of over {MAX_LINE:,} characters: give one row on each line")
    try:
        with warnings.catch_warnings(action="error"):  # an empty table is only a warning
            table = np.loadtxt(lines, ndmin=2)  # far faster, where the table is tidy
    except (ValueError, UserWarning):
        table = _parse_untidy(lines, path)
    if not gaps_allowed and not np.isfinite(table).all():
        raise InputError(f"{path} holds NaN or infinity: remove those rows")
    return table


def _parse_untidy(lines: list[str], path: Path) -> Array:
    rows: list[list[float]] = []
    labelled = False
    for number, line in enumerate(lines, 1):
        typed = line = line.translate(TO_ASCII)
        line = QUOTED_THOUSANDS.sub(lambda found: found[0].replace(",", ""), line)
        line = COMMENT.sub("", line).replace('"', " ").strip(" \t,;")
        if re.search(r"\d,\d", line) and re.search(r";|[^,\s]\s+[-+]?\d", line):
            line = line.replace(",", ".")  # another separator is in use, so these are decimal commas
        cells = re.split(r"[\s,;]+", line)
        values = [float(cell) for cell in itertools.takewhile(NUMBER.fullmatch, cells)]
        if not line or not (rows or values or _is_spoiled_row(cells)):
            continue
        labelled = labelled or (not rows and len(values) < len(cells))
        rest = cells[len(values) :]
        if not values or (rest and not (labelled and rest[0][0].isalpha())):
            raise _bad_row(path, number, typed, "is not a row of numbers")
        rows.append(values)
        if len(values) != len(rows[0]):
            raise _bad_row(path, number, typed, f"has {len(values)} columns, after rows of {len(rows[0])}")
    if not rows:
        raise InputError(f"{path} holds no numbers")
    return np.array(rows)


def _bad_row(path: Path, number: int, line: str, problem: str) -> InputError:
    remedy = "remove any thousands separators" if THOUSANDS.search(line) else "fill or mend its cells"
    return InputError(f"{path}, line {number}: '{line[:40]}' {problem}: {remedy}")


def _is_spoiled_row(cells: list[str]) -> bool:
    """As opposed to a title, which may be skipped."""
    numbers = [found[0] for cell in cells if (found := NUMBER.match(cell)) and not cell[0].isalpha()]
    measured = sum(len(number) > 4 or "." in number for number in numbers)
    return cells[0].lower() in ("n/a", "na", "null") or 2 * measured >= len(cells)


def read_text(path: Path, most_rows: int = MAX_ROWS) -> str:
    """Limits come before parsing, which takes many times a file's size in memory."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES:,} bytes for a text table")
        if max(content.count(b"\n"), content.count(b"\r")) > most_rows:
            raise InputError(f"{path} is over the limit of {most_rows:,} lines")
        return content.decode("utf-8-sig")
    except (UnicodeDecodeError, gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path} is not UTF-8 text: save it as plain text or CSV") from None
