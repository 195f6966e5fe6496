"""A method from a file goes through the paper's notebooks as the paper's own methods do."""

import pandas as pd
import pytest
import users_methods

from rse.cli import main

#: Each added method, and the one of ours that it is a twin of.
TWINS = {"my rule": "GN", "my GN": "GN", "my SE": "SE"}
#: These must be among the tables that are compared: one or more from each of notebooks 04 to 11.
TABLES = {
    "heatmap_points",
    "paper_settings",
    "table_5_accuracy",
    "accuracy_spreads",
    "correct_predictions",
    "nemenyi_ranks",
    "sufficient_depth",
    "tree_sizes",
    "table_7_importance",
    "nested_accuracy",
}
SMALL = "datasets=survival repeats=3 samples=10 study_seeds=1 side_datasets=survival budget=20"

pytestmark = pytest.mark.beyond


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    methods = ",".join(f"{users_methods.__file__}:{name}" for name in ("rule", "my_gn", "my_se"))
    changes = [word for pair in SMALL.split() for word in ("-p", *pair.split("="))]
    changes += ["-p", "evaluations", "10", "-p", "more_methods", methods]
    notebooks = [f"{number:02}" for number in range(4, 12)]
    assert main(["reproduce", *notebooks, *changes, "--out", str(folder / "out")]) == 0
    (run,) = (folder / "out").iterdir()
    return run


def numbers_in(file):
    """Each number of a table, under the words of its row and of its column."""
    table = pd.read_csv(file)
    numbers = table.select_dtypes("number")
    words = table.drop(columns=numbers.columns).fillna("")
    rows = [" | ".join(map(str, row)) for row in words.to_numpy()]
    found = {}
    for column, values in numbers.items():
        for row, value in zip(rows, values, strict=True):
            if not pd.isna(value):
                label = f"{row} | {column}".replace("'s tuning score", "")
                found.setdefault(label, []).append(value)
    return found


@pytest.mark.parametrize(("twin", "ours"), TWINS.items())
def test_a_twin_equals_our_method_in_every_table(results, twin, ours):
    compared = set()
    for file in results.glob("tables/*.csv"):
        numbers = numbers_in(file)
        for label, values in numbers.items():
            of_ours = label.replace(twin, ours)
            if twin in label and of_ours in numbers:
                assert values == pytest.approx(numbers[of_ours]), (file.name, label)
                compared.add(file.stem)
    assert compared >= TABLES


def test_the_index_opens_with_the_added_methods(results):
    index = (results / "index.html").read_text("utf-8")
    assert index.index("my rule&#x27;s lead over GN is +0.0 points") < index.index("<figure")
    assert results.parent.parent.name not in index


def test_a_figure_that_does_not_apply_says_why(results):
    for page, figure in {
        "04_rs_heatmaps": "map in Fig. 3",
        "05_genetic_search": "in Fig. 4",
    }.items():
        text = (results / f"notebooks/{page}.html").read_text("utf-8")
        assert text.count(f"{figure}.</p>") == len(TWINS)
