from dataclasses import replace

import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import rse
from rse.experiments.design import Study
from rse.studies.fair_comparison import controls, plan, scores

STUDY = Study(outer_folds=3, inner_folds=2, evaluations=30)


def test_the_leak_scores_a_search_on_the_folds_that_tuned_it():
    X, y = rse.load_dataset("wine")
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    search = rse.RSESearchCV(
        "TE", cv=folds, n_evaluations=30, max_depth=15, min_samples_leaf=3, random_state=0
    )
    tree = search.fit(X, y).best_estimator_
    expected = cross_val_score(tree, X, y, cv=folds, scoring="balanced_accuracy").mean()
    scores = controls.leaky_scores("wine,iris", ["TE", "CART"], STUDY, 1)
    assert scores.loc["Wine", "TE"] == pytest.approx(expected)


def test_twins_in_other_folds_flatter_a_full_tree():
    full = replace(STUDY, max_depth=None, min_samples_leaf=1)
    free, together = controls.grouped_repeats("Blood", ["GN"], full, 1).GN
    assert free > together + 0.02


def test_gini_regrown_to_any_depth_is_the_stored_method_with_no_limit():
    rows = scores.read().query("dataset == 'ILPD' and seed == 1").set_index("method")
    regrown = controls.without_depth_limit("ILPD", rows.loc["GN"].reset_index(), plan.STUDY, 1)
    assert regrown.accuracy.tolist() == rows.accuracy["GN at any depth"].tolist()
    assert regrown.leaves.tolist() == rows.leaves["GN at any depth"].tolist()
    assert regrown.leaves.tolist() != rows.leaves["GN"].tolist()
