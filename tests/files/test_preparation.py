import numpy as np
import pandas as pd
import pytest

from rse.files import preparation, workbooks

N = 40
ROWS = np.arange(N)
TICKETS = [f"{'' if i % 4 else 'PC '}{17609 + 13 * i}" for i in ROWS % 29]

IDENTIFIERS = ["PatientID", "order_id", "Patient No", "PATIENTID", "MRN", "Case #", "subject"]
NOT_IDENTIFIERS = [
    "paid",
    "PAID",
    "uric acid",
    "No of visits",
    "Reynolds number",
    "NO",
    "patients",
    "FeNO",
    "PAT",
    "emp",
    "household",
]
DATES = "left out: dates or times"
DATE_FORMS = ["2015-0{}", "2015031{}", "20150{}", "0{}/2015", "Mar-1{}", "201{}Q2", "1{}0:30:00"]


@pytest.fixture
def prepare(tmp_path):
    def prepare(columns, target="class", **options):
        table = pd.DataFrame({"x": ROWS % 7, "class": np.where(ROWS % 2, "a", "b")} | columns)
        table.to_csv(tmp_path / "t.csv", index=False)
        return preparation.prepare(tmp_path / "t.csv", target, **options)

    return prepare


@pytest.mark.parametrize(
    ("name", "values", "use"),
    [
        ("name", [f"person {i}" for i in ROWS], "left out: an identifier"),
        ("name", [f"person {max(i, 2)}" for i in ROWS], "left out: an identifier"),
        ("row", ROWS[::-1] + 1000, "left out: numbers the rows, like an identifier"),
        ("ref", ROWS * 7 % 40 * 2, "left out: numbers the rows, like an identifier"),
        *((name, ROWS**3, "left out: an identifier") for name in IDENTIFIERS),
        *((name, ROWS**3, "used") for name in NOT_IDENTIFIERS),
        *(("at", [form.format(i % 9 + 1) for i in ROWS], DATES) for form in DATE_FORMS),
        ("year", 1980 + ROWS, DATES),
        ("year", 2000 + ROWS % 15, "used"),
        ("band", [f"19{i % 4 + 5}0-{i % 4 + 5}9" for i in ROWS], "used"),
        ("price", 200_000 + ROWS % 15 * 500, "used"),
        ("seen", [f"2024-01-{i % 5 + 1:02} 10:00" for i in ROWS], "left out: dates or times"),
        ("seen", [f"{i % 5 + 1}.2.2024" for i in ROWS], "left out: dates or times"),
        ("seen", [f"{i % 5 + 1} Mar 2024" for i in ROWS], "left out: dates or times"),
        ("stay", [f"{5 * i}:30:00" for i in ROWS], "left out: dates or times"),
        ("ticket", TICKETS, "left out: an identifier"),
        ("Unnamed: 0", ROWS * 3, "left out: row names"),
        ("site", "north", "left out: one value"),
        ("notes", "", "left out: empty"),
        ("mix", [f"{10 * i}:{100 - 10 * i}" for i in ROWS % 9 + 1], "used"),
        ("weight", ROWS + 0.5, "used"),
        ("shop_id", ROWS % 4, "used"),
        ("town", [f"town {i // 2}" for i in ROWS], "used"),
        ("ticked", np.where(ROWS % 3, "yes", ""), "used"),
    ],
)
def test_each_column_is_used_or_left_out_with_a_reason(prepare, name, values, use):
    data = prepare({name: values})
    assert data.columns.use[name] == use
    assert (name in data.X) == (use == "used")


def test_a_target_may_be_called_self(prepare):
    assert prepare({"self": ROWS % 3}, target="self").y.nunique() == 3


def test_the_user_overrules_each_choice(prepare):
    columns = {"row": ROWS, "code": ROWS % 3, "messy": [*ROWS[1:], "lost"]}
    data = prepare(columns, keep=["ROW"], categorical=["Code"], drop=["messy"])
    assert data.X.iloc[1].to_dict() == {"x": 1, "row": 1, "code": "1"}
    assert data.columns.use["messy"] == "left out: as asked"


def test_kinds_and_gaps_are_reported(prepare):
    data = prepare({"pain": ["None", "NA"] * 20, "dose": ["?", "-", 1.5, 2] * 10})
    assert data.columns.loc[["pain", "dose"], ["kind", "distinct", "missing"]].values.tolist() == [
        ["categorical", 2, 0],
        ["numerical", 2, 20],
    ]


@pytest.mark.parametrize(("cells", "classes"), [(["None", "NA"], {"None", "NA"}), ([1, 5], {1, 5})])
def test_rows_without_a_class_are_left_out_and_counted(prepare, cells, classes):
    data = prepare({"class": ["", *cells * 19, " "]}, target="CLASS")
    assert data.other_lines == [2, N + 1]
    assert data.X.x.tolist() == (ROWS % 7)[1:-1].tolist()
    assert set(map(repr, data.y.tolist())) == set(map(repr, classes))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"target": "clas"}, "did you mean 'class'"),
        ({}, {"drop": ["z"]}, "no column 'z'; the columns are 'x', 'class'"),
        ({}, {"drop": ["class"]}, "cannot also be dropped"),
        ({}, {"group": "class"}, "or name the groups"),
        ({"site": ROWS % 4}, {"group": "site"}, "'site' has too few values"),
        ({}, {"drop": ["x"]}, "no column is left"),
        ({"class": "a"}, {}, "only the class 'a'"),
        ({"class": "", "z": ROWS}, {}, "has no values"),
        ({"class": ROWS / 3}, {}, "looks continuous"),
        ({"class": [f"${i}" for i in ROWS]}, {}, "looks continuous"),
        ({"class": ROWS * 1000}, {}, "looks continuous"),
        ({"class": [f"c{i}" for i in ROWS]}, {}, "40 classes in 40 rows"),
        ({"class": ["a", "b", "", "", ""] * 8}, {}, "only 16 rows"),
        ({"z": [*ROWS[1:], "lost"]}, {}, "list the column in categorical or in drop"),
        ({"x": [np.inf, 1] * 20}, {}, "'x' holds infinity"),
    ],
)
def test_a_table_that_cannot_be_analysed_is_refused(prepare, columns, options, message):
    with pytest.raises(ValueError, match=message):
        prepare(columns, **options)


def test_the_remedies_in_the_refusals_work(prepare):
    assert set(prepare({"class": ROWS % 2 / 2}, categorical=["class"]).y) == {"0.0", "0.5"}
    assert prepare({"x": [np.inf, 1, 1, 1, 1] * 8}, na_values=["inf"]).X.x.isna().sum() == 8


@pytest.mark.parametrize("limit", ["MAX_MEGABYTES", "MAX_CELLS"])
def test_a_table_over_a_limit_is_refused(prepare, monkeypatch, limit):
    monkeypatch.setattr(preparation, limit, 0)
    with pytest.raises(ValueError, match="over the limit of 0"):
        prepare({})


def test_a_workbook_over_the_limit_is_refused_before_its_cells_are_read(tmp_path, monkeypatch):
    pd.DataFrame({"x": ROWS, "class": ROWS % 2}).to_excel(tmp_path / "t.xlsx")
    monkeypatch.setattr(preparation, "MAX_CELLS", 100)
    monkeypatch.setattr(workbooks, "tidy", None)
    with pytest.raises(ValueError, match="over the limit of 100 cells"):
        preparation.prepare(tmp_path / "t.xlsx", "class")


@pytest.mark.parametrize("index", [ROWS * 3, ROWS % 20])
def test_a_saved_index_is_left_out(tmp_path, index):
    pd.DataFrame({"x": ROWS % 7, "class": ROWS // 20}, index).to_csv(tmp_path / "t.csv")
    data = preparation.prepare(tmp_path / "t.csv", "class")
    assert list(data.X) == ["x"] and data.columns.use.iloc[0] == "left out: row names"


def test_classes_keep_their_spelling_or_the_notes_say_what_went(prepare):
    assert set(prepare({"class": ["01", "02"] * 20}).y) == {"01", "02"}
    columns = {"class": ["None", 1, 2, 3] * 10}
    assert prepare(columns).notes[0].text == "Rows left out because their class is 'None': 10."
    assert prepare(columns, categorical=["class"]).y.nunique() == 4


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["0%", "50%", "100%", ""], ["0%", "50%", "100%"]),
        (["+1", "-1", "1", "?"], ["+1", "-1"]),
        (["$5", "$10"], ["$5", "$10"]),
        (["1.0", "-1.0", "0"], [1, -1, 0]),
    ],
)
def test_only_plain_numbers_become_numerical_classes(prepare, cells, classes):
    assert prepare({"class": (cells * N)[:N]}).y.unique().tolist() == classes


@pytest.mark.parametrize(
    ("above", "below", "stray"),
    [
        (["d,d,d", ",,class"], [], [2]),
        (["mm,,"], [], [2]),
        ([], ["780,,Total"], []),
        ([], ["Total,,20", "Average,,0.5"], [42, 43]),
        ([], ["Sum,,"], [42]),
    ],
)
@pytest.mark.parametrize("classes", ["ab", "01"])
def test_rows_of_types_or_totals_change_nothing(tmp_path, above, below, stray, classes):
    def read(*lines):
        (tmp_path / "t.csv").write_text("\n".join(["x,z,y", *lines]))
        return preparation.prepare(tmp_path / "t.csv", "y")

    rows = [f"{i % 7},{'pq'[i % 2]},{classes[i // 20]}" for i in ROWS]
    data, clean = read(*above, *rows, *below), read(*rows)
    pd.testing.assert_frame_equal(data.X, clean.X)
    pd.testing.assert_series_equal(data.y, clean.y)
    assert data.stray_lines == stray
    assert "Rows left out" in data.notes[0].text and not clean.notes


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        *((["sick", "well", gap], 2) for gap in ["NA", "N/A", "#N/A", "nan", "NULL", "-"]),
        (["YES", "NO", "NA"], 2),
        (["M", "F", "NA"], 2),
        (["yes", "no", "Yes", "YES"], 2),
        (["EU", "AS", "NA"], 3),
        (["Na", "K", "Cl"], 3),
        (["AA", "Aa", "aa"], 3),
        (["mild", "severe", "None"], 3),
        (["+", "++", "-"], 3),
    ],
)
def test_which_cells_are_classes(prepare, cells, classes):
    column = {"class": (cells * N)[:N]}
    assert set(prepare(column).y) == set(cells[:classes])
    if "#N/A" not in cells:
        assert set(prepare(column, categorical="class").y) == set(cells)


def test_na_that_could_be_a_class_or_a_gap_is_refused(prepare):
    column = {"class": ["EMEA", "APAC", "NA", "LATAM"] * 10}
    with pytest.raises(ValueError, match="'NA' could be a class or a missing value"):
        prepare(column)
    assert prepare(column, na_values="NA").y.nunique() == 3
    assert prepare(column, categorical="class").y.nunique() == 4


def test_two_columns_of_one_name_can_be_dropped(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("a,x,a,y\n" + "1,1,u,p\n2,2,v,q\n" * 10)
    with pytest.raises(ValueError, match="named 'a'; rename one, or list it in drop to leave both"):
        preparation.prepare(path, "y")
    assert list(preparation.prepare(path, "y", drop="a").X) == ["x"]


def test_nothing_of_a_column_that_is_left_out_is_shown(prepare):
    data = prepare({"name": [f"Person {i}" for i in ROWS], "town": "Ely"}, drop="town")
    assert list(map(str, data.notes)) == [
        "Column left out: 'name' (an identifier). To use it anyway, list it in keep.",
        "Columns left out: 'town' (as asked).",
    ]
    assert data.columns.example[["name", "town"]].tolist() == ["", ""]


@pytest.mark.parametrize("option", ["drop", "categorical", "numerical", "keep"])
def test_one_name_needs_no_list(prepare, option):
    bare, listed = (prepare({"size": ROWS % 5}, **{option: name}) for name in ("size", ["size"]))
    pd.testing.assert_frame_equal(bare.columns, listed.columns)
