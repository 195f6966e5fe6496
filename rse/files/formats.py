"""Split a text file or a workbook into rows of cells, each spelt as text."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

#: Rows by line number.
Rows = dict[int, list[str]]
_SEPARATORS = "\t;|,"  # the comma is last, since it is also a decimal mark
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "\\s+": " "}
_NOT_READ = {".arff", ".dta", ".feather", ".gz", ".parquet", ".pdf", ".sav", ".zip"}
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
# #N/A is left out, since it means a gap.
_ERROR = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>(?!#N/A)([^<]+)'
)


class Number(str):
    """A cell that a workbook stores as a number, so that its decimal mark needs no guess."""


def is_workbook(path: Path) -> bool:
    """Instruments often give a text file the suffix xls, so that suffix alone is not enough."""
    if (suffix := path.suffix.lower()) in _NOT_READ:
        raise ValueError(f"the {suffix[1:].upper()} format is not read; save it as CSV or xlsx")
    if suffix == ".xls":
        return path.read_bytes().startswith((b"\xd0\xcf", b"PK"))
    return suffix in (".xlsx", ".xlsm", ".xlsb", ".ods")


def text_rows(
    path: Path, sep: str | None, encoding: str, limit: float = math.inf
) -> tuple[Rows, str]:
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
    rows, n_cells = {}, 0
    for line, row in _split(text, sep):
        rows[line] = row
        _check_size(n_cells := n_cells + len(row), limit)
    return rows, sep


def sheet_rows(path: Path, sheet: str | None, decimal: str | None, limit: float = math.inf) -> Rows:
    """A worksheet's rows. Cells that are merged down a column each hold the value, but for ods."""
    content, xml = io.BytesIO(path.read_bytes()), {}
    try:
        book = CalamineWorkbook.from_filelike(content)
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [sheet] if sheet in book.sheet_names else names
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            xml = dict(_checked_xml(ZipFile(content), names, limit))
        used = [found for found in map(book.get_sheet_by_name, names) if found.height]
    except (CalamineError, BadZipFile, KeyError, ElementTree.ParseError) as error:
        raise ValueError(f"it is not a readable {path.suffix[1:]} workbook ({error})") from error
    if len(used) > 1 or (sheet and names != [sheet]):
        raise ValueError(f"set sheet to one of {', '.join(repr(found.name) for found in used)}")
    if not used:
        return {}

    def spell(value: object) -> str:
        if isinstance(value, float):
            return Number(str(value).removesuffix(".0").replace(".", decimal or "."))
        return tidy(str(value))

    _check_size(used[0].height * used[0].width, limit)
    cells = used[0].to_python(skip_empty_area=False)
    for letters, line, code in _ERROR.findall(xml.get(used[0].name, b"")):
        column = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        cells[int(line) - 1][column - 1] = code.decode()
    for (top, left), (bottom, _) in used[0].merged_cell_ranges or ():
        for row in cells[top + 1 : bottom + 1]:
            row[left : left + 1] = cells[top][left : left + 1]
    return {line: [spell(value) for value in row] for line, row in enumerate(cells, 1)}


def has_unread_merges(path: Path) -> bool:
    """calamine does not say which cells of an ods file are merged."""
    xml = ZipFile(path).read("content.xml") if path.suffix.lower() == ".ods" else b""
    return bool(re.search(rb'number-rows-spanned="(?!1")', xml))


def title_rows(rows: Rows) -> int:
    """How many rows at the top fill too little of the table's width to be its header."""
    top = list(islice(rows.values(), 200))
    widest = max((sum(map(bool, row)) for row in top if row[0][:1] != "#"), default=0)
    return next(i for i, row in enumerate(top) if sum(map(bool, row)) > widest / 2)


def rectangle(rows: Rows, sep: str | None) -> pd.DataFrame:
    """The rows as a table. Only empty cells may lie beyond the first row's last."""
    first, width = next((line, len(row)) for line, row in rows.items())
    least = max(j for j, cell in enumerate(rows[first], 1) if cell)
    for line, row in rows.items():
        if len(row) < least or any(row[width:]):
            raise ValueError(
                f"line {line} has {len(row)} cells but line {first} has {width}, when split at "
                f"{sep!r}; mend it, list it in skip, set sep (a character, tab or space) or header"
            )
    cells = [row[:width] + [""] * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(cells, index=list(rows), dtype=object)


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


def _check_size(n_cells: int, limit: float) -> None:
    if n_cells > limit:
        raise ValueError(f"it is over the limit of {limit:,} cells; analyse a sample of its rows")


def _checked_xml(archive: ZipFile, names: list[str], limit: float) -> Iterator[tuple[str, bytes]]:
    """Each sheet's XML. To calamine, an error or a formula with no value is an empty cell."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.attrib["Target"].split("xl/")[-1] for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        if (name := sheet.attrib["name"]) in names:
            link = next(value for key, value in sheet.items() if key.endswith("}id"))
            xml = archive.read(f"xl/{parts[link]}")
            _check_size(xml.count(b"</c>"), limit)
            if b"<f" in xml and (cell := _UNCALCULATED.search(xml)):
                raise ValueError(
                    f"it has formulas with no stored value, as in cell {cell[1].decode()} of "
                    f"{name!r}; save it again from a spreadsheet program, or set sheet"
                )
            yield name, xml


def _split(text: str, sep: str, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    lines: Iterator[str] = io.StringIO(text)
    if sep == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, line = csv.reader(lines, delimiter=sep, skipinitialspace=True, strict=strict), 1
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
        width, n = max(counts.items(), key=lambda item: item[::-1], default=(0, 0))
        return n / counts.total() if width > 1 else 0

    best = max(_SEPARATORS, key=regularity)
    if regularity(best) >= 0.5:
        return best
    first, *rest = widths(" ") or [0]
    if first > 1 and set(rest) in (set(), {first}, {first + 1}):  # R gives row names no heading
        return " "
    return best if regularity(best) else ","
