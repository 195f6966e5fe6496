"""A workbook's cells have types, which a text file's lack."""

import re
from datetime import timedelta
from struct import pack
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest

import rse
from rse import RSETreeClassifier, read_table
from rse.files.preparation import prepare

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ROOT_LINK = (
    '<Relationships><Relationship Id="rId1" Target="xl/workbook.bin" Type="http://schemas.'
    'openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>'
)
_OASIS = "urn:oasis:names:tc:opendocument:xmlns"


@pytest.fixture
def xlsx(tmp_path):
    def write(*rows):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return write


@pytest.fixture
def ods(tmp_path):
    def cell(value):
        return value if value.startswith("<") else text_cell(value)

    def write(*rows):
        body = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in rows)
        spaces = " ".join(f'xmlns:{n}="{_OASIS}:{n}:1.0"' for n in ("office", "table", "text"))
        with ZipFile(tmp_path / "t.ods", "w") as archive:
            archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            archive.writestr("META-INF/manifest.xml", "<manifest/>")
            archive.writestr(
                "content.xml",
                f"<office:document-content {spaces}><office:body><office:spreadsheet>"
                f'<table:table table:name="S">{body}</table:table>'
                "</office:spreadsheet></office:body></office:document-content>",
            )
        return tmp_path / "t.ods"

    return write


def text_cell(text, more=""):
    start = f'<table:table-cell office:value-type="string"{more}>'
    return f"{start}<text:p>{text}</text:p></table:table-cell>"


@pytest.mark.parametrize("decimal", [None, ","])
@pytest.mark.parametrize("numbers", [[1.234, 2.125], [1.5, 1e-7], [1000, -2.125]])
def test_a_number_is_itself_whatever_mark_the_text_has(xlsx, numbers, decimal):
    path = xlsx(["x", "z"], [numbers[0], "2,5"], [numbers[1], "3"])
    assert read_table(path, decimal=decimal).to_dict("list") == {"x": numbers, "z": [2.5, 3]}


def test_numbers_and_text_in_one_column(xlsx):
    assert read_table(xlsx(["x"], [1.234], ["1.234"], ["2,5"])).x.tolist() == [1.234, 1234, 2.5]
    with pytest.raises(ValueError, match="'1,234' in column 'x' could be a decimal or thousands"):
        read_table(xlsx(["x"], [1.5], ["1,234"]))


def test_numbers_as_levels_are_plain_text(xlsx):
    table = read_table(xlsx(["x", "z"], [1.5, "2,5"], [2, "3"]), categorical="x")
    assert [(type(level), level) for level in table.x] == [(str, "1.5"), (str, "2")]


@pytest.mark.parametrize("like", [True, False])
@pytest.mark.parametrize("first", range(4))
def test_true_is_one_level_in_every_kind_of_file(xlsx, tmp_path, first, like):
    paths = [xlsx(["flag"], [True], [False])]
    for true, false in [("TRUE", "FALSE"), ("true", "false"), ("True", "False")]:
        paths.append(tmp_path / f"{len(paths)}.csv")
        paths[-1].write_text(f"flag\n{true}\n{false}\n")
    rse.export_json(RSETreeClassifier().fit(read_table(paths[first]), ["a", "b"]), tmp_path / "m")
    tree = rse.load_json(tmp_path / "m")
    tables = [read_table(path, like=tree if like else None) for path in paths]
    for table in [*tables, pd.DataFrame({"flag": [True, False]})]:
        assert tree.predict(table).tolist() == ["a", "b"]


def test_two_spellings_of_true_that_a_tree_tells_apart_stay_apart(tmp_path):
    tree = RSETreeClassifier().fit(pd.DataFrame({"flag": ["True", "TRUE"]}), ["a", "b"])
    (tmp_path / "t.csv").write_text("flag\nTRUE\nTrue\n")
    assert tree.predict(read_table(tmp_path / "t.csv", like=tree)).tolist() == ["b", "a"]


MERGED = {"site": ["north", "north", "south"], "a": [1, 5, 3], "b": [2, 5, 4]}


@pytest.mark.parametrize("one", ["1", "0"])  # pandas writes 0
def test_merged_cells_in_ods(ods, one):
    covered = "<table:covered-table-cell/>"
    north = text_cell(
        "north", f' table:number-rows-spanned="2" table:number-columns-spanned="{one}"'
    )
    five = text_cell("5", ' table:number-columns-spanned="2"')
    path = ods(["site", "a", "b"], [north, "1", "2"], [covered, five, covered], ["south", "3", "4"])
    assert read_table(path).to_dict("list") == MERGED


def test_merged_cells_in_xlsx_below_merged_titles(xlsx):
    titles = [["Results"], [None, "Scores"], ["site", "a", "b"]]
    path = xlsx(*titles, ["north", 1, 2], [None, 5], ["south", 3, 4])
    book = openpyxl.load_workbook(path)
    for cells in ("A1:C1", "B2:C2", "A4:A5", "B5:C5"):
        book.active.merge_cells(cells)
    book.save(path)
    with pytest.warns(UserWarning, match="The header is line 3"):
        assert read_table(path).to_dict("list") == MERGED


@pytest.mark.parametrize("has_chart", [False, True])
def test_merged_cells_in_xlsb(tmp_path, has_chart):
    def record(kind, body=b""):
        head = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*head, len(body)]) + body

    def wide(text):
        return pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = record(129) + record(148, pack("<4I", 0, 3, 0, 2)) + record(145)
    rows = [["site", "a", "b"], ["north", "1", "2"], ["", "5"], ["south", "3", "4"]]
    for i, row in enumerate(rows):
        sheet += record(0, pack("<I", i) + bytes(13))
        sheet += b"".join(record(6, pack("<2I", j, 0) + wide(c)) for j, c in enumerate(row) if c)
    sheet += record(146) + record(177, pack("<I", 2))
    sheet += record(176, pack("<4I", 1, 2, 0, 0)) + record(176, pack("<4I", 2, 2, 1, 2))
    book = record(156, pack("<2I", 0, 1) + wide("rId1") + wide("S")) + record(144) + record(132)
    if has_chart:
        book = record(156, pack("<2I", 0, 2) + wide("rId2") + wide("Chart")) + book
    link = (
        '<Relationships><Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
        '<Relationship Id="rId2" Target="chartsheets/sheet1.bin"/></Relationships>'
    )
    with ZipFile(tmp_path / "t.xlsb", "w") as archive:
        archive.writestr("_rels/.rels", ROOT_LINK)
        archive.writestr("xl/workbook.bin", book)
        archive.writestr("xl/chartsheets/sheet1.bin", record(129) + record(130))
        archive.writestr("xl/_rels/workbook.bin.rels", link)
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(178) + record(130))
    assert read_table(tmp_path / "t.xlsb").to_dict("list") == MERGED


@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#NAME?", "#N/A"])
def test_an_error_is_a_gap_in_any_format(xlsx, ods, tmp_path, error):
    rows = [["x", "z"], ["1", "a"], [error, "b"], ["2", error]]
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, rows)))
    for path in (xlsx(*rows), ods(*rows), tmp_path / "t.csv"):
        assert read_table(path).fillna(0).to_dict("list") == {"x": [1, 0, 2], "z": ["a", "b", 0]}


def rewritten(path, name, change):
    with ZipFile(path) as plain, ZipFile(path.with_name(name), "w") as changed:
        for part in plain.namelist():
            changed.writestr(part, change(part, plain.read(part).decode()))
    return path.with_name(name)


@pytest.mark.parametrize("name", ["f.xlsx", "f.xls"])
@pytest.mark.parametrize("prefix", [False, True])
@pytest.mark.parametrize(
    ("values", "is_stale", "is_refused"),
    [(["", ""], False, True), ("00", True, True), ("00", False, False), ("04", True, False)],
)
def test_formulas_that_were_never_calculated(xlsx, name, prefix, values, is_stale, is_refused):
    def change(part, xml):
        for value in values:
            xml = re.sub("<v ?/>|<v></v>", f"<v>{value}</v>", xml, count=1)
        if prefix and "worksheets" in part:
            xml = re.sub(r"<(/?)(\w)", r"<\1x:\2", xml).replace("xmlns=", "xmlns:x=")
        return xml if is_stale else xml.replace('fullCalcOnLoad="1"', "")

    path = rewritten(xlsx(["x", "z"], [0, "=A2*2"], [2, "=A3*2"]), name, change)
    if is_refused:
        with pytest.raises(ValueError, match="never calculated, as in cell B2.*save it again"):
            read_table(path)
    else:
        assert read_table(path).z.tolist() == list(map(int, values))


def test_a_formula_of_text_needs_a_value_which_may_be_empty(xlsx):
    def with_value(value):
        def change(part, xml):
            return re.sub("<v ?/>|<v></v>", value, xml).replace('r="B2"', 'r="B2" t="str"')

        return rewritten(xlsx(["x", "z"], [0, "=A2"], [2, "b"]), "f.xlsx", change)

    with pytest.raises(ValueError, match="never calculated, as in cell B2"):
        read_table(with_value(""))  # as R's openxlsx writes it
    assert read_table(with_value("<v></v>")).z.isna().tolist() == [True, False]


@pytest.mark.parametrize("new", ["45", "45%", "General", "0%", "0.0%", '0"%"', "ods"])
@pytest.mark.parametrize("trained", ["45", "45%", "General", "0%"])
def test_a_percentage_is_one_unit_in_every_kind_of_file(xlsx, ods, tmp_path, trained, new):
    percentages = ["45%", "0%", "0.0%", "ods"]

    def saved(form):
        if form.startswith("45"):
            (tmp_path / "t.csv").write_text(f"z,x\na,{form}\n")
            return tmp_path / "t.csv"
        if form == "ods":
            cell = '<table:table-cell office:value-type="percentage" office:value="0.45"/>'
            return ods(["z", "x"], ["a", cell])
        path = xlsx(["z", "x"], ["a", 0.45 if form in percentages else 45])
        book = openpyxl.load_workbook(path)
        book.active["B2"].number_format = book.active["B9"].number_format = form
        book.save(path)
        return path

    first = read_table(saved(trained))
    options = {
        "like": RSETreeClassifier().fit(first, ["a"]),
        "units": first.attrs["options"]["units"],
    }
    if (trained in percentages) == (new in percentages):
        assert read_table(saved(new), **options).x.tolist() == first.x.tolist()
    else:
        with pytest.raises(ValueError, match="but in training its numbers"):
            read_table(saved(new), **options)


def test_a_formula_with_no_value_in_ods(ods):
    with pytest.raises(ValueError, match="never calculated, as in line 2"):
        read_table(ods(["x", "z"], ["1", '<table:table-cell table:formula="of:=1+1"/>']))


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_durations_are_left_out(xlsx, ods, kind):
    def duration(hours):
        if kind == "xlsx":
            return timedelta(hours=hours, minutes=30)
        value = f'office:time-value="PT{hours:02}H30M00S"'
        return f'<table:table-cell office:value-type="time" {value}/>'

    rows = [[duration(1 + 2 * (i % 24)), str(i % 7), "ab"[i % 2]] for i in range(96)]
    data = prepare({"xlsx": xlsx, "ods": ods}[kind](["stay", "x", "y"], *rows), "y")
    assert data.columns.use["stay"] == "left out: dates or times"
