import json
import pickle
from dataclasses import asdict
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rse
from rse import RSETreeClassifier as Tree
from rse.export.storage import _digest

#: Written by version 1.0.0. Never regenerate it: users have files like it.
VERSION_1 = Path(__file__).parents[1] / "release/1.0.0/small_tree.json"


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(tree):
        text = rse.export_json(tree, tmp_path / "tree.json")
        json.loads(text, parse_constant=pytest.fail)  # NaN and Infinity are not JSON
        return rse.load_json(tmp_path / "tree.json")

    return save_and_load


def test_a_tree_loads_back_exactly(table, reloaded):
    X, y = table(0, 80, gaps=True)
    tree = Tree(r=0.1 + 0.2, lam=np.float64(0.2), class_weight={0: 1 / 3}).fit(X, y)
    copy = reloaded(tree)
    np.testing.assert_equal(asdict(copy.tree_), asdict(tree.tree_))
    np.testing.assert_array_equal(copy.predict_proba(X), tree.predict_proba(X))
    assert copy.get_params() == tree.get_params()
    assert rse.export_text(copy) == rse.export_text(tree)
    assert rse.export_json(clone(copy).fit(X, y)) == rse.export_json(tree)
    with pytest.raises(ValueError, match="feature names"):
        copy.predict(X.iloc[:, ::-1])


@pytest.mark.parametrize(
    "labels",
    [["é", "<b>"], pd.Series(["1", "2"]), [False, True], [1.0, 2.0], np.uint8([3, 200]), [5, 5]],
)
def test_labels_keep_their_type(reloaded, labels):
    tree = Tree().fit([[0], [np.nan]], labels)
    found, expected = (model.predict([[0], [np.nan]]) for model in (reloaded(tree), tree))
    np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize(
    "column",
    [
        [1, "1", 2.5, None],
        pd.cut([1, 2, 3, 4], [-np.inf, 1, 2, 3, np.inf]),
        pd.cut([1, 2, 3, 4], [0, 1, 2, 3, 4]),
        pd.Categorical([2**60, 2**60 + 1, 0, 1]),
        ["$float", "NaN", "null", ""],
    ],
)
def test_levels_keep_their_type(reloaded, column):
    X = pd.DataFrame({"$interval": column})
    assert reloaded(Tree().fit(X, range(4))).predict(X).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("levels", [[(1, 2), (3, 4)], [Decimal(1), "a"], [b"a", b"b"]])
def test_a_level_that_json_lacks_is_refused_before_writing(tmp_path, levels):
    path = tmp_path / "tree.json"
    path.write_text("earlier")
    with pytest.raises(ValueError, match="column 'odd'"):
        rse.export_json(Tree().fit(pd.DataFrame({"odd": levels}), [0, 1]), path)
    assert path.read_text() == "earlier"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("y", [np.arange(150) > 70, np.zeros(150)])
def test_the_levels_of_a_column_that_no_split_uses_are_not_stored(reloaded, ordered, y):
    names = pd.Categorical([f"Person {i * 7 % 150}" for i in range(150)], ordered=ordered)
    X = pd.DataFrame({"name": names, "stage": np.where(y, "late", "early")})
    tree = Tree(ordered_categories=ordered).fit(X, y)
    assert "Person" not in rse.export_json(tree)
    copy = reloaded(tree)
    assert copy.predict(X).tolist() == y.tolist()
    assert rse.to_sklearn(copy).predict(rse.encode_for_sklearn(copy, X)).tolist() == y.tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [Tree(), rse.RSEForestClassifier(3, max_features=None), rse.RSESearchCV("gn", cv=2)],
    ids=lambda model: type(model).__name__,
)
def test_nor_does_a_pickle_hold_them(model):
    y = np.arange(150) > 70
    X = pd.DataFrame({"name": [f"Person {i}" for i in range(150)], "stage": y.astype(str)})
    stored = pickle.dumps(model.fit(X, y))
    assert b"Person" not in stored
    assert pickle.loads(stored).predict(X).tolist() == y.tolist()
    assert len(model.columns_.levels[0]) == 150


def test_a_users_criterion_is_not_needed_to_predict(table, reloaded):
    X, y = table(0)
    tree = Tree(criterion=rse.gini, max_depth=2, random_state=np.random.RandomState(0)).fit(X, y)
    np.testing.assert_array_equal(reloaded(tree).predict(X), tree.predict(X))
    with pytest.raises(ValueError, match="criterion"):
        reloaded(tree).fit(X, y)


def test_a_users_penalty_and_its_parameters(table, reloaded):
    X, y = table(0)
    tree = Tree(penalty=lambda x, y, weight, gamma: gamma * x.var(), max_depth=2)
    copy = reloaded(tree.set_params(criterion_params={"gamma": np.float64(0.3)}).fit(X, y))
    np.testing.assert_array_equal(copy.predict_proba(X), tree.predict_proba(X))
    assert (copy.penalty, copy.criterion_params) == ("custom", {"gamma": 0.3})
    with pytest.raises(ValueError, match="penalty"):
        copy.fit(X, y)


def test_an_order_and_the_reading_options_are_kept(reloaded):
    X = pd.DataFrame({"size": pd.Categorical(list("SMLS"), list("SML"), ordered=True)})
    tree = Tree(ordered_categories=True).fit(X, list("aaba"))
    assert not hasattr(reloaded(tree), "read_options_")
    tree.read_options_ = {"sep": ";", "header": None, "na_values": ["?"]}
    copy = reloaded(tree)
    assert copy.read_options_ == tree.read_options_
    assert copy.predict(X.astype(str)).tolist() == list("aaba")
    assert rse.export_text(copy).startswith("size <= M -> a (100% of 3)")


def test_a_weighted_tree_of_version_1_marks_its_shares(reloaded):
    for tree in (rse.load_json(VERSION_1), reloaded(rse.load_json(VERSION_1))):
        assert rse.export_text(tree).count("% weighted)") == tree.get_n_leaves()
        assert "% of" not in rse.export_text(tree)
        assert rse.export_rules(tree).rate.isna().all()


def test_version_1_loads_for_ever():
    tree = rse.load_json(VERSION_1)
    X = pd.DataFrame({"size": [1, 1, 1, 9, None], "colour": ["red", "écru", None, "red", "red"]})
    assert tree.predict(X).tolist() == ["a", "b", "a", "c", "d"]
    assert (tree.r, tree.s, tree.lam, tree.class_weight) == (2.2, 2.4, 0.2, {"a": 2})


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text.replace('"version": 1', '"version": 99'), "newer"),
        (lambda text: text.replace('"version": 1', '"version": "x"'), "damaged"),
        (lambda text: text.replace("2.2", "2.3"), "checksum"),
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1]", "not a tree"),
        (lambda text: '{"cells": []}', "not a tree"),
    ],
)
def test_a_newer_or_damaged_file_is_refused(tmp_path, damage, cause):
    (tmp_path / "tree.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(ValueError, match=cause):
        rse.load_json(tmp_path / "tree.json")


@pytest.mark.parametrize(
    ("field", "value"), [("left", 0), ("right", 99), ("feature", 2), ("value", [1]), ("left", "x")]
)
def test_nodes_that_are_no_tree_are_refused_whatever_the_checksum(tmp_path, field, value):
    stored = json.loads(VERSION_1.read_text())
    stored["model"]["nodes"][field][0] = value
    (tmp_path / "tree.json").write_text(json.dumps(stored | {"sha256": _digest(stored["model"])}))
    with pytest.raises(ValueError, match="damaged"):
        rse.load_json(tmp_path / "tree.json")
