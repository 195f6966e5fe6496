"""Read a worksheet as rows of cells, each spelt as text.

calamine reads the values. It shows neither formulas, nor percentages, nor merged cells in ods and
xlsb, so for those we look into the file ourselves.
"""

import io
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from rse.files.layout import Rows, check_size, title_rows
from rse.files.messages import some
from rse.files.values import Number, Percentage, tidy

#: A cell's row and column, from 0.
Place = tuple[int, int]
#: A merged range's first cell and its last.
Merge = tuple[Place, Place]
_NOT_READ = {".arff", ".dta", ".feather", ".gz", ".parquet", ".pdf", ".sav", ".zip"}
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
#: The records BrtBeginMergeCells, BrtMergeCell (any number) and BrtEndMergeCells of xlsb.
_XLSB_MERGES = re.compile(rb"(?s)\xb1\x01\x04.{4}((?:\xb0\x01\x10.{16})+)\xb2\x01\x00")
#: The start of a record BrtBundleSh, up to the length of its link's name.
_XLSB_SHEET = re.compile(rb"(?s)\x9c\x01[\x80-\xff]?.[\0-\2]\0{3}.{4}(.)\0{3}")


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
        sheet, merges, percentages = _open(path.read_bytes(), name, limit)
    except (CalamineError, BadZipFile, LookupError, ElementTree.ParseError) as error:
        raise ValueError(f"it is not a readable {path.suffix[1:]} workbook ({error})") from error
    check_size(sheet.height * sheet.width, limit)
    cells = sheet.to_python(skip_empty_area=False)
    rows = {line: [_spell(value) for value in row] for line, row in enumerate(cells, 1)}
    for row, column in percentages:
        if isinstance(rows[row + 1][column], Number):
            rows[row + 1][column] = Percentage(rows[row + 1][column])
    _fill(rows, merges)
    return rows


def _open(
    content: bytes, name: str | None, limit: float
) -> tuple[CalamineSheet, list[Merge], list[Place]]:
    """The sheet, its merged ranges, and its cells that are shown as percentages."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    worksheets = [s for s in book.sheets_metadata if s.typ != SheetTypeEnum.ChartSheet]
    names = [s.name for s in worksheets if s.visible == SheetVisibleEnum.Visible]
    if name in [s.name for s in worksheets]:
        names = [name]
    archive = ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    parts = archive.namelist() if archive else []
    percentages = {}
    if archive and "xl/workbook.xml" in parts:
        percentages = _inspect_xlsx(archive, names, limit)

    sheets = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    if not sheets:
        raise ValueError("it is empty")
    if len(sheets) > 1 or (name and names != [name]):
        raise ValueError(f"set sheet to one of {some(sheet.name for sheet in sheets)}")
    (sheet,) = sheets
    if archive and "xl/workbook.bin" in parts:
        return sheet, _xlsb_merges(archive, book.sheet_names.index(sheet.name)), []
    if archive and "content.xml" in parts:
        return sheet, *_inspect_ods(archive, sheet.name)
    return sheet, sheet.merged_cell_ranges or [], percentages.get(sheet.name, [])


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


def _linked_parts(archive: ZipFile, book: str) -> dict[str, str]:
    """The file in the archive to which each of a workbook's links leads."""
    links = ElementTree.fromstring(archive.read(f"xl/_rels/{book}.rels"))
    return {link.attrib["Id"]: "xl/" + link.attrib["Target"].split("xl/")[-1] for link in links}


def _inspect_xlsx(archive: ZipFile, names: list[str], limit: float) -> dict[str, list[Place]]:
    """Each sheet's percentages. Refuses too many cells, and formulas that have no value."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    parts = _linked_parts(archive, "workbook.xml")
    is_stale = any(c.get("fullCalcOnLoad") in ("1", "true") for c in book.iterfind("{*}calcPr"))
    styles = _percent_styles(archive)
    percentages = {}
    for sheet in book.iterfind(".//{*}sheet"):
        name = sheet.attrib["name"]
        if name not in names:
            continue
        link = next(value for key, value in sheet.items() if key.endswith("}id"))
        xml = archive.read(parts[link])
        check_size(xml.count(b"</c>") + xml.count(b":c>"), limit)
        if b"<f" in xml or b":f" in xml:  # parsing is slow
            _check_formulas(xml, name, is_stale)
        if styles:
            cells = (cell for cell in _xlsx_cells(xml) if cell.get("s") in styles and cell.get("r"))
            percentages[name] = [_place(cell) for cell in cells if cell.findtext("{*}v")]
    return percentages


def _xlsx_cells(xml: bytes) -> Iterator[ElementTree.Element]:
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            yield from row
            row.clear()


def _place(cell: ElementTree.Element) -> Place:
    """The cell B3 is at (2, 1)."""
    name = cell.attrib["r"]
    letters = name.rstrip("0123456789")
    column = 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(name.removeprefix(letters)) - 1, column - 1


def _percent_styles(archive: ZipFile) -> set[str]:
    """The numbers of the styles that show 0.45 as 45%. A % that is quoted is only a label."""
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = {"9", "10"}  # built in
    for custom in styles.iterfind("{*}numFmts/*"):
        if "%" in re.sub(r'"[^"]*"|[\\_].', "", custom.attrib["formatCode"]):
            formats.add(custom.attrib["numFmtId"])
    used = [style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/*")]
    return {str(number) for number, format_id in enumerate(used) if format_id in formats}


def _check_formulas(xml: bytes, sheet: str, is_stale: bool) -> None:
    """Refuse a formula with no value, or a column of them that holds only placeholders."""
    columns = defaultdict(list)
    for cell in _xlsx_cells(xml):
        space = cell.tag.removesuffix("c")
        if cell.find(space + "f") is None or cell.get("t") == "inlineStr":
            continue
        name = cell.get("r", "?")
        value = cell.findtext(space + "v")
        if value is None or (not value and cell.get("t") != "str"):  # text may be empty
            raise _uncalculated(sheet, f"cell {name}")
        columns[name.rstrip("0123456789")].append((name, value))
    # XlsxWriter stores 0 for each formula, and asks the next program to calculate them.
    for formulas in columns.values():
        if is_stale and all(value == "0" for _, value in formulas):
            raise _uncalculated(sheet, f"cell {formulas[0][0]}")


def _xlsb_merges(archive: ZipFile, index: int) -> list[Merge]:
    book = archive.read("xl/workbook.bin")
    entry = list(_XLSB_SHEET.finditer(book))[index]
    link = book[entry.end() : entry.end() + 2 * ord(entry[1])].decode("utf-16-le")
    match = _XLSB_MERGES.search(archive.read(_linked_parts(archive, "workbook.bin")[link]))
    ranges = struct.iter_unpack("<3x4I", match[1] if match else b"")
    return [((top, left), (bottom, right)) for top, bottom, left, right in ranges]


def _inspect_ods(archive: ZipFile, name: str) -> tuple[list[Merge], list[Place]]:
    """A sheet's merged ranges and its percentages. Refuses formulas that have no value."""
    merges = []
    percentages = []
    for (top, left), cell in _ods_cells(archive, name):
        height = _ods_count(cell, "rows-spanned")
        width = _ods_count(cell, "columns-spanned")
        if height * width > 1:
            merges.append(((top, left), (top + height - 1, left + width - 1)))
        if cell.get(_OFFICE + "value-type") == "percentage":
            percentages.append((top, left))
    return merges, percentages


def _ods_cells(archive: ZipFile, name: str) -> Iterator[tuple[Place, ElementTree.Element]]:
    """Each cell that has a value."""
    sheet = None
    top = 0
    for event, row in ElementTree.iterparse(archive.open("content.xml"), ("start", "end")):
        if event == "start" and row.tag == _TABLE + "table":
            sheet = row.get(_TABLE + "name")
        if event == "start" or row.tag != _TABLE + "table-row" or sheet != name:
            continue
        bottom = top + _ods_count(row, "rows-repeated")
        left = 0
        for cell in row:
            right = left + _ods_count(cell, "columns-repeated")
            if cell.get(_OFFICE + "value-type") or len(cell):
                for place in product(range(top, bottom), range(left, right)):
                    yield place, cell
            elif cell.get(_TABLE + "formula"):
                raise _uncalculated(name, f"line {top + 1}")
            left = right
        top = bottom
        row.clear()


def _ods_count(element: ElementTree.Element, what: str) -> int:
    return max(1, int(element.get(f"{_TABLE}number-{what}", 1)))  # pandas writes 0 for 1
