import pytest

import rse
from rse.studies import evidence
from rse.studies.fair_comparison import scores

MINE = rse.Method("mine", grid={"r": [3.0], "max_depth": [1, 2]}, bounds={"s": (1, 2)})
METHODS = ["GN", "TE", "CART", "majority", "scikit-learn", MINE]


@pytest.fixture(scope="module")
def saved():
    results = rse.compare(
        "iris", METHODS, repeats=2, seed=4, inner_folds=2, evaluations=60, n_jobs=1
    )
    return evidence.as_scores(results, 4)


def test_the_scores_have_the_columns_of_the_stored_study(saved):
    stored = scores.read().columns.drop("planned")
    assert list(saved.columns[: len(stored)]) == list(stored)
    gini = saved[saved.method == "GN"]
    assert gini[["seed", "fold", "r", "max_depth"]].to_numpy().tolist() == [
        [4, 0, 2, 15],
        [4, 1, 2, 15],
    ]


def test_each_method_is_described_by_all_that_it_tunes(saved):
    assert [evidence.search_of(method, saved) for method in METHODS] == [
        "GN was given no search.",
        "TE tuned r on a grid, over up to 60 settings.",
        "CART tuned max_depth, min_samples_leaf, r on a grid, over up to 60 settings.",
        "majority was given no search.",
        "scikit-learn tuned criterion, max_depth, min_samples_leaf on a grid, "
        "over up to 36 settings.",
        "mine tuned max_depth, s by a genetic search, over up to 60 settings.",
    ]


def test_the_paragraph_gives_the_version_the_data_and_the_limits(saved):
    limits = {"max_depth": 7, "min_samples_leaf": 2}
    paragraph = evidence.methods_paragraph(saved, ["TE"], "The splits.", limits, "The test.")
    assert f"rse {rse.__version__}, on Iris. The splits." in paragraph
    assert paragraph.endswith("at most 7, and at least 2 rows in a leaf. The test.")
