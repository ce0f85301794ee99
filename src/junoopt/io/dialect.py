"""The form of a delimited text file, from its first lines: separator, header, decimal mark."""

import csv
import io
import json
import re
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from junoopt.errors import InputError
from junoopt.io.location import Container
from junoopt.io.streams import open_unpacked

SAMPLE_BYTES = 2**20
SAMPLE_LINES = 200
SEPARATORS = "\t;|,"
"""In order of preference, where several fit: beside a semicolon, a comma is a decimal mark."""
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>", "nan", "NaN")
TRUE, FALSE = ("true", "True", "TRUE"), ("false", "False", "FALSE")

# Wider than what can be read, so that "(1,234.5)" is reported as a bad number and not kept as text.
_MEANT_AS_NUMBER = re.compile(
    r"[-+−(]?((\d{1,3}([,.'\s]\d{3})+|\d+)([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?[-)]?"
    r"|[-+]?(nan|inf|infinity)|true|false",
    re.IGNORECASE,
)
_DECIMAL = re.compile(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?")
_PERHAPS_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")

Rows = dict[int, list[str]]
"""The cells of each line that is not empty, by line number."""


@dataclass(frozen=True)
class Dialect:
    encoding: str
    separator: str
    """A space stands for any run of spaces and tabs."""
    decimal: str
    first_line: int
    """The line at which the data start, counted from 1."""
    header: list[str] | None
    is_number: list[bool]
    """For each field of a row."""
    filled: int
    """The number of fields, less the empty ones that a trailing separator makes."""


def split(lines: list[str], separator: str, first_line: int = 1) -> Rows:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num + first_line - 1, [cell.strip() for cell in row]) for row in reader)
    return {line: row for line, row in rows if any(row)}


def find_dialect(path: Container) -> Dialect:
    encoding, lines = _first_lines(path)
    separator = _separator(lines)
    rows = split(lines, separator)
    plain = [row for row in rows.values() if separator != " " or not row[0].startswith("#")]
    if not plain:
        raise InputError(f"{path}: is empty.")
    late = plain[len(plain) // 2 :]
    width = Counter(map(len, reversed(late))).most_common(1)[0][0]
    late = [row for row in late if len(row) == width]
    filled = max(map(_filled, late))
    numeric = [field for field in range(width) if any(_is_number(row[field]) for row in late)]
    first_line, header = _header(path, rows, numeric, filled, width)
    body = {line: row for line, row in rows.items() if line >= first_line and len(row) == width}
    is_number = [_holds_numbers([row[field] for row in body.values()]) for field in range(width)]
    decimal = _decimal_mark(path, body, is_number, separator)
    return Dialect(encoding, separator, decimal, first_line, header, is_number, filled)


def _first_lines(path: Container) -> tuple[str, list[str]]:
    with ExitStack() as resources:
        head = open_unpacked(path, resources).read(SAMPLE_BYTES)
    is_whole = len(head) < SAMPLE_BYTES
    encoding = json.detect_encoding(head)  # UTF-8, unless a byte-order mark says otherwise
    if "\0" in (text := head.decode(encoding, errors="replace")):
        raise InputError(
            f"{path}: is not text: it holds zero bytes. Other formats are told by their "
            "suffix: .root, .parquet, .feather, .h5 or .npz. Save a spreadsheet as CSV."
        )
    lines = io.StringIO(text, newline=None).readlines()
    if not is_whole and len(lines) < 4:
        raise InputError(f"{path}: its lines are longer than {SAMPLE_BYTES // 4:,} characters.")
    return encoding, (lines if is_whole else lines[:-1])[:SAMPLE_LINES]


def _separator(lines: list[str]) -> str:
    # Quoted text is taken out: it misleads the sniffer, and can make it very slow.
    text = re.sub(r'"[^"]*"|["\']', "q", "".join(lines))
    lines = [line.strip(" ") for line in text.split("\n")]
    lines = [line for line in lines if line.strip(SEPARATORS) and not line.startswith("# ")]
    sniffer: Any = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    middle = len(lines) // 2
    for sample in (lines[:20], lines[middle : middle + 10], lines[middle : middle + 1]):
        with suppress(csv.Error):  # a title or a broken line hides the pattern
            return sniffer.sniff("\n".join(sample), SEPARATORS).delimiter
    return " "


def _header(
    path: Container, rows: Rows, numeric: list[int], filled: int, width: int
) -> tuple[int, list[str] | None]:
    """The first line of data, and the names: those of the fullest row above the numbers."""
    above: Rows = {}
    start = None
    for line, row in rows.items():
        numbers = sum(_is_number(row[field]) for field in numeric) if len(row) == width else 0
        is_data = numbers or (len(row) == width and all(row[at] in MISSING for at in numeric))
        if is_data and start is None and row[0][:2] not in ("#", "# "):
            start = line
        if start and 2 * numbers > len(numeric):
            break
        names = row[1:] if row[0] == "#" and len(row) > width else [row[0].lstrip("# "), *row[1:]]
        if len(names) >= filled and _filled(names) <= width:
            above[line] = (names + [""] * width)[:width]
    scores = {
        line: len({name for name in names if name not in MISSING and not _is_number(name)})
        for line, names in above.items()
        if not numeric
        or any(names[at] not in MISSING and not _is_number(names[at]) for at in numeric)
    }
    best = [line for line, score in scores.items() if score == max(scores.values())]
    if not best or 2 * scores[best[0]] < filled:
        return start or min(rows), None
    if numeric and len(best) > 1:
        raise InputError(
            f"{path}: lines {best[0]} and {best[1]} could both be the header "
            f"('{above[best[0]][0]}' and '{above[best[1]][0]}'). Leave one row of column names."
        )
    return best[0] + 1, above[best[0]]


def _decimal_mark(path: Container, body: Rows, is_number: list[bool], separator: str) -> str:
    """The mark of the first number that leaves no doubt. Any number with the other is refused."""
    doubtful = None
    for line, row in body.items():
        for cell, is_wanted in zip(row, is_number, strict=True):
            if is_wanted and (match := _DECIMAL.fullmatch(cell)):
                is_usual = match[1] == "." and separator != ";"
                if is_usual or not _PERHAPS_THOUSANDS.fullmatch(cell):
                    return match[1]
                doubtful = doubtful or (line, cell, match[1])
    if doubtful:
        line, cell, mark = doubtful
        raise InputError(
            f"{path}, line {line}: '{cell}' could be {cell.replace(mark, '')} or a number with "
            "three decimals. Save the file with commas between fields, decimal points "
            "and no thousands separator."
        )
    return "."


def _is_number(cell: str) -> bool:
    return cell not in MISSING and _MEANT_AS_NUMBER.fullmatch(cell) is not None


def _holds_numbers(cells: list[str]) -> bool:
    given = [cell for cell in cells if cell not in MISSING]
    return 2 * sum(map(_is_number, given)) >= len(given)


def _filled(row: list[str]) -> int:
    return max((field + 1 for field, cell in enumerate(row) if cell), default=0)
