"""Read a worksheet as rows of cells, each spelt as text.

calamine reads the values. It shows neither formulas nor, in ods and xlsb, merged cells, so for
those we look into the file ourselves.
"""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from rse.files.layout import Rows, check_size, title_rows
from rse.files.messages import some
from rse.files.values import Number, tidy

#: The row and column, from 0, of a merged range's first cell and of its last.
Merge = tuple[tuple[int, int], tuple[int, int]]
_NOT_READ = {".arff", ".dta", ".feather", ".gz", ".parquet", ".pdf", ".sav", ".zip"}
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
#: The records BrtBeginMergeCells, BrtMergeCell (any number) and BrtEndMergeCells of xlsb.
_XLSB_MERGES = re.compile(rb"(?s)\xb1\x01\x04.{4}((?:\xb0\x01\x10.{16})+)\xb2\x01\x00")


def is_workbook(path: Path) -> bool:
    """Instruments often give a text file the suffix xls, so that suffix alone is not enough."""
    suffix = path.suffix.lower()
    if suffix in _NOT_READ:
        raise ValueError(f"the {suffix[1:].upper()} format is not read; save it as CSV or xlsx")
    if suffix == ".xls":
        return path.read_bytes().startswith((b"\xd0\xcf", b"PK"))
    return suffix in (".xlsx", ".xlsm", ".xlsb", ".ods")


def sheet_rows(path: Path, name: str | None, limit: float) -> Rows:
    """The rows of the sheet of this name, or of the only visible one that holds any."""
    try:
        sheet, merges = _open(path.read_bytes(), name, limit)
    except (CalamineError, BadZipFile, KeyError, ElementTree.ParseError) as error:
        raise ValueError(f"it is not a readable {path.suffix[1:]} workbook ({error})") from error
    check_size(sheet.height * sheet.width, limit)
    cells = sheet.to_python(skip_empty_area=False)
    rows = {line: [_spell(value) for value in row] for line, row in enumerate(cells, 1)}
    _fill(rows, merges)
    return rows


def _open(content: bytes, name: str | None, limit: float) -> tuple[CalamineSheet, list[Merge]]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
    if name in book.sheet_names:
        names = [name]
    archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    parts = archive.namelist() if archive else []
    if archive and "xl/workbook.xml" in parts:
        _check_xlsx(archive, names, limit)

    sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    if not sheets:
        raise ValueError("it is empty")
    if len(sheets) > 1 or (name and names != [name]):
        raise ValueError(f"set sheet to one of {some(sheet.name for sheet in sheets)}")
    (sheet,) = sheets
    if archive and "xl/workbook.bin" in parts:
        return sheet, _xlsb_merges(archive, book.sheet_names.index(sheet.name))
    if archive and "content.xml" in parts:
        return sheet, list(_ods_merges(archive, sheet.name))
    return sheet, sheet.merged_cell_ranges or []


def _spell(value: object) -> str:
    if isinstance(value, float):
        return Number(str(value).removesuffix(".0"))
    return tidy(str(value))


def _fill(rows: Rows, merges: list[Merge]) -> None:
    """Give each merged cell the value. A title that is merged across would pass for the header."""
    lines = [line for line, row in rows.items() if any(row)]
    if not lines or not merges:
        return
    header = lines[title_rows([rows[line] for line in lines])]
    for (top, left), (bottom, right) in merges:
        if top + 1 < header:
            right = left
        value = rows.get(top + 1, [])[left : left + 1]
        for line in range(top + 1, min(bottom + 1, len(rows)) + 1):
            if line != header or top + 1 < header:
                row = rows[line]
                row[left : right + 1] = value * len(row[left : right + 1])


def _uncalculated(sheet: str, where: str) -> ValueError:
    return ValueError(
        f"it has formulas that were never calculated, as in {where} of {sheet!r}; open it in a "
        "spreadsheet program, recalculate it and save it again, or set sheet"
    )


def _check_xlsx(archive: ZipFile, names: list[str], limit: float) -> None:
    """Refuse too many cells before calamine reads them, and formulas that have no value."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.attrib["Target"].split("xl/")[-1] for link in links}
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    for sheet in book.iterfind(".//{*}sheet"):
        name = sheet.attrib["name"]
        if name not in names:
            continue
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        xml = archive.read(f"xl/{parts[link]}")
        check_size(xml.count(b"</c>") + xml.count(b":c>"), limit)
        if b"<f" not in xml and b":f" not in xml:  # parsing is slow
            continue
        zeros: dict[int, list[str | None]] = defaultdict(list)
        for column, place, value in _formulas(xml):
            if value is None:
                raise _uncalculated(name, f"cell {place}")
            zeros[column].append(place if value == "0" else None)
        # XlsxWriter stores 0 for each formula, and asks the next program to calculate them.
        for places in zeros.values():
            if is_stale and all(places):
                raise _uncalculated(name, f"cell {places[0]}")


def _formulas(xml: bytes) -> Iterator[tuple[int, str, str | None]]:
    """Each formula's position in its row, its cell's name, and its stored value or None."""
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        space, _, tag = row.tag.rpartition("}")
        if tag != "row":
            continue
        for column, cell in enumerate(row):
            if cell.find(space + "}f") is not None:
                value = cell.findtext(space + "}v")
                is_text = cell.get("t") in ("str", "inlineStr")
                yield column, cell.get("r", "?"), value or ("" if is_text else None)
        row.clear()


def _xlsb_merges(archive: ZipFile, index: int) -> list[Merge]:
    match = _XLSB_MERGES.search(archive.read(f"xl/worksheets/sheet{index + 1}.bin"))
    ranges = struct.iter_unpack("<3x4I", match[1] if match else b"")
    return [((top, left), (bottom, right)) for top, bottom, left, right in ranges]


def _ods_merges(archive: ZipFile, name: str) -> Iterator[Merge]:
    """The merged ranges of a sheet. Refuses formulas that have no value."""
    sheet = None
    top = 0
    for event, row in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and row.tag == _TABLE + "table":
            sheet = row.get(_TABLE + "name")
        if event == "start" or row.tag != _TABLE + "table-row":
            continue
        if sheet == name:
            n_copies = _ods_count(row, "rows-repeated")
            for left, height, width in _ods_spans(row, name, top + 1):
                for first in range(top, top + n_copies):
                    yield (first, left), (first + height - 1, left + width - 1)
            top += n_copies
        row.clear()


def _ods_spans(row: ElementTree.Element, sheet: str, line: int) -> Iterator[tuple[int, int, int]]:
    left = 0
    for cell in row:
        has_value = cell.get(_OFFICE + "value-type") or len(cell)
        if cell.get(_TABLE + "formula") and not has_value:
            raise _uncalculated(sheet, f"line {line}")
        height = _ods_count(cell, "rows-spanned")
        width = _ods_count(cell, "columns-spanned")
        if has_value and height * width > 1:
            yield left, height, width
        left += _ods_count(cell, "columns-repeated")


def _ods_count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
