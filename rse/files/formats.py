"""Split a CSV, TSV or xlsx file into cells of text, and find its header."""

import csv
import io
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd

#: The rows that are not blank, by line number.
Rows = dict[int, list[str]]
_SEPARATORS = "\t;|,"  # the comma is last, since it is also a decimal mark
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " "}


def text_rows(path: Path, sep: str | None, encoding: str) -> tuple[Rows, str]:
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
    return dict(_split(text, sep)), sep


def sheet_rows(path: Path, sheet: str | None, decimal: str | None) -> Rows:
    """A worksheet's rows, spelt as a text file would spell them."""
    with path.open("rb") as file:
        try:
            sheets = pd.read_excel(
                file, None, header=None, dtype=object, na_filter=False, engine="openpyxl"
            )
        except Exception as error:  # the zip, XML and workbook layers each have their own
            raise ValueError(f"it is not a readable xlsx workbook ({error})") from error
    used = [name for name, cells in sheets.items() if cells.size]
    if sheet not in sheets if sheet else len(used) > 1:
        raise ValueError(f"set sheet to one of {', '.join(map(repr, used))}")

    def spell(value: object) -> str:
        if isinstance(value, float):
            return str(value).replace(".", decimal or ".")
        return tidy(str(value))

    cells = sheets[sheet or used[0]].fillna("").to_numpy() if used else []
    rows = ((line, [spell(value) for value in row]) for line, row in enumerate(cells, 1))
    return {line: row for line, row in rows if any(row)}


def title_rows(rows: Rows) -> int:
    """How many rows at the top fill too little of the table's width to be its header."""
    filled = [sum(map(bool, row)) for row in islice(rows.values(), 200)]
    widest = max(filled)
    return next(i for i, n in enumerate(filled) if n > widest / 2)


def rectangle(rows: Rows, sep: str | None) -> pd.DataFrame:
    """The rows as a table. Only empty cells may lie beyond the first row's last."""
    first, width = next((line, len(row)) for line, row in rows.items())
    least = max(j for j, cell in enumerate(rows[first], 1) if cell)
    for line, row in rows.items():
        if len(row) < least or any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells but line {first} has {width}, when split at "
                f"{sep!r}; mend the line, or set sep (a character, tab or space) or header"
            )
    cells = [row[:width] + [""] * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), dtype=object)


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _split(text: str, sep: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text)
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict), 1
    try:
        for row in reader:
            if any(row := [tidy(cell) for cell in row]):
                yield line, row
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} is not valid CSV ({error}); check its quotes") from error


def _separator(text: str) -> str:
    """The one that gives the most rows the same width.

    `csv.Sniffer` is no help here: a title or a decimal comma misleads it.
    """
    start = text[: csv.field_size_limit() - 1]

    def regularity(sep: str) -> float:
        widths = [len(row) for _, row in islice(_split(start, sep, strict=False), 200)]
        width, n = max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))
        return n / len(widths) if width > 1 else 0

    best = max(_SEPARATORS, key=regularity)
    if regularity(best) >= 0.5:
        return best
    return " " if regularity(" ") == 1 else best if regularity(best) else ","
