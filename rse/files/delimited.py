"""Split a text file into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rse.files.layout import Rows, check_size
from rse.files.values import tidy

_SEPARATORS = "\t;|,"  # the comma is last, since it is also a decimal mark
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " "}


def text_rows(path: Path, sep: str | None, encoding: str, limit: float) -> tuple[Rows, str]:
    """A text file's rows and its separator. A space stands for any run of spaces and tabs."""
    try:
        text = path.read_text(encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise ValueError(f"unknown encoding {encoding!r}; try cp1252 or utf-16") from error
    except UnicodeError as error:
        raise ValueError(
            f"it is not {encoding} text; set encoding (such as cp1252 or utf-16), "
            "or save it as CSV UTF-8 or xlsx"
        ) from error
    if "\0" in text:
        raise ValueError("it holds NUL bytes; set encoding (such as utf-16), or save it as CSV")
    sep = _NAMED.get(sep, sep) if sep else _separator(text)
    if len(sep) != 1 or sep in '"\r\n':
        raise ValueError(f"sep must be one character, 'tab' or 'space', not {sep!r}")
    rows = {}
    n_cells = 0
    for line, row in _split(text, sep):
        rows[line] = row
        n_cells += len(row)
        check_size(n_cells, limit)
    return rows, sep


def _split(text: str, sep: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text)
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            yield line, [tidy(cell) for cell in row]
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is not valid CSV ({error}); check its quotes") from error


def _separator(text: str) -> str:
    """The one that gives the most rows the same width.

    `csv.Sniffer` is no help here: a title or a decimal comma misleads it.
    """
    start = text[: csv.field_size_limit() - 1]
    start = re.sub(r"\A(#.*\n)+(?=.)", "", start)  # comments follow no separator

    def widths(sep: str) -> list[int]:
        return [len(row) for _, row in islice(_split(start, sep, strict=False), 200) if any(row)]

    def regularity(sep: str) -> float:
        counts = Counter(widths(sep))
        width = max(counts, key=lambda width: (counts[width], width), default=0)
        return counts[width] / counts.total() if width > 1 else 0

    best = max(_SEPARATORS, key=regularity)
    if regularity(best) >= 0.5:
        return best
    first, *rest = widths(" ") or [0]
    if first > 1 and set(rest) in (set(), {first}, {first + 1}):  # R gives row names no heading
        return " "
    return best if regularity(best) else ","
