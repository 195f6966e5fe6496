"""A workbook's cells have types, which a text file's lack."""

from datetime import timedelta
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pytest

import rse
from rse import RSETreeClassifier, read_table
from rse.files.preparation import prepare

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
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


def test_a_merge_in_ods_is_told(ods):
    def site(n_rows):
        return text_cell("north", f' table:number-rows-spanned="{n_rows}"')

    covered = "<table:covered-table-cell/>"
    with pytest.warns(UserWarning, match="merged cells"):
        read_table(ods(["site", "x"], [site(3), "1"], [covered, "2"], [covered, "3"]))
    assert read_table(ods(["site", "x"], [site(1), "1"])).attrs["notes"] == []


@pytest.mark.parametrize("margin", [0, 27])
@pytest.mark.parametrize("error", ["#DIV/0!", "#REF!", "#NAME?"])
def test_an_error_cell_is_told(xlsx, error, margin):
    def path(*cells):
        return xlsx(*([None] * margin + [f"r{i}", cell] for i, cell in enumerate(["x", *cells])))

    with pytest.raises(ValueError, match="line 4 has '#.*' in the numerical column 'x'"):
        read_table(path(1, 2, error))
    assert read_table(path(1, 2, error), na_values=error).x.isna().tolist() == [False, False, True]
    with pytest.warns(UserWarning, match="Column 'x' is read as text: it has '#"):
        assert read_table(path("a", error)).x.tolist() == ["a", error]
    assert read_table(path("a", "#N/A")).x.isna().tolist() == [False, True]


@pytest.mark.parametrize("formula", ["<f>1/0</f>", '<f t="shared" si="0"/>'])
def test_an_error_that_a_formula_gave(xlsx, tmp_path, formula):
    with (
        ZipFile(xlsx(["x"], [1], [2], ["#DIV/0!"])) as plain,
        ZipFile(tmp_path / "f.xlsx", "w") as changed,
    ):
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(b"<v>#", f"{formula}<v>#".encode()))
    with pytest.raises(ValueError, match="line 4 has '#DIV/0!'"):
        read_table(tmp_path / "f.xlsx")


@pytest.mark.parametrize("kind", ["xlsx", "ods"])
def test_durations_are_told(xlsx, ods, kind):
    def duration(hours):
        if kind == "xlsx":
            return timedelta(hours=hours, minutes=30)
        value = f'office:time-value="PT{hours:02}H30M00S"'
        return f'<table:table-cell office:value-type="time" {value}/>'

    rows = [[duration(1 + 2 * (i % 24)), str(i % 7), "ab"[i % 2]] for i in range(96)]
    data = prepare({"xlsx": xlsx, "ods": ods}[kind](["stay", "x", "y"], *rows), "y")
    assert data.columns.use["stay"] == "left out: dates or times"
    assert data.notes[0].startswith("Column 'stay' is read as text")
