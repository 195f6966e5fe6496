import numpy as np
import pytest
from sklearn.base import clone

import rse
from rse import RSEForestClassifier as Forest
from rse.forest.bagging import _draws


@pytest.mark.parametrize("criterion", ["rs", "gain_ratio"])
def test_each_tree_is_a_fit_to_its_bootstrap_sample(table, same_tree, criterion):
    X, y = table(0, 50, gaps=True)
    weight, lam = np.random.default_rng(0).random(50), 0.3 * (criterion == "rs")
    forest = Forest(3, criterion=criterion, lam=lam, mu=lam, min_samples_leaf=2, random_state=0)
    for tree in forest.fit(X, y, weight).estimators_:
        same_tree(tree.tree_, clone(tree).fit(X, y, weight * _draws(tree, 50)).tree_)
    assert len({rse.export_text(tree) for tree in forest.estimators_}) == 3


def test_without_randomness_it_is_the_tree(table):
    X, y = table(0)
    setting = {"r": 3, "lam": 0.2, "max_depth": 3, "class_weight": "balanced", "ccp_alpha": 0.01}
    forest = Forest(2, bootstrap=False, max_features=None, tie_break="first", **setting).fit(X, y)
    tree = rse.RSETreeClassifier(**setting).fit(X, y)
    np.testing.assert_allclose(forest.predict_proba(X), tree.predict_proba(X))
    np.testing.assert_allclose(forest.feature_importances_, tree.feature_importances_)
    np.testing.assert_allclose(forest.vim_, tree.vim_)


def test_it_combines_its_trees(table):
    X, y = table(0)
    forest = Forest(4, lam=0.2, min_samples_leaf=3, random_state=0).fit(X, y)
    trees, (paths, starts) = forest.estimators_, forest.decision_path(X)
    mean = np.mean([tree.predict_proba(X) for tree in trees], axis=0)
    np.testing.assert_allclose(forest.predict_proba(X), mean)
    vim = np.zeros(6)
    for i, tree in enumerate(trees):
        np.testing.assert_array_equal(forest.apply(X)[:, i], tree.apply(X))
        assert (paths[:, starts[i] : starts[i + 1]] != tree.decision_path(X)).nnz == 0
        np.add.at(vim, tree.tree_.feature, tree.tree_.vim())
    np.testing.assert_allclose(forest.vim_, vim / np.abs(vim).sum())


def test_out_of_bag_rows_are_scored_by_trees_that_never_saw_them():
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 3)), rng.integers(2, size=200)
    forest = Forest(30, oob_score=True, random_state=0).fit(X, y)
    out = np.array([_draws(tree, 200) == 0 for tree in forest.estimators_])[..., None]
    votes = np.array([tree.predict_proba(X) for tree in forest.estimators_])
    np.testing.assert_allclose(forest.oob_decision_function_, votes.mean(axis=0, where=out))
    assert forest.oob_score_ == np.mean(forest.oob_decision_function_.argmax(axis=1) == y)
    assert forest.oob_score_ < 0.65 < 0.95 < forest.score(X, y)
    assert not hasattr(forest.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_too_few_trees_for_every_row_to_be_out_of_bag(table):
    with pytest.warns(UserWarning, match="never out of bag"):
        forest = Forest(1, oob_score=True, random_state=0).fit(*table(0))
    unscored = np.isnan(forest.oob_decision_function_[:, 0])
    np.testing.assert_array_equal(unscored, _draws(forest.estimators_[0], 40) > 0)


def test_rows_of_no_weight_are_as_if_absent(table):
    (X, y), kept = table(0), np.arange(40) % 4 > 0
    weighted = Forest(25, oob_score=True, random_state=0).fit(X, y, kept)
    dropped = clone(weighted).fit(X[kept], y[kept])
    np.testing.assert_array_equal(weighted.predict_proba(X), dropped.predict_proba(X))
    assert weighted.oob_score_ == dropped.oob_score_


def test_each_tree_can_have_its_own_entropy(table):
    forest = Forest(10, r_range=(0.5, 3), s_range=(4, 5), random_state=0).fit(*table(0))
    assert len({(tree.r, tree.s) for tree in forest.estimators_}) == 10
    for tree in forest.estimators_:
        assert 0.5 <= tree.r <= 3 and 4 <= tree.s <= 5
        root = rse.rs_entropy(tree.tree_.value[0], tree.r, tree.s)
        assert tree.tree_.impurity[0] == pytest.approx(root)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"n_estimators": 0}, "n_estimators"),
        ({"oob_score": True, "bootstrap": False}, "bootstrap"),
        ({"r_range": (3, 1)}, "r_range"),
        ({"r_range": (-1e-9, 10)}, "r_range"),
        ({"s_range": (1, np.inf)}, "s_range"),
        ({"s_range": ("1", "2")}, "s_range"),
        ({"s_range": (1, 2, 3)}, "s_range"),
    ],
)
def test_refusals(setting, cause):
    with pytest.raises(ValueError, match=cause):
        Forest(**setting).fit([[0], [1]], [0, 1])
