from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import rse
from rse import RSEDistilledTreeClassifier as Distilled
from rse.forest import teacher
from rse.forest.distilled import best_by_size


def quick(**params):
    return Distilled(teacher=LogisticRegression(), random_state=0, **params)


@pytest.fixture(scope="module")
def taught(table):
    X, y = table(1, 60, gaps=True)
    return Distilled(max_leaf_nodes=40, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize("seed", range(5))
def test_pruning_matches_brute_force(table, seed):
    deep = rse.RSETreeClassifier(max_depth=4).fit(*table(seed, 60)).tree_

    def every(node):
        yield 1, deep.value[node].max()
        if not deep.is_leaf[node]:
            for (m, a), (n, b) in product(every(deep.left[node]), every(deep.right[node])):
                yield m + n, a + b

    best = pd.DataFrame(every(0)).groupby(0)[1].max().loc[:6].cummax().drop_duplicates()
    found = best_by_size(deep, 6)
    assert {len(tree.leaves): tree.right for tree in found} == best.to_dict()
    assert all(deep.value[list(tree.leaves)].max(axis=1).sum() == tree.right for tree in found)


def test_every_split_changes_a_prediction(taught):
    nodes = taught[0].tree_
    assert 2 < nodes.is_leaf.sum() <= 40
    twigs = ~nodes.is_leaf & nodes.is_leaf[nodes.left] & nodes.is_leaf[nodes.right]
    assert (nodes.majority[nodes.left[twigs]] != nodes.majority[nodes.right[twigs]]).all()


def test_counts_and_rates_are_of_real_rows(taught):
    tree, X, y = taught
    rules, right = rse.export_rules(tree), pd.Series(tree.predict(X) == y).groupby(tree.apply(X))
    np.testing.assert_array_equal(rules.support, right.size().reindex(rules.index, fill_value=0))
    np.testing.assert_allclose(rules.rate, right.mean().reindex(rules.index))
    assert rse.export_text(tree).count("(0 rows; ") == (rules.support == 0).sum() > 0
    assert rse.export_text(tree).count("% taught)") == len(rules)


def test_every_export(taught, tmp_path):
    tree, X, _ = taught
    for leaf, query in rse.export_rules(tree)["query"].items():
        assert X.query(query).index.tolist() == X.index[tree.apply(X) == leaf].tolist()
    rse.export_json(tree, tmp_path / "tree.json")
    copy = rse.load_json(tmp_path / "tree.json")
    assert (type(copy), copy.get_params()) == (Distilled, tree.get_params())
    np.testing.assert_equal(asdict(copy.tree_), asdict(tree.tree_))
    found = rse.to_sklearn(tree).predict_proba(rse.encode_for_sklearn(tree, X))
    np.testing.assert_allclose(found, tree.predict_proba(X))
    ax = rse.plot_tree(tree, max_depth=None)
    assert sum("taught" in text.get_text() for text in ax.texts) == tree.get_n_leaves()
    plt.close(ax.figure)


def test_a_teacher_is_not_needed_to_predict(tmp_path):
    X, y = rse.load_dataset("iris")
    tree = Distilled(max_leaf_nodes=3, teacher=KNeighborsClassifier(), random_state=0).fit(X, y)
    rse.export_json(tree, tmp_path / "tree.json")
    assert rse.load_json(tmp_path / "tree.json").score(X, y) == tree.score(X, y) > 0.9
    assert not hasattr(tree.teacher, "classes_")


@pytest.mark.slow
def test_without_a_cap_the_size_follows_the_signal():
    rng = np.random.default_rng(0)
    X = rng.random((600, 4))
    X[0, 0] = 1e15  # a wild value must not hide its column
    rule = Distilled(random_state=0).fit(X, (X[:, 0] > 0.5) & (X[:, 1] > 0.3))
    assert rule.get_n_leaves() == 3
    assert Distilled(random_state=0).fit(X, rng.random(600) < 0.3).get_n_leaves() == 1


def test_it_beats_a_tree_that_has_no_teacher():
    X = np.random.default_rng(0).normal(size=(4100, 3))
    y = X.sum(axis=1) > 0
    plain, tree = rse.RSETreeClassifier(max_leaf_nodes=32), quick(max_leaf_nodes=32)
    scores = [model.fit(X[:100], y[:100]).score(X[100:], y[100:]) for model in (plain, tree)]
    assert scores[1] > scores[0] + 0.03


def test_the_weight_of_a_class_multiplies_its_odds():
    X, y = np.zeros((100, 1)), np.arange(100) < 20
    for params, weight in [({"class_weight": {True: 12}}, None), ({}, 1 + 11 * y)]:
        tree = quick(**params).fit(X, y, weight)
        assert rse.export_text(tree) == "all rows -> True (20% of 100; 75% taught, weighted)"


def test_weights_within_a_class_reach_the_teacher():
    X, y = np.repeat([[0], [1], [0], [1]], 25, axis=0), np.repeat([0, 1, 1, 0], 25)
    for weight, expected in [([9, 1], [0, 1]), ([1, 9], [1, 0])]:
        assert quick().fit(X, y, np.repeat(weight, 50)).predict([[0], [1]]).tolist() == expected


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        VotingClassifier([("near", KNeighborsClassifier())], voting="soft"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_teacher_that_takes_no_weights_says_so(model):
    X, y = np.arange(40.0)[:, None], np.arange(40) >= 20
    tree = Distilled(teacher=model, random_state=0)
    with pytest.raises(ValueError, match=f"a {type(model).__name__}, takes no weights"):
        tree.fit(X, y, 1 + np.arange(40) % 2)
    assert tree.fit(X, y, 1 + 0.5 * y).predict([[0], [39]]).tolist() == [False, True]


def test_a_teacher_may_pass_weights_on_and_its_other_errors_are_its_own():
    X, y, weight = np.arange(40.0)[:, None], np.arange(40) >= 20, 1 + np.arange(40) % 2
    search = GridSearchCV(LogisticRegression(), {"C": [1]})
    assert Distilled(teacher=search, random_state=0).fit(X, y, weight).score(X, y) > 0.9
    with pytest.raises(ValueError, match="The 'C' parameter"):
        Distilled(teacher=LogisticRegression(C=-1)).fit(X, y, weight)


def test_a_sampled_table_keeps_its_rare_class_and_its_shares(monkeypatch):
    monkeypatch.setattr(teacher, "MOST_ROWS", 300)
    y = np.arange(5000) < 50
    tree = quick().fit(10.0 * y[:, None], y)
    assert tree.tree_.counts.tolist() == [[4950, 50], [4950, 0], [0, 50]]
    assert tree.tree_.value[0, 1] == pytest.approx(50, rel=0.15)


def test_made_up_values_are_real_ones(table):
    sample = rse.Sample.of(*table(0, 200, gaps=True))
    sample = replace(sample, X=sample.X[:100], y=sample.y[:100], weight=sample.weight[:100])
    made = teacher.made_up(sample, np.random.default_rng(0))
    assert len(np.unique(np.nan_to_num(made), axis=0)) > len(made) / 2
    for new, real in zip(made.T, sample.X.T, strict=True):
        np.testing.assert_array_equal(np.unique(new), np.unique(real))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("y", ["a", "aa", "ab", "abc", "aab"])
@pytest.mark.slow
def test_tiny_tables(y):
    X = pd.DataFrame({"x": range(len(y)), "empty": np.nan, "text": "t"})
    tree = Distilled(random_state=0).fit(X, list(y))
    np.testing.assert_allclose(tree.predict_proba(X).sum(axis=1), 1)


@pytest.mark.slow
@estimator_checks.parametrize_with_checks(
    [quick(max_leaf_nodes=8)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows make up other rows"
    },
)
def test_estimator_checks(estimator, check, monkeypatch):
    monkeypatch.setattr(teacher, "N_MADE_UP", 1000)
    check(estimator)
