import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import rse
from rse import RSETreeClassifier as Tree


def by_words(conditions, X):
    """The rows that a reader of the conditions would pick."""
    chosen = pd.Series(True, X.index)
    for test in conditions.split(" and "):
        name, verb, value, gaps = re.fullmatch(
            r"(\w+) (<=|>|==|!=|is not|is) (\S+)( or missing)?", test.strip("()")
        ).groups()
        x = X[name]
        if verb.startswith("is"):
            chosen &= x.isna() == (verb == "is")
        elif verb in ("==", "!="):
            chosen &= (x.astype(str) == value) == (verb == "==")
        else:
            passes = x <= float(value) if verb == "<=" else x > float(value)
            chosen &= passes | (x.isna() & bool(gaps))
    return X.index[chosen].tolist()


def check_rules(tree, X, words=True):
    leaves, predicted = tree.apply(X), tree.predict(X)
    for leaf, rule in rse.export_rules(tree).iterrows():
        rows = X.index[leaves == leaf].tolist()
        assert X.query(rule["query"]).index.tolist() == rows
        assert not words or by_words(rule["conditions"], X) == rows
        assert (predicted[leaves == leaf] == rule["class"]).all()


@pytest.mark.filterwarnings("ignore::rse.encoding.UnseenLevelWarning")
@pytest.mark.parametrize("gaps", [False, True])
def test_rules_select_the_rows_of_predict(table, gaps):
    new, _ = table(1, 300, gaps=True)
    check_rules(Tree().fit(*table(0, 50, gaps=gaps)), new.replace({"level": {"e": "unseen"}}))


@pytest.mark.parametrize("seed", range(8))
def test_bounds_and_gaps_along_one_column(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.choice([0, 1, 2, 3, np.nan], 25)})
    check_rules(Tree().fit(X, rng.integers(3, size=25)), X)


def test_a_test_for_gaps_keeps_the_bound_before_it():
    X = pd.DataFrame({"x": [0, 0, np.nan, 5, 5, 5]})
    rules = rse.export_rules(Tree().fit(X, list("aabccc")))
    assert rules.conditions.tolist() == ["x <= 2.5", "x is missing", "x > 2.5"]


@pytest.mark.parametrize(
    "column",
    [
        pd.array([1, 2, None, 4], "Int64"),
        pd.array([True, None, False, True]),
        pd.Series([1, None, 2.5, pd.NA], dtype=object),
        np.float32(1) + np.arange(4, dtype=np.float32) * np.finfo(np.float32).eps,
        pd.cut([1, 2, 3, 4], 4),
        pd.cut([1, 2, 3, np.nan], [0, 1, 2, 3]),
        ["a`b", 'it\'s "so"', "@x & #y\n", "\\"],
        pd.Series([1, "1", b"1", None]),
        [7, 7, 7, 7],
    ],
)
def test_queries_of_every_kind_of_column(column):
    X = pd.DataFrame({"a `b` & 'é' $$": column})
    check_rules(Tree().fit(X, range(4)), X, words=False)


def test_a_rule_of_hundreds_of_tests_can_be_queried():
    X = pd.DataFrame({"id": [f"n{i}" for i in range(600)]})
    tree = Tree().fit(X, np.arange(600) % 2)
    longest = rse.export_rules(tree).iloc[-1]
    assert len(X.query(longest["query"])) == longest.support == 300


def test_support_counts_rows_and_purity_counts_weight():
    tree = Tree().fit([[0], [0], [1]], list("abb"), [3, 1, 1])
    table = rse.export_rules(tree, unseen_gaps=False).drop(columns="query")
    assert table.to_numpy().tolist() == [
        ["x0 <= 0.5", "a", 2, 0.75, 0.5],
        ["x0 > 0.5", "b", 1, 1.0, 1.0],
    ]


def test_a_weighted_leaf_gives_its_true_rate():
    tree = Tree(class_weight={"a": 9}).fit([[0]] * 4 + [[1]], list("abbbb"))
    assert rse.export_text(tree).splitlines() == [
        "x0 <= 0.5 -> a (25% of 4; 75% weighted)",
        "x0 > 0.5 -> b (100% of 1; 100% weighted)",
    ]
    tree.tree_ = replace(tree.tree_, counts=None)
    assert rse.export_text(tree).splitlines()[0] == "x0 <= 0.5 -> a (4 rows; 75% weighted)"


def test_an_unweighted_tree_needs_no_stored_counts(table):
    tree = Tree(max_depth=2).fit(*table(0))
    text, rules = rse.export_text(tree), rse.export_rules(tree)
    tree.tree_ = replace(tree.tree_, counts=None)
    assert rse.export_text(tree) == text and "weighted" not in text
    np.testing.assert_allclose(rse.export_rules(tree).rate, rules.purity)


@pytest.mark.parametrize(
    "name", ["Nº", "a\tb", "µg", "ﬁt", "a\nb", "a\rb", "inf", "Inf", "m²", "", "it's\t`\\", "a\0"]
)
def test_queries_of_names_that_pandas_cannot_quote(name):
    for column in ([1, 2, np.nan, 4], list("abcd")):
        X = pd.DataFrame({name: column, "No": 0})
        check_rules(Tree().fit(X, range(4)), X, words=False)


@pytest.mark.filterwarnings("ignore::rse.encoding.UnseenLevelWarning")
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("order", [["low", "mid", "high", "top"], pd.interval_range(0, 4)])
def test_queries_of_an_ordered_column(seed, order):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-(seed % 2), 4, 25)
    X = pd.DataFrame({"x": pd.Categorical.from_codes(codes, order, ordered=True)})
    tree = Tree(ordered_categories=True).fit(X, rng.integers(3, size=25))
    check_rules(tree, X, words=False)
    check_rules(tree, pd.DataFrame({"x": [*order, None, "unseen"]}), words=False)


def test_outline():
    X = pd.DataFrame({"size": [0, 0, 0, 1 / 3, 1 / 3], "colour": list("rrgrr")})
    tree = Tree().fit(X, list("aabcc"))
    assert rse.export_text(tree, digits=2).splitlines() == [
        "size <= 0.17",
        "|   colour == g -> b (100% of 1)",
        "|   colour != g -> a (100% of 2)",
        "size > 0.17 -> c (100% of 2)",
    ]
    assert rse.export_text(tree, max_depth=1, digits=1).startswith("size <= 0.2 -> a (67% of 3)")


def test_a_search_stands_for_its_best_tree_and_a_forest_is_refused(table):
    search = rse.RSESearchCV("gn", cv=2).fit(*table(0))
    assert rse.export_text(search) == rse.export_text(search.best_estimator_)
    with pytest.raises(TypeError, match="RSEForestClassifier"):
        rse.export_rules(rse.RSEForestClassifier(1).fit(*table(0)))
    with pytest.raises(NotFittedError):
        rse.export_text(Tree())


def test_plain_rules_say_is_and_is_not():
    tree = Tree().fit(pd.DataFrame({"a == b": list("xyz")}), [0, 1, 0])
    rules = rse.export_rules(tree, plain=True)
    assert rules.conditions.tolist() == ["a == b is y", "a == b is not y"]
