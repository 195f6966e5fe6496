"""Notebook 11 treats a user's method as it treats the paper's."""

import pandas as pd
import pytest
import users_methods

from rse.cli import main


def tables_of(changes, folder):
    added = ",".join(f"{users_methods.__file__}:{name}" for name in ("split", "entropy", "tuned"))
    words = [word for pair in changes.split() for word in ("-p", *pair.split("="))]
    words += ["-p", "more_methods", f"{added},CART", "--out", str(folder / "out")]
    assert main(["reproduce", "11", *words]) == 0
    return {file.stem: pd.read_csv(file, index_col=0) for file in folder.glob("out/*/tables/*.csv")}


def assert_equal_twins(table):
    pd.testing.assert_series_equal(table["split"], table["SE"], check_names=False)
    pd.testing.assert_series_equal(table["entropy"], table["GN"], check_names=False)


@pytest.mark.beyond
def test_shannon_and_gini_as_users_write_them_equal_ours_in_every_table(tmp_path):
    changes = "datasets=glass,hepatitis study_seeds=1 side_datasets=wine,iris budget=60"
    tables = tables_of(f"{changes} evaluations=20", tmp_path)
    assert_equal_twins(tables["nested_accuracy"])
    assert_equal_twins(tables["nested_summary"].T)
    assert_equal_twins(tables["blood_repeats"])
    for name in ("planned_comparisons", "balanced_comparisons"):
        leads = tables[name].loc[["split − SE", "entropy − GN"], ["lead", "low", "high"]]
        assert (leads == 0).all(axis=None)
    assert "short tuned − GN" in tables["short_searches"].index
    assert "tuned − GN" in tables["pruning_on_shuffled_labels"].index
    saved = tables["scores_nested"]
    assert saved[saved.method == "tuned"].groupby("dataset").size().tolist() == [5, 5]
    (index,) = tmp_path.glob("out/*/index.html")
    assert "needs at least 8 datasets, so 2 is too few" in index.read_text("utf-8")
