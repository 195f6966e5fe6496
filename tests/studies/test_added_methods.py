"""A criterion from a file goes through the paper's notebooks as the paper's own methods do."""

import pandas as pd
import pytest

from rse.cli import main

TWINS = """
import numpy as np
import rse

def entropy(counts):
    p = counts[counts > 0] / counts.sum()
    return -np.sum(p * np.log(p))

def information(left, right):
    return (left.sum() * entropy(left) + right.sum() * entropy(right)) / (left + right).sum()

def impurity(counts):
    return 1 - np.sum((counts / counts.sum()) ** 2)

shannon = rse.Method("my SE", criterion=information)
gini = rse.Method("my GN", criterion=impurity)
"""
#: Each table with a column for each method, and what stands before the method's name in it.
TABLES = {
    "table_5_accuracy": [""],
    "accuracy_spreads": ["over folds ", "over held-out splits "],
    "correct_predictions": ["ours "],
    "nemenyi_ranks": [""],
    "sufficient_depth": [""],
    "tree_sizes": ["leaves ", "depth reached "],
}

pytestmark = pytest.mark.beyond


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("twins")
    (folder / "twins.py").write_text(TWINS)
    methods = f"{folder}/twins.py:shannon,{folder}/twins.py:gini"
    changes = [
        "-p",
        "more_methods",
        methods,
        "-p",
        "datasets",
        "survival,iris",
        "-p",
        "repeats",
        "3",
    ]
    notebooks = ["04", "05", "06", "07", "08", "09"]
    assert main(["reproduce", *notebooks, *changes, "--out", str(folder / "out")]) == 0
    (run,) = (folder / "out").iterdir()
    return run


@pytest.mark.parametrize(("twin", "ours"), [("my SE", "SE"), ("my GN", "GN")])
def test_shannon_and_gini_as_users_write_them_equal_ours_in_every_table(results, twin, ours):
    def read(name):
        return pd.read_csv(results / f"tables/{name}.csv")

    for name, prefixes in TABLES.items():
        table = read(name)
        if "protocol" in table:
            table = table.query("protocol != 'paper'")
        for prefix in prefixes:
            assert table[prefix + twin].notna().all(), name
            assert table[prefix + twin].tolist() == pytest.approx(table[prefix + ours].tolist()), (
                name
            )
    points = read("heatmap_points").set_index(["point", "dataset"]).ours
    assert points[twin].to_dict() == points[ours].to_dict()
    settings = read("paper_settings")
    assert settings[f"{twin}'s tuning score"].tolist() == settings[ours].tolist()


def test_the_index_opens_with_the_added_methods(results):
    index = (results / "index.html").read_text("utf-8")
    assert index.index("my SE") < index.index("39 datasets")
    assert "my GN&#x27;s lead over GN is +0.0 points" in index
    assert results.parent.parent.name not in index


def test_a_figure_that_does_not_apply_says_why(results):
    for page, figure in {
        "04_rs_heatmaps": "map in Fig. 3",
        "05_genetic_search": "in Fig. 4",
    }.items():
        assert (results / f"notebooks/{page}.html").read_text("utf-8").count(f"{figure}.</p>") == 2
