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


@pytest.mark.parametrize(
    "x",
    [
        1.7e9 + np.arange(1000),
        1.7e9 + np.arange(1000) * 3600,
        1.7e12 + np.arange(1000) * 2,
        47.1234567 + np.arange(1000) * 1e-6,
        np.arange(1000) * 1e297,
    ],
)
def test_a_column_that_float32_blurs_is_refused(x, tmp_path):
    tree = Tree().fit(pd.DataFrame({"at": x}), np.arange(1000) > 400)
    rse.export_json(tree, tmp_path / "tree.json")
    for model in (tree, rse.load_json(tmp_path / "tree.json")):
        with pytest.raises(ValueError, match="float32 cannot tell apart the values of column 'at'"):
            rse.to_sklearn(model)


@pytest.mark.parametrize(("start", "step"), [(1e6, 7654321), (1900, 0.25), (36.123456789, 0.003)])
def test_large_or_long_numbers_that_float32_tells_apart(start, step):
    X = start + step * np.arange(1000)[:, None]
    check_equal(Tree().fit(X, np.arange(1000) // 300), X)


def test_a_new_row_that_float32_would_move_is_refused():
    tree = Tree().fit([[0], [1]], list("ab"))
    with pytest.raises(ValueError, match="1 of 2 rows would reach another leaf"):
        rse.encode_for_sklearn(tree, [[0.5 + 1e-12], [0.7]])


def test_an_order_clashing_names_and_a_single_leaf():
    size = pd.Categorical(list("SMLS"), list("SML"), ordered=True)
    X = pd.DataFrame({"size": size, "a": [1, "1", 1, "1"], "a=1": 0})
    model = check_equal(Tree(ordered_categories=True).fit(X, range(4)), X)
    assert model.feature_names_in_.tolist() == ["size", "a=1'", "a=1''", "a=1"]
    check_equal(Tree().fit(X, [0] * 4), X)
