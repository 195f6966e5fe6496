import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, export_graphviz

import rse
from rse import RSETreeClassifier as Tree


def check_equal(tree, X):
    model, table = pickle.loads(pickle.dumps(rse.to_sklearn(tree))), rse.encode_for_sklearn(tree, X)
    assert type(model) is DecisionTreeClassifier
    np.testing.assert_array_equal(model.apply(table), tree.apply(X))
    np.testing.assert_array_equal(model.predict(table), tree.predict(X))
    np.testing.assert_allclose(model.predict_proba(table), tree.predict_proba(X))
    assert (model.get_depth(), model.get_n_leaves()) == (tree.get_depth(), tree.get_n_leaves())
    return model


@pytest.mark.filterwarnings("ignore::rse.encoding.UnseenLevelWarning")
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_text_gaps_and_weights(table, seed, gaps):
    new, _ = table(9, 300, gaps=True)
    tree = Tree(class_weight={0: 2.5}).fit(*table(seed, 80, gaps=gaps))
    model = check_equal(tree, new.replace({"level": {"e": "unseen"}}))
    assert "level=a" in model.feature_names_in_
    assert export_graphviz(model).count("->") == len(tree.tree_) - 1


@pytest.mark.parametrize("r", [1, 2])
def test_numbers_go_in_as_they_are(r):
    X, y = rse.load_dataset("wine")
    for rows in (X, X.to_numpy()):
        tree = Tree(r=r).fit(rows[::2], y[::2])
        model = check_equal(tree, rows)
        np.testing.assert_array_equal(model.predict(rows), tree.predict(rows))
        np.testing.assert_allclose(model.feature_importances_, tree.feature_importances_)


def test_a_short_decimal_on_a_threshold_keeps_its_side():
    X = np.arange(-300, 300)[:, None] / 10
    check_equal(Tree().fit(X[::2], np.arange(300) % 2), X)


def test_float32_is_reported_where_it_matters():
    X = 1e9 + np.arange(4.0)[:, None]
    with pytest.warns(UserWarning, match="2 of 4 rows"):
        rse.encode_for_sklearn(Tree().fit(X, list("aabb")), X)
    with pytest.raises(ValueError, match="beyond float32"):
        rse.to_sklearn(Tree().fit([[0], [1e300]], [0, 1]))


def test_an_order_clashing_names_and_a_single_leaf():
    size = pd.Categorical(list("SMLS"), list("SML"), ordered=True)
    X = pd.DataFrame({"size": size, "a": [1, "1", 1, "1"], "a=1": 0})
    model = check_equal(Tree(ordered_categories=True).fit(X, range(4)), X)
    assert model.feature_names_in_.tolist() == ["size", "a=1'", "a=1''", "a=1"]
    check_equal(Tree().fit(X, [0] * 4), X)
