from dataclasses import replace

import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import rse
from rse.studies.attribute_selection import selection


@pytest.mark.slow
def test_comparison_scores_every_method_on_the_same_folds():
    results = selection.compare(
        ["iris"], folds=2, inner_folds=2, n_evaluations=4, max_depth=2, n_jobs=1
    )
    kinds = results.query("fold == 0").kind.value_counts().to_dict()
    assert kinds == {"filter": 9, "chosen": 1, "vote": 10, "exhaustive": 2}
    cart = rse.RSETreeClassifier(max_depth=2, min_samples_leaf=3)
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    expected = cross_val_score(cart, *rse.load_dataset("Iris"), cv=folds)
    assert results.query("method == 'GN'").accuracy.tolist() == pytest.approx(expected)
    assert results.query("method == 'Fisher score'").accuracy.min() > 0.9


@pytest.mark.slow
def test_test_labels_change_no_tree(table):
    X, y = table(1, n_rows=60, n_classes=2)
    X = X[["real", "whole", "noise"]]
    train, test = rse.Sample.of(X[:40], y[:40]), rse.Sample.of(X[40:], y[40:])
    true, flipped = (
        selection.score_fold(train, rows, 2, 4, {"max_depth": 2}, 0)
        for rows in (test, replace(test, y=1 - test.y))
    )
    assert (true.accuracy + flipped.accuracy).tolist() == pytest.approx([1] * 22)


def test_a_categorical_dataset_is_refused():
    with pytest.raises(ValueError, match="numerical columns.*Gender"):
        selection.compare(["ILPD"])
