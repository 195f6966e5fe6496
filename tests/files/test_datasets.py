import pandas as pd
import pytest

import rse
from rse.files.datasets import DATA, load_datasets
from rse.studies.description import describe_datasets

# As UCI documents them, less ILPD's four incomplete rows.
CLASS_COUNTS = {
    "Scale": [49, 288, 288],
    "Endgame": [332, 626],
    "Glass": [9, 13, 17, 29, 70, 76],
    "Car": [65, 69, 384, 1210],
    "Survival": [81, 225],
    "Blood": [178, 570],
    "Wine": [48, 59, 71],
    "ILPD": [165, 414],
}


def test_the_papers_datasets_match_its_table_3():
    printed, ours = rse.paper_values("table_3"), describe_datasets("paper")
    assert ours[printed.columns].to_dict() == printed.to_dict()
    assert ours["repeated rows"].tolist() == [0, 0, 1, 0, 17, 215, 0, 13]
    for name, counts in CLASS_COUNTS.items():
        assert sorted(rse.load_dataset(name.upper())[1].value_counts()) == counts


def test_every_column_is_numbers_or_categories_and_only_two_datasets_have_gaps():
    tables = {name: rse.load_dataset(name)[0] for name in rse.dataset_names()}
    assert len(tables) == 25
    assert all(X.select_dtypes(exclude=["number", "category"]).empty for X in tables.values())
    assert [n for n, X in tables.items() if X.isna().any(axis=None)] == ["Hepatitis", "Hypothyroid"]


def test_the_further_fourteen_load_by_name_and_are_not_among_all():
    further = load_datasets("further")
    assert len(further) == 14 and not further.keys() & rse.dataset_names("all")
    assert all(d.X.select_dtypes(exclude=["number", "category"]).empty for d in further.values())
    assert rse.load_dataset("pageblocks")[0].shape == (1500, 10)


def test_every_bundled_number_is_read_exactly():
    for name in rse.dataset_names():
        numbers = rse.load_dataset(name)[0].select_dtypes(float)
        text = pd.read_csv(DATA / f"{name.lower()}.csv", dtype=str)[numbers.columns]
        assert numbers.equals(text.map(float).astype(float)), name


def test_a_file_and_its_target(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = rse.load_dataset("ilpd")
    X.assign(**{"a:b": y, "site": "x"}).to_csv("my.csv", index=False)
    assert rse.dataset_names("wine, my.csv:a:b") == ["Wine", f"{tmp_path / 'my.csv'}:a:b"]
    with pytest.warns(UserWarning, match="Columns left out: 'site'"):
        found = load_datasets(f"wine,{tmp_path}/my.csv:a:b")
    assert {name: data.private for name, data in found.items()} == {
        "Wine": False,
        "my": True,
    }
    pd.testing.assert_frame_equal(found["my"].X, X)
    for name, cause in (("no.csv:y", "no file 'no.csv'"), ("my.csv:y", "no column 'y'")):
        with pytest.raises(ValueError, match=cause):
            rse.load_dataset(name)


def test_tables_given_directly():
    X, y = rse.load_dataset("iris")
    assert list(load_datasets(("a", X, y))) == ["a"]
    assert list(load_datasets(("wine", ("a", X.to_numpy(), list(y)), "car"))) == [
        "Wine",
        "a",
        "Car",
    ]
    with pytest.raises(ValueError, match="two datasets are named 'a'"):
        load_datasets([("a", X, y), ("a", X + 1, y)])
    with pytest.raises(ValueError, match="150 rows but 149 labels"):
        load_datasets([("a", X, y[1:])])
    with pytest.raises(TypeError, match=r"\(name, X, y\)"):
        load_datasets([(X, y)])


def test_names():
    assert rse.dataset_names("wine, ilpd,WINE") == ["Wine", "ILPD"]
    for name, cause in (("vine", r"mean wine\?$"), ("qqq", "FILE:TARGET$"), ("paper", "a group")):
        with pytest.raises(ValueError, match=cause):
            rse.load_dataset(name)


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("a/cohort.csv:y,a/cohort.csv:y", ["cohort"]),
        ("a/cohort.csv:y,a/cohort.csv:z", ["cohort (y)", "cohort (z)"]),
        ("a/cohort.csv:y,b/cohort.csv:y", ["a/cohort", "b/cohort"]),
        ("a/cohort.csv:y,a/cohort.txt:y", ["a/cohort.csv (y)", "a/cohort.txt (y)"]),
        ("a/Wine.csv:y", ["Wine (y)"]),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_files_dataset_has_the_shortest_name_that_is_its_own(tmp_path, monkeypatch, given, names):
    monkeypatch.chdir(tmp_path)
    X, y = rse.load_dataset("iris")
    for spelt in given.split(","):
        file = tmp_path / spelt.partition(":")[0]
        file.parent.mkdir(exist_ok=True)
        X.assign(y=y, z=X.index % 2).to_csv(file, index=False)
    assert list(load_datasets(given)) == names


@pytest.mark.parametrize("name", ["my.csv", r"C:\data\my.csv"])
def test_a_file_without_its_target(name):
    with pytest.raises(ValueError, match="needs its column of classes, as FILE:TARGET"):
        rse.dataset_names(name)
