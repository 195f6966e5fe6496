import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rse import RSETreeClassifier, read_table
from rse.files.messages import as_flags
from rse.files.reading import find_columns

pytestmark = pytest.mark.filterwarnings(r"ignore:t\.\w+. ")  # notes have their own test

CLEAN = "age,city,dose,class\n31,Zürich,1.5,yes\n40,None,,no\n-2,NA,1234.25,yes\n"
EXPECTED = pd.DataFrame(
    {
        "age": [31, 40, -2],
        "city": ["Zürich", "None", "NA"],
        "dose": [1.5, np.nan, 1234.25],
        "class": ["yes", "no", "yes"],
    }
)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, **options)

    return read


SAVED = {
    "clean": CLEAN,
    "decimal commas": SEMICOLONS,
    "semicolons and points": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": SEMICOLONS.replace(";", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after": CLEAN.replace(",", ", "),
    "spaces around": CLEAN.replace(",", " , "),
    "aligned": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Trial results, 2024\n\n" + CLEAN,
    "padded title": "Trial results;;;\nExported;today;;\n" + SEMICOLONS,
    "comments": "# site, date, operator, run\n# second\n" + CLEAN,
    "header as a comment": "# " + CLEAN,
    "savetxt": "# " + CLEAN.replace(",,", ",nan,").replace(",", " "),
    "Excel's hint": "sep=;\n" + SEMICOLONS,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("40,", "age,city,dose,class\n40,"),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "thousands by points": SEMICOLONS.replace("1234", "1.234"),
    "thousands by spaces": SEMICOLONS.replace("1234", "1\u00a0234"),
    "currency": CLEAN.replace("1.5", "$1.50").replace("1234.25", '"$1,234.25"'),
    "percent": CLEAN.replace("1.5", "150%").replace("1234.25", "123425 %"),
    "units": CLEAN.replace("1.5", "1.5 kg").replace("1234.25", "1234.25KG"),
    "exponent and minus": CLEAN.replace("1.5", "15E-1").replace("-2", "−2"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    **{
        f"gap {gap}": CLEAN.replace(",,", f",{gap},")
        for gap in ["?", "NaN", "n/a", "None", "-", "#REF!"]
    },
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_gives_the_same_table(read, way):
    table = read(SAVED[way])
    assert_frame_equal(table, EXPECTED)
    assert_frame_equal(read(SAVED[way], **table.attrs["options"]), EXPECTED)


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_workbook_with_a_title_and_a_margin(tmp_path, decimal):
    with pd.ExcelWriter(tmp_path / "t.XLSX", engine="openpyxl") as book:
        EXPECTED.to_excel(book, index=False, startrow=2, startcol=1)
        book.sheets["Sheet1"]["A1"] = "Trial results"
    assert_frame_equal(read_table(tmp_path / "t.XLSX", decimal=decimal), EXPECTED)


def test_a_choice_of_sheets_is_the_users(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        EXPECTED[:1].to_excel(book, sheet_name="old", index=False)
        EXPECTED.to_excel(book, sheet_name="new", index=False)
    for sheet in (None, "newer"):
        with pytest.raises(ValueError, match="set sheet to one of 'old', 'new'"):
            read_table(tmp_path / "t.xlsx", sheet=sheet)
    assert_frame_equal(read_table(tmp_path / "t.xlsx", sheet="new"), EXPECTED)


BIG = [str(2**53), str(2**53 + 1)]
MANY = "x,y\n" + "".join(f"{i},a\n" for i in range(12))


@pytest.mark.parametrize(
    ("content", "message", "options", "first_column"),
    [
        ("x;y\n1,234;a\n", "'1,234'.*set decimal", {"decimal": ","}, [1.234]),
        ("x;y\n1.234;a\n", "'1.234'.*set decimal", {"decimal": ","}, [1234]),
        ('x,y\n"1,234",a\n', "'1,234'.*set decimal", {"decimal": "."}, [1234]),
        ("x\n$5\n£5\n", "mixes units.*in categorical", {"categorical": "x"}, ["$5", "£5"]),
        ("x;y\n1.5;2,5\n", "both.*set decimal", {"categorical": "y"}, [1.5]),
        ("x,y\né,a\n".encode("cp1252"), "set encoding", {"encoding": "cp1252"}, ["é"]),
        ("x\ty\né\ta\n".encode("utf-16"), "set encoding", {"encoding": "utf-16"}, ["é"]),
        ("x,y\nb,a\n".encode("utf-16-le"), "set encoding", {"encoding": "utf-16-le"}, ["b"]),
        ("1,a\n2,b\n", "line 1 looks like data.*header", {"header": None}, [1, 2]),
        ("u,a\nu,b\nv,a\n", "line 1 looks like data", {"header": "none"}, ["u", "u", "v"]),
        ("Sales\n2019,2020\n5,6\n", "line 2 looks like data.*else to 1", {"header": 1}, [5]),
        ("x\ty\n1\ta\n2\t\tb\n", "line 3 has 3 cells.*set sep", {"sep": "space"}, [1, 2]),
        (MANY + "lost,a\n", "line 14 has 'lost'.*na_values", {"na_values": "lost"}, range(12)),
        (MANY + "<0.5,a\n" * 12, "line 14 has '<0.5'", {"na_values": "<0.5"}, range(12)),
        ("x,y\nmm,\n1,a\n0,b\n", "line 2 has 'mm'.*in skip", {"skip": 2}, [1, 0]),
        ("x,y\n1,a\n0,b\n2024 survey,\n", "line 4 has '2024 survey'", {"skip": "4"}, [1, 0]),
        ("x,y\n1,a\n0,b\nSource: us\n", "line 4 has 1 cells.*in skip", {"skip": [4]}, [1, 0]),
        (",,y\n1,2,a\n3,4,b\n", "0 if the names are on the line above", {"header": 0}, [1, 3]),
        ("x\n01\n1\n001\n", "both '01' and '1'", {"categorical": "x"}, ["01", "1", "001"]),
        ("x\n250.1\n250.10\n", "both.*in numerical", {"numerical": "x"}, [250.1, 250.1]),
        (f"x\n{BIG[0]}\n{BIG[1]}\n", "both.*in categorical", {"categorical": "x"}, BIG),
    ],
)
def test_an_ambiguity_names_the_option_that_settles_it(
    read, content, message, options, first_column
):
    with pytest.raises(ValueError, match=message):
        read(content)
    assert read(content, **options).iloc[:, 0].dropna().tolist() == list(first_column)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "t.csv: it is empty"),
        ("\n,,\n", {}, "it is empty"),
        ("x,y\n", {}, "no rows below its header"),
        ("x,x\n1,2\n", {}, "two columns are named 'x'"),
        ('x,y\n1,"a\n2,b\n', {}, "line 2 is not valid CSV"),
        ('x,y\n1,"a\nb"\n2,b\n3\n', {}, "line 5 has 1 cells"),
        (CLEAN, {"name": "t.xlsx"}, "not a readable xlsx"),
        (CLEAN, {"decimal": ","}, "line 2 has '1.5'.*check decimal"),
        (CLEAN, {"decimal": "x"}, "decimal must be"),
        ("@relation r\n", {"name": "t.arff"}, "the ARFF format is not read"),
        (b"\xd0\xcf\x11\xe0 cut", {"name": "t.xls"}, "not a readable xls workbook"),
        (CLEAN, {"skip": 9}, "no row starts on line 9"),
        (CLEAN, {"sep": "ab"}, "sep must be"),
        (CLEAN, {"header": -1}, "header must be"),
        (CLEAN, {"encoding": "klingon"}, "unknown encoding"),
    ],
)
def test_what_cannot_be_read_is_refused(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_levels_stay_levels(read):
    table = read("doors,pain,zip\n2,None,01\n3,NA,1\n5more,None,\n", categorical=["ZIP"])
    assert table.fillna("gap").to_dict("list") == {
        "doors": ["2", "3", "5more"],
        "pain": ["None", "NA", "None"],
        "zip": ["01", "1", "gap"],
    }


def test_na_values_apply_to_text_and_to_numbers(read):
    table = read("x,y\n-999.0,?\n1,a\n", na_values=[-999, "?"])
    assert table.isna().to_numpy().tolist() == [[True, True], [False, False]]


@settings(max_examples=40)
@given(
    st.lists(st.floats(allow_nan=False), min_size=1, max_size=5),
    st.text("ab,;\t|\"'\n=<é ", max_size=8),
    st.sampled_from([(",", "."), (";", ","), ("\t", ".")]),
)
def test_numbers_and_text_come_back_exactly(tmp_path_factory, numbers, text, marks):
    table = pd.DataFrame({"x": [0.5, *numbers], "text": f"[{text}]"})
    path = tmp_path_factory.getbasetemp() / "exact.csv"
    table.to_csv(path, sep=marks[0], decimal=marks[1], index=False, quoting=csv.QUOTE_MINIMAL)
    assert_frame_equal(read_table(path), table, check_exact=True)


def test_names_match_in_any_case_and_near_ones_are_suggested():
    columns = ["Diagnosis", "ab", "AB", "blood  type"]
    assert find_columns([" DIAGNOSIS", "AB", "Blood Type"], columns) == [
        columns[i] for i in (0, 2, 3)
    ]
    with pytest.raises(ValueError, match="did you mean 'Diagnosis'"):
        find_columns("diagnoses", columns)
    with pytest.raises(ValueError, match="did you mean 'ab', 'AB'"):
        find_columns("Ab", columns)


def test_a_small_new_file_is_read_as_the_first_was(read):
    first = read(
        "doors;code;dose;class\n2;1;1,5;a\n5more;1;1,5;b\n2;2;1,5;c\n2;1;2000,5;d\n2;1;;e\n",
        categorical="code",
    )
    tree = RSETreeClassifier().fit(first.drop(columns="class"), first["class"])
    options = first.attrs["options"] | {"like": tree}
    for row, label in {"1,234;1;2": "a", "1,5;2,0;2": "c", "2.000;1;2": "d", "?;1;2": "e"}.items():
        assert tree.predict(read(f"dose;code;doors;new\n{row};x\n", **options)).tolist() == [label]
    with pytest.raises(ValueError, match="lacks columns that the model needs: 'doors'"):
        read("dose;code\n1;1\n", **options)
    with pytest.raises(ValueError, match="line 2 has 'high' in the numerical column 'dose'"):
        read("dose;code;doors\nhigh;1;2\n", **options)


def test_like_takes_a_model_whose_levels_are_not_text(read):
    X = pd.DataFrame({"code": pd.Categorical([1, 2, 1]), "flag": [True, True, False]})
    tree = RSETreeClassifier().fit(X, list("abc"))
    rows = read("code,flag\n1.0,TRUE\n2,True\n1,false\n", like=tree)
    assert tree.predict(rows).tolist() == list("abc")


def test_without_a_header_a_missing_column_cannot_shift_the_others(read):
    first = read("a,1,7\nb,2,7\n", header=None)
    tree = RSETreeClassifier().fit(first[["column_2"]], first.column_1)
    options = first.attrs["options"] | {"like": tree}
    assert tree.predict(read("?,1,7\n", **options)).tolist() == ["a"]
    with pytest.raises(ValueError, match="2 columns, not 3"):
        read("1,7\n", **options)


@pytest.mark.parametrize(
    ("content", "options", "note", "last_column"),
    [
        ("Trial\nx,y\n1,2\n", {}, "The header is line 2", [2]),
        ("x,y\n1,2\n,\n3,4\n", {}, r"Empty rows left out: 1 \(line 3", [2, 4]),
        ("a,b\na,b\nb,a\n", {"header": 0}, r"repeats of the header: 1 \(line 2", ["a"]),
        ('"x" "y"\n"1" 5 "a"\n"2" 6 "b"\n', {}, "taken for row names", ["a", "b"]),
        ('"x","y"\n"u",5,7\n"v",6,8\n', {}, "taken for row names", [7, 8]),
        ("x,y\nNA,NA\n1,?\n2,None\n", {}, "'NA' is a missing value", ["gap", "gap", "None"]),
        ("y\nYes\nyes\nyes\n", {}, "'Yes' and 'yes' are merged", ["yes"] * 3),
    ],
)
def test_what_is_left_out_or_decided_is_said(read, content, options, note, last_column):
    with pytest.warns(UserWarning, match=note):
        table = read(content, **options)
    assert table.iloc[:, -1].fillna("gap").tolist() == last_column
    assert table.columns[-1] in ("y", "b")


def column_of(cells):
    return "x;y\n" + "".join(f"{cell};a\n" for cell in cells)


@pytest.mark.parametrize(
    "form",
    [
        "{} kg",
        "{}.00 CHF",
        "₹{}",
        "{},0kg",
        "R$ {}",
        "EUR {}",
        "{} mg/dL",
        "{}°C",
        "{} m²",
        "{} bu",
    ],
)
def test_numbers_with_one_unit_are_numbers(read, form):
    numbers = [300 + i % 39 for i in range(200)]
    table = read(column_of(map(form.format, numbers)))
    assert table.x.tolist() == numbers
    assert table.attrs["notes"] == []


@pytest.mark.parametrize(
    ("forms", "expected"),
    [(["{} day", "{} days"], 1), (["${}", "{}"], 1), (["-${}", "$-{}"], -1), (["{}%"], 0.01)],
)
def test_one_unit_may_be_written_in_several_ways(read, forms, expected):
    cells = [forms[i % len(forms)].format(i) for i in range(1, 30)]
    assert read(column_of(["0", *cells])).x.tolist() == pytest.approx(expected * np.arange(30))


@pytest.mark.parametrize("n_rows", [2, 200])
@pytest.mark.parametrize(
    "forms",
    [
        ("${}", "£{}"),
        ("{}%", "{}"),
        ("{} kg", "{} lb"),
        ("{} CHF", "{} EUR"),
        ("{}k", "{}"),
        ("€{}.2M", "€{}K"),
    ],
)
def test_two_units_are_refused(read, forms, n_rows):
    with pytest.raises(ValueError, match="column 'x' mixes units, as in"):
        read(column_of(forms[i % 2].format(5 + i) for i in range(n_rows)))


@pytest.mark.parametrize(
    "levels",
    [
        [f"{row}{seat}" for row in range(1, 9) for seat in "ABCDEF"],
        [f"district {i}" for i in range(26)],
        [f"P{i:03}" for i in range(26)],
        ["1st", "2nd", "3rd", "4th"],
        ["6 months", "1 year", "2 years"],
        ["placebo", "10 mg", "20 mg"],
        ["< 1 year", "1 year", *(f"{i} years" for i in range(2, 10)), "10+ years"],
        ["2", "3+"],
        ["infant", "info"],
    ],
)
def test_levels_with_digits_stay_levels(read, levels):
    assert read(column_of(levels * 5)).x.tolist() == levels * 5


@pytest.mark.parametrize("form", ["<{}", "≥ {}", "({})"])
def test_bounds_among_measurements_are_refused_however_many(read, form):
    with pytest.raises(ValueError, match="line 52 has .* in the numerical column"):
        read(column_of([*range(50), *map(form.format, range(60))]))


def test_a_few_doses_and_indian_thousands_are_numbers(read):
    assert read(column_of(["10 mg", "20 mg"] * 9)).x.tolist() == [10, 20] * 9
    assert read(column_of(["₹12,34,567", "₹4,500"])).x.tolist() == [1234567, 4500]


@pytest.mark.parametrize(
    ("trained", "new", "expected"),
    [
        ("{}%", "5%", 0.05),
        ("{}%", "0", 0),
        ("{}%", "5", None),
        ("{}", "5%", None),
        ("{} kg", "5", None),
        ("{} kg", "5kg", 5),
        ("{} kg", "5 lb", None),
        ("${}", "5", 5),
        ("${}", "£5", None),
        ("{}", "$5", 5),
        ("{}k", "5000", None),
        ("${}K", "50000", None),
        ("${}K", "$50000", None),
        ("${}K", "$5k", 5),
        ("{} million", "5000000", None),
    ],
)
def test_new_rows_must_be_in_the_unit_of_training(read, trained, new, expected):
    first = read(column_of(map(trained.format, range(1, 30))))
    tree = RSETreeClassifier().fit(first[["x"]], first.index > 9)
    options = first.attrs["options"] | {"like": tree}
    if expected is None:
        with pytest.raises(ValueError, match="has '.?5.*', but in training its numbers"):
            read(column_of([new]), **options)
    else:
        assert read(column_of([new]), **options).x.tolist() == [expected]


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["Yes", "yes", "yes", "YES", "No", "no", "no"], {"yes", "no"}),
        (["TRUE", "True", "True", "false"], {"True", "false"}),
        (["New  York", "New York", "New\u00a0York", "New York", "NEW YORK"], {"New York"}),
        (["M", "M", "m", "F", "F", "f"], {"M", "F"}),
        (["École", "École", "ÉCOLE"], {"École"}),
        (["A 1", "A 1", "A  1", "a 1"], {"A 1", "a 1"}),
        (["AA", "Aa", "aa", "Unknown", "Unknown", "unknown"], {"AA", "Aa", "aa", "Unknown"}),
        (["AABB", "AaBb", "aabb"], {"AABB", "AaBb", "aabb"}),
        (list("AaMmNn"), set("AaMmNn")),
    ],
)
def test_spellings_of_one_level_are_merged_but_codes_are_not(read, cells, levels):
    assert set(read(column_of(cells), header=0).x) == levels
    assert read(column_of(cells), header=0, categorical="x").x.tolist() == cells


def test_new_rows_match_names_and_levels_but_for_case_and_white_space(read):
    X = pd.DataFrame({"is smoker": ["no", "yes"], "a": 1, "A": 2})
    tree = RSETreeClassifier().fit(X, [0, 1])
    rows = read("Title\nA,Is  Smoker,a\n2,No,1\n2,no ,1\n2,YES,1\n", like=tree)
    assert rows.to_dict("list") == {"is smoker": ["no", "no", "yes"], "a": [1] * 3, "A": [2] * 3}
    with pytest.raises(ValueError, match="two columns are named 'is smoker'"):
        read("IS SMOKER,Is Smoker,a,A\nno,yes,1,2\n", like=tree)


def test_na_among_codes_is_a_level_even_if_the_numbers_have_it_as_a_gap(read):
    assert read("x,y\nEU,1\nNA,NA\nAS,2\n").x.tolist() == ["EU", "NA", "AS"]


def test_a_hash_can_be_part_of_a_name(read):
    assert list(read("#,name\n1,a\n2,b\n3,c\n")) == ["#", "name"]
    assert list(read("# of rooms,y\n1,a\n2,b\n3,c\n")) == ["# of rooms", "y"]


def test_new_rows_of_gaps_keep_their_places(read):
    X = pd.DataFrame({"x": [1, np.nan, 9], "z": [1, 1, 2]})
    tree, narrow = (RSETreeClassifier().fit(X[names], list("abc")) for names in (["x", "z"], ["x"]))
    assert read("x,z\n1,1\n,\n\n9,2\n,\n", like=tree).x.fillna(0).tolist() == [1, 0, 9, 0]
    assert narrow.predict(read("x\n1\n\n9\n\n", like=narrow)).tolist() == list("abc")


def test_a_decimal_mark_is_remembered_only_if_it_was_seen(read):
    options = read("x;y\n1;a\n").attrs["options"]
    with pytest.raises(ValueError, match="'2,125'.*set decimal"):
        read("x;y\n2,125;a\n", **options)
    assert read("x;y\n2,125;a\n", **read("x;y\n1,5;a\n").attrs["options"]).x[0] == 2.125


def test_a_models_levels_come_before_gaps_and_are_never_merged(read):
    tree = RSETreeClassifier().fit(pd.DataFrame({"x": ["?", "01", "1", "2.1"]}), list("abcd"))
    rows = read("x\n?\nNA\n01\n001\n2.10\n", like=tree)
    assert rows.x.tolist() == ["?", None, "01", "001", "2.10"]


def test_a_workbook_as_its_owner_sees_it(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in [["site", "x"], ["north", 1], [None, 2.5], ["south", 3]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    hidden = book.create_sheet("lists")
    hidden.sheet_state, hidden["A1"] = "hidden", "=1+1"
    book.save(path)
    table = read_table(path)
    assert table.to_dict("list") == {"site": ["north", "north", "south"], "x": [1, 2.5, 3]}
    assert table.attrs["options"] == {"units": {"x": ""}}
    book.active["B4"] = "=B2+B3"
    book.save(path)
    with pytest.raises(ValueError, match="formulas that were never calculated, as in cell B4"):
        read_table(path)


def test_options_become_flags_outside_quotes():
    message = "the tree's 'in drop' or \"it's in keep\"; list it in na_values, or set sep or header"
    assert as_flags(message).endswith(
        "'in drop' or \"it's in keep\"; list it in --na-values, or set --sep or --header"
    )
