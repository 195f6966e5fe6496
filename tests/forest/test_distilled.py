from dataclasses import asdict, replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import rse
from rse import RSEDistilledTreeClassifier as Distilled
from rse.forest import teacher
from rse.forest.distilled import MOST_LEAVES, best_by_size, choose, prunings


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
    found = best_by_size(deep, 6, deep.value.max(axis=1))
    assert {len(tree.leaves): tree.worth for tree in found} == best.to_dict()
    assert all(deep.value[list(tree.leaves)].max(axis=1).sum() == tree.worth for tree in found)


@pytest.mark.parametrize("seed", range(3))
def test_rounding_does_not_choose_between_equal_prunings(table, seed):
    X, y = table(seed, 200)
    trees = [rse.RSETreeClassifier(r=r).fit(X, y).tree_ for r in (1, 2)]
    rng = np.random.default_rng(seed)

    def chosen(noise):
        found = []
        for deep in trees:
            worth = deep.value.max(axis=1) * rng.normal(1, noise, len(deep))
            found += best_by_size(deep, 30, worth)
        best = [choose(found, cap, len(y)).value.tolist() for cap in range(2, 30)]
        return [tree.leaves for tree in found], best

    assert chosen(1e-15) == chosen(0)


def test_every_leaf_holds_a_row_and_no_split_parts_rows_of_one_class(taught):
    nodes = taught[0].tree_
    assert 2 < nodes.is_leaf.sum() <= 40
    assert nodes.n_rows.min() >= 1
    assert np.count_nonzero(nodes.counts[~nodes.is_leaf], axis=1).min() >= 2


def lesson_of(rates, n=1000):
    """Equal groups of rows, in each of which the teacher gives the second class one rate."""
    x = np.arange(n) % len(rates)
    rate = np.array(rates)[x]
    sample = rse.Sample.of(x[:, None], np.arange(n) // len(rates) % 2)
    return teacher.Lesson(sample, np.c_[1 - rate, rate])


@pytest.mark.parametrize(
    ("rates", "cap", "n_rows", "leaves"),
    [
        ((0.1, 0.4), None, 1000, 2),
        ((0.1, 0.17), 8, 100, 2),  # the split is worth (0.07 / 2)² = 0.0012
        ((0.1, 0.16), 8, 100, 1),  # and this one 0.0009
        ((0.1, 0.16), 8, 1200, 2),
        ((0.1, 0.16), None, 10_000, 1),
    ],
)
def test_two_leaves_of_one_class_stay_if_their_rates_pay_the_price(rates, cap, n_rows, leaves):
    nodes = choose(prunings(lesson_of(rates), 8), cap, n_rows)
    expected = rates if leaves == 2 else [np.mean(rates)]
    np.testing.assert_allclose(nodes.probabilities[nodes.is_leaf, 1], expected)


def test_a_pruning_is_worth_the_mean_of_its_accuracy_and_one_less_its_brier_score():
    lesson = lesson_of((0.1, 0.7))
    accuracy, brier = (0.9 + 0.7) / 2, (2 * 0.1 * 0.9 + 2 * 0.7 * 0.3) / 2
    assert prunings(lesson, 2)[-1].worth == pytest.approx(1000 * (accuracy + 1 - brier) / 2)


@pytest.mark.filterwarnings("ignore:lbfgs")
def test_the_separate_steps_give_the_estimators_tree():
    X, y = rse.load_dataset("iris")
    real = rse.Sample.of(X, y)
    rng = np.random.default_rng(np.random.RandomState(0).randint(2**31 - 1))
    found = prunings(teacher.teach(real, LogisticRegression(), rng), MOST_LEAVES)
    for cap in (3, None):
        expected = quick(max_leaf_nodes=cap).fit(X, y).tree_
        np.testing.assert_allclose(choose(found, cap, len(y)).value, expected.value)
    untaught = prunings(teacher.Lesson(real, np.eye(3)[real.y]), 64, [(2.0, 1.0)])
    nodes = choose(untaught, 3, len(y))
    assert (nodes.majority[nodes.apply(real.X)] == real.y).sum() == 144


def test_a_lesson_in_which_no_class_is_likely():
    sample = rse.Sample.of(np.arange(100)[:, None], np.arange(100))
    found = prunings(teacher.Lesson(sample, np.full((100, 100), 0.01)), 8)
    assert len(choose(found, 8, 100)) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1e160, 1e307, 1e-170])
@pytest.mark.parametrize("model", [quick(), pytest.param(Distilled(), marks=pytest.mark.slow)])
def test_the_size_of_the_numbers_does_not_matter(model, size):
    X = np.random.default_rng(0).normal(size=(100, 2))
    y, X[0, 1] = X[:, 0] > 0, np.nan
    tree = clone(model).set_params(max_leaf_nodes=2, random_state=0)
    assert tree.fit(X * size, y).score(X * size, y) >= 0.95


def test_fifty_levels_that_decide_the_class():
    level = np.arange(1000) % 50
    X, y = pd.DataFrame({"place": level.astype(str)}), level % 2
    tree = quick().fit(X, y)
    assert (tree.score(X, y), tree.get_n_leaves()) == (1, 26)


@pytest.mark.filterwarnings("error")
def test_common_levels_that_the_teacher_cannot_see_get_a_warning():
    def width(levels, each):
        row = np.arange(levels * each)
        sample = rse.Sample.of(pd.DataFrame({"place": (row // each).astype(str)}), row % 2)
        return teacher._as_numbers(sample, sample.X).shape[1]

    assert (width(128, 5), width(500, 1)) == (128, 32)
    with pytest.warns(UserWarning, match="only the 128 commonest levels of column 'place'"):
        assert width(200, 5) == 129


@pytest.mark.slow
def test_without_a_cap_a_large_noisy_table_with_gaps_gives_a_readable_tree():
    X, y = make_classification(12_000, 8, n_informative=4, flip_y=0.2, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    tree = Distilled(random_state=0).fit(X[:10_000], y[:10_000])
    plain = rse.RSETreeClassifier(max_leaf_nodes=tree.get_n_leaves()).fit(X[:10_000], y[:10_000])
    assert tree.get_n_leaves() <= 32
    assert tree.score(X[10_000:], y[10_000:]) > plain.score(X[10_000:], y[10_000:]) - 0.01


def test_counts_and_rates_are_of_real_rows(taught):
    tree, X, y = taught
    rules, right = rse.export_rules(tree), pd.Series(tree.predict(X) == y).groupby(tree.apply(X))
    np.testing.assert_array_equal(rules.support, right.size().reindex(rules.index, fill_value=0))
    np.testing.assert_allclose(rules.rate, right.mean().reindex(rules.index))
    assert rse.export_text(tree).count("% taught)") == len(rules)


def test_a_leaf_with_no_rows_has_no_rate():
    X = np.arange(10.0)[:, None]
    tree = quick(max_leaf_nodes=2).fit(X, X[:, 0] > 4)
    tree.tree_ = tree.tree_.counted(X[:3], np.zeros(3, int))
    assert "True (0 rows; " in rse.export_text(tree)
    assert rse.export_rules(tree).rate.isna().tolist() == [False, True]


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


@pytest.mark.filterwarnings("ignore:lbfgs")
@pytest.mark.parametrize("classes", [(1, 2), ("died", "lived"), ("well", "died"), ("1", "0")])
@pytest.mark.parametrize("wrapped", ["plain", "pipeline", "grid"])
def test_a_teachers_class_weight_names_the_users_classes(classes, wrapped):
    weights = {classes[0]: 10}
    model = {
        "plain": LogisticRegression(class_weight=weights),
        "pipeline": make_pipeline(LogisticRegression(class_weight=weights)),
        "grid": GridSearchCV(LogisticRegression(), {"class_weight": [weights]}, cv=2),
    }[wrapped]
    tree = Distilled(teacher=model, random_state=0).fit(np.zeros((40, 1)), classes * 20)
    chances = dict(zip(tree.classes_, tree.predict_proba([[0]])[0], strict=True))
    assert chances[classes[0]] == pytest.approx(10 / 11, abs=0.01)


def test_a_teacher_that_is_frozen_or_weighs_an_unknown_class_is_refused():
    X, y = np.arange(40.0)[:, None], np.arange(40) // 20
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    for model in (frozen, make_pipeline(frozen)):
        with pytest.raises(ValueError, match="we fit it ourselves, on encoded columns"):
            Distilled(teacher=model).fit(X, y)
    with pytest.raises(ValueError, match=r"class_weight names \['died'\]"):
        Distilled(teacher=LogisticRegression(class_weight={"died": 2})).fit(X, y)


@pytest.mark.slow
@pytest.mark.parametrize("is_marked", [True, False])
def test_a_rare_class_gets_a_leaf_only_if_something_marks_it(is_marked):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 3))
    # The product favours the kernel model, which is blind to the flag.
    y = (X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=len(X)) > 0).astype(int)
    y[:15] = 2
    flag = np.roll(y == 2, 0 if is_marked else 100)
    X = np.c_[X, flag]
    labels = Distilled(random_state=0).fit(X, y).predict(X)
    assert np.flatnonzero(labels == 2).tolist() == (list(range(15)) if is_marked else [])
    assert (labels == y).mean() > 0.74


def test_a_sampled_table_keeps_its_rare_class_and_its_shares(monkeypatch):
    monkeypatch.setattr(teacher, "MOST_ROWS", 300)
    y = np.arange(5000) < 50
    tree = quick().fit(10.0 * y[:, None], y)
    assert tree.tree_.counts.tolist() == [[4950, 50], [4950, 0], [0, 50]]
    assert tree.tree_.value[0, 1] == pytest.approx(50, rel=0.15)


def test_synthetic_rows_values_are_real_ones(table):
    sample = rse.Sample.of(*table(0, 200, gaps=True))
    sample = replace(sample, X=sample.X[:100], y=sample.y[:100], weight=sample.weight[:100])
    made = teacher.synthetic_rows(sample, np.random.default_rng(0))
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
    monkeypatch.setattr(teacher, "N_SYNTHETIC", 1000)
    check(estimator)
