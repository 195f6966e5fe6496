import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import rse
from rse import RSETreeClassifier as Tree

pytestmark = pytest.mark.filterwarnings("error:the criterion .* plain grower")

X, Y = make_classification(400, 5, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
X = X.astype(np.float32).astype(float)  # as scikit-learn stores it
# scikit-learn breaks ties at random, and splits a pure node whose weights have rounded.
# Unequal weights that sum exactly, and large leaves, avoid both.
WEIGHT = np.random.default_rng(0).integers(512, 2048, 400) / 1024


@pytest.mark.parametrize(("r", "criterion"), [(2, "gini"), (1, "entropy")])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 15},
        {"min_samples_leaf": 0.051},
        {"min_samples_split": 90},
        {"min_samples_split": 0.3},
        {"min_weight_fraction_leaf": 0.06},
        {"max_depth": 3, "class_weight": {0: 3, 2: 0.5}},
    ],
    ids=str,
)
def test_gn_and_se_are_scikit_learns_trees(r, criterion, limits):
    ours = Tree(r=r, **limits).fit(X, Y, WEIGHT)
    peer = DecisionTreeClassifier(criterion=criterion, random_state=0, **limits).fit(X, Y, WEIGHT)
    np.testing.assert_array_equal(ours.apply(X), peer.apply(X))
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X))
    np.testing.assert_allclose(ours.feature_importances_, peer.feature_importances_)
    assert (ours.decision_path(X) != peer.decision_path(X)).nnz == 0
    assert (ours.get_depth(), ours.get_n_leaves()) == (peer.get_depth(), peer.get_n_leaves())


@pytest.mark.parametrize(("r", "criterion", "unit"), [(2, "gini", 1), (1, "entropy", np.log(2))])
@pytest.mark.parametrize("name", ["Wine", "Glass", "Blood"])
def test_each_split_of_real_data_is_as_good_as_scikit_learns(name, r, criterion, unit):
    rows, y = rse.load_dataset(name)
    rows, y = rows.to_numpy(np.float32), y.to_numpy()
    tree = Tree(r=r, max_depth=4).fit(rows, y)
    nodes, reached = tree.tree_, tree.decision_path(rows).toarray().T > 0
    for node in np.flatnonzero(~nodes.is_leaf):
        peer = DecisionTreeClassifier(criterion=criterion, max_depth=1, random_state=0)
        stump = peer.fit(rows[reached[node]], y[reached[node]]).tree_
        ours = (nodes.weight * nodes.impurity)[[nodes.left[node], nodes.right[node]]].sum()
        assert ours == pytest.approx(unit * stump.impurity[1:] @ stump.n_node_samples[1:])


@pytest.mark.parametrize(("r", "criterion"), [(2, "gini"), (1, "entropy")])
@pytest.mark.parametrize("leaves", [2, 5, 12, 500])
def test_a_limit_on_leaves_is_scikit_learns(r, criterion, leaves):
    limits = {"max_leaf_nodes": leaves, "min_samples_leaf": 15}
    ours = Tree(r=r, **limits).fit(X, Y, WEIGHT)
    peer = DecisionTreeClassifier(criterion=criterion, random_state=0, **limits).fit(X, Y, WEIGHT)
    assert ours.get_n_leaves() == peer.get_n_leaves()
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X))


def test_a_forest_and_a_search_limit_their_leaves():
    forest = rse.RSEForestClassifier(3, max_leaf_nodes=6).fit(X, Y)
    search = rse.RSESearchCV("gn", cv=2, max_leaf_nodes=6).fit(X, Y)
    assert [t.get_n_leaves() for t in [*forest.estimators_, search.best_estimator_]] == [6] * 4


def test_nodes_count_real_rows_whatever_their_weights():
    nodes = Tree(class_weight={1: 9}).fit([[0], [0], [0], [1]], [0, 0, 1, 0]).tree_
    assert nodes.counts.tolist() == [[3, 1], [2, 1], [1, 0]]
    assert nodes.value.tolist() == [[3, 9], [2, 9], [1, 0]]


def test_balanced_classes():
    ours = Tree(max_depth=2, class_weight="balanced").fit(X[:99], Y[:99] > 0)
    peer = DecisionTreeClassifier(max_depth=2, class_weight="balanced").fit(X[:99], Y[:99] > 0)
    np.testing.assert_allclose(ours.predict_proba(X), peer.predict_proba(X))
    weighted = Tree(class_weight="balanced").fit(X, Y, WEIGHT * (1 + Y))
    assert weighted.tree_.probabilities[0] == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize("labels", [["1", "2"], ["a", "b"], [1, 2], [1.0, 2.0], [False, True]])
def test_class_weight_is_keyed_by_the_labels_as_given(labels):
    tree = Tree(class_weight={labels[0]: 3}).fit([[0], [0]], labels)
    assert tree.predict_proba([[0]]).tolist() == [[0.75, 0.25]]


def test_class_weight_may_name_a_class_that_a_fold_lacks():
    assert Tree(class_weight={0: 1, 1: 2, 9: 5}).fit([[0], [0]], [0, 1]).predict([[0]]) == 1


@pytest.mark.parametrize("criterion", ["rs", rse.gini])
@pytest.mark.parametrize("weight", [1, 0.01, 0.1, 0.7, 1 / 3])
def test_a_leaf_may_weigh_exactly_the_least_fraction(criterion, weight):
    x = np.arange(40)[:, None]
    tree = Tree(min_weight_fraction_leaf=0.25, criterion=criterion).fit(x, x[:, 0] < 10, weight)
    assert tree.tree_.n_rows.tolist() == [40, 10, 30]


@pytest.mark.parametrize("wanted", [3, 0.01, 0.25, 1.0, "sqrt", "log2", None])
def test_max_features_means_what_it_does_in_scikit_learn(wanted):
    data = np.eye(2, 30), [0, 1]
    peer = DecisionTreeClassifier(max_features=wanted).fit(*data)
    assert Tree(max_features=wanted).fit(*data)._n_drawn() == peer.max_features_


@pytest.mark.parametrize(("criterion", "n"), [("rs", 1), ("rs", 2), ("rs", 3), ("gain_ratio", 2)])
def test_max_features_draws_that_many_columns(criterion, n):
    """Column j has j errors, so the root takes the lowest of those that it drew."""
    y = np.arange(40) >= 20
    rows = y[:, None] | (np.arange(40)[:, None] < np.arange(4))
    tree = Tree(max_features=n, max_depth=1, criterion=criterion)
    roots = [tree.set_params(random_state=i).fit(rows, y).tree_.feature[0] for i in range(40)]
    assert set(roots) == set(range(5 - n))


@pytest.mark.parametrize("criterion", ["rs", rse.gini])
def test_more_columns_are_drawn_if_none_can_split(criterion):
    rows = np.c_[np.zeros((4, 9)), range(4)]
    tree = Tree(max_features=1, criterion=criterion, random_state=0).fit(rows, [0, 1, 0, 1])
    assert tree.get_n_leaves() == 4


def test_tied_columns():
    rows, y = [[0, 0, 0], [1, 1, 1]], [0, 1]
    for tie_break, expected in [("first", {0}), ("random", {0, 1, 2})]:
        trees = [Tree(tie_break=tie_break, random_state=i).fit(rows, y) for i in range(20)]
        assert {tree.tree_.feature[0] for tree in trees} == expected


def test_a_tied_leaf_predicts_the_first_class():
    assert Tree().fit([[0]] * 3, ["b", "b", "a"], [0.1, 0.2, 0.3]).predict([[0]]) == "a"


@pytest.mark.parametrize(("y", "expected"), [([0, 0, 1], 0), ([0, 1, 1], 1), ([0, 0, 1, 1], 0)])
def test_an_unforeseen_gap_follows_the_heavier_child(y, expected):
    assert Tree().fit(np.arange(len(y))[:, None], y).predict([[np.nan]]) == expected


def test_gain_ratio_prefers_the_lopsided_split():
    y = np.arange(20) >= 10
    rows = np.c_[np.repeat([0, 1, 0, 1], [8, 2, 2, 8]), np.arange(20) < 4]
    assert Tree(r=1).fit(rows, y).tree_.feature[0] == 0  # gains 0.193 and 0.164
    assert Tree(criterion="gain_ratio").fit(rows, y).tree_.feature[0] == 1  # ratios 0.28 and 0.33


def test_both_importances():
    rows = pd.DataFrame({"a": [0, 0, 1, 1, 1, 1], "b": [0, 0, 0, 0, 1, 1], "c": 0})
    tree = Tree().fit(rows, [0, 0, 1, 1, 0, 0])
    assert tree.feature_importances_ == pytest.approx([1 / 4, 3 / 4, 0])
    assert tree.vim_ == pytest.approx([-1 / 10, 9 / 10, 0])  # from 4/9 - 1/2, and 1/2


def test_no_depth_is_too_large():
    assert Tree(max_depth=10**30).fit(X, Y).score(X, Y) == 1


@pytest.mark.parametrize("model", [Tree(), rse.RSEForestClassifier(3)], ids=["tree", "forest"])
def test_a_failed_refit_keeps_the_last_model(model):
    expected = model.fit(X, Y).predict(X)
    with pytest.raises(ValueError, match="class_weight"):
        model.set_params(class_weight={0: 2}).fit(pd.DataFrame({"x": [0, 1]}), ["a", "b"])
    np.testing.assert_array_equal(model.predict(X), expected)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"criterion": "gini"}, "criterion"),
        ({"criterion": "gain_ratio", "lam": 0.1}, "no penalty"),
        ({"criterion": lambda counts: np.nan}, "one finite number"),
        ({"criterion": lambda counts: counts}, "one finite number"),
        ({"class_weight": {"0": 2}}, r"names \['0'\], but the classes are \[0, 1\]"),
        ({"class_weight": {0: -1}}, "not negative"),
        ({"class_weight": {0: 0, 1: 0}}, "weight of zero"),
        ({"max_depth": 0}, "max_depth"),
        ({"ccp_alpha": -1}, "ccp_alpha"),
    ],
)
@pytest.mark.slow
def test_refusals(setting, cause):
    with warnings.catch_warnings(action="ignore"), pytest.raises(ValueError, match=cause):
        Tree(**setting).fit([[0], [1]], [0, 1])
