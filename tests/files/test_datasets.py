import pytest

import rse
from rse.experiments.description import describe_datasets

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


def test_names():
    assert rse.dataset_names("wine, ilpd,WINE") == ["Wine", "ILPD"]
    for name, cause in (("vine", "choose from scale"), ("paper", "a group")):
        with pytest.raises(ValueError, match=cause):
            rse.load_dataset(name)
