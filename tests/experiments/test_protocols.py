import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, cross_val_predict, cross_val_score

import rse
from rse.experiments import protocols, significance
from rse.experiments.design import Study, split, study_rows

SETUP = {"seed": 2, "max_depth": 3, "min_samples_leaf": 3}


def lopsided(counts, a):
    """Unlike any entropy of ours, it cares which class is which."""
    return counts[0] ** a / counts.sum() ** a * (1 - counts[0] / counts.sum())


MINE = rse.Method("mine", criterion=lopsided, grid={"a": [0.5, 3.0]})


def test_a_warm_run_fits_nothing_and_gives_the_cold_results(tmp_path, monkeypatch):
    def run(setup=SETUP):
        return protocols.searches("iris", ["GN", "TE"], 1, **setup)[["accuracy", "std", "r"]]

    monkeypatch.setenv("RSE_CACHE_DIR", str(tmp_path))
    cold = run()
    monkeypatch.setattr(rse.RSESearchCV, "fit", lambda *_, **__: 1 / 0)
    pd.testing.assert_frame_equal(run(), cold, check_exact=True)
    for change in ({"seed": 3}, {"max_depth": 2}, {"min_samples_leaf": 4}):
        with pytest.raises(ZeroDivisionError):
            run(SETUP | change)


def test_the_tuning_score_and_its_confusion_matrix():
    X, y = rse.load_dataset("iris")
    search = protocols.searches("iris", ["TE"], 1, **SETUP).iloc[0]
    tree = rse.RSETreeClassifier(r=search.r, max_depth=3, min_samples_leaf=3)
    predicted = cross_val_predict(tree, X, y, cv=StratifiedKFold(10, shuffle=True, random_state=2))
    assert search.accuracy == pytest.approx(np.mean(predicted == y))
    assert search.trees.confusion().values.tolist() == pd.crosstab(y, predicted).values.tolist()
    given = protocols.cross_validate("iris", pd.DataFrame({"r": [search.r]}), **SETUP)
    assert given.mean() == pytest.approx(search.accuracy)


@pytest.mark.slow
def test_any_methods_confusion_matrix_is_that_of_the_trees_that_were_scored():
    methods = ["GN", "CART", "scikit-learn", "gain ratio", "majority", MINE]
    searches = protocols.searches("iris", methods, 1, seed=2, max_depth=1)
    correct = [np.trace(trees.confusion()) for trees in searches.trees]
    assert correct == pytest.approx(150 * searches.accuracy.to_numpy())
    assert len(set(correct)) >= 3


@pytest.mark.slow
def test_depth_curves_are_those_of_each_methods_own_tree():
    X, y = rse.load_dataset("wine")
    pruned = ("pruned", rse.RSETreeClassifier(max_leaf_nodes=3))
    methods = ["TE", "CART", MINE, pruned]
    results = rse.compare("wine", methods, repeats=1, seed=2, details=True, n_jobs=1)
    curves = protocols.by_method(protocols.by_depth(results, 5), "accuracy", "max_depth")
    train, test = split(y, 0, 2)
    assert len(test) == 54
    assert sorted([*train, *test]) == list(range(178))
    for row in results.itertuples():
        tree = clone(row.trees.classifier).fit(X.iloc[train], y[train])
        assert row.accuracy == tree.score(X.iloc[test], y[test])
        for depth, accuracy in curves[row.method].items():
            tree.set_params(max_depth=depth).fit(X.iloc[train], y[train])
            assert accuracy == pytest.approx(tree.score(X.iloc[test], y[test]))


def test_a_methods_tuned_parameters_and_its_choice():
    method = rse.Method("m", grid={"r": [3.0], "max_depth": [1, None], "s": [1.0, 2.0]})
    searches = protocols.searches("iris", [method, "majority"], 1)
    chosen = protocols.chosen_settings(searches.xs("m", level="method"))
    assert sorted(chosen) == ["max_depth", "s"]
    assert chosen.max_depth.isna().all()
    assert protocols.tuned_parameters(searches.xs("majority", level="method")) == []


def test_the_sufficient_depth_is_the_first_within_a_point_of_the_best():
    index = pd.MultiIndex.from_product([["d"], [1, 2, 3]], names=["dataset", "max_depth"])
    curves = pd.DataFrame({"a": [0.70, 0.79, 0.80], "b": [0.5, 0.6, 0.7]}, index)
    assert protocols.sufficient_depth(curves).loc["d"].tolist() == [2, 3]


def test_nested_scores_equal_scikit_learns_nested_cross_validation():
    design = {"outer_folds": 3, "inner_folds": 3, "evaluations": 20, "repeats": 3}
    ours = rse.compare("wine", "RSEIM", protocol="nested", n_jobs=1, **design).accuracy
    search = rse.RSESearchCV(
        cv=3, n_evaluations=20, max_depth=15, min_samples_leaf=3, random_state=0
    )
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    assert ours.tolist() == cross_val_score(search, *rse.load_dataset("wine"), cv=folds).tolist()


@pytest.mark.slow
def test_with_shuffled_labels_no_nested_score_beats_the_majority():
    design = {"outer_folds": 3, "inner_folds": 3, "max_rows": 120, "shuffle_labels": True}
    results = rse.compare("paper", "majority,RSE", protocol="nested", repeats=3, n_jobs=1, **design)
    scores = protocols.by_method(results, "accuracy")
    assert significance.compare(scores, [("RSE", "majority")]).low.item() < 0


def test_identical_rows_share_a_group():
    X, _, groups = study_rows("Blood", Study(group_repeats=True, max_rows=500))
    assert len(X) == 500
    assert (pd.Series(groups).duplicated().to_numpy() == X.duplicated()).all()
