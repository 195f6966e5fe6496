import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, get_scorer
from sklearn.model_selection import ShuffleSplit

import rse
from rse.search.fast_scores import SCORES
from rse.search.folds import make_folds
from rse.search.sweeps import Sweeper

pytestmark = pytest.mark.filterwarnings("ignore:levels unseen", "ignore:Precision is ill-defined")

SETTINGS = [
    {"r": 2.0, "s": 1.0, "lam": 0.0, "mu": 0.0, "max_depth": None, "min_samples_leaf": 1},
    {"r": 10.0, "s": 10.0, "lam": 0.0, "mu": 0.4, "max_depth": 3, "min_samples_leaf": 2},
    {"r": 1.0, "s": 1.0, "lam": 0.9, "mu": 0.0, "max_depth": 6, "min_samples_leaf": 7},
    {"r": 2.0, "s": 1.0, "lam": 0.0, "mu": 0.0, "max_depth": 1, "min_samples_leaf": 1},
    {"r": 0.3, "s": 6.0, "lam": 0.5, "mu": 0.5, "max_depth": None, "min_samples_leaf": 3},
    {"r": 2.0, "s": 1.0, "lam": 0.0, "mu": 0.0, "max_depth": None, "min_samples_leaf": 500},
]


def one_at_a_time(X, y, folds, scorer, weight=None, settings=SETTINGS, **options):
    weight = np.ones(len(y)) if weight is None else weight

    def score(setting, train, test):
        tree = rse.RSETreeClassifier(**setting, **options)
        tree.fit(X.iloc[train], y[train], weight[train])
        return scorer(tree, X.iloc[test], y[test], sample_weight=weight[test])

    return np.array([[score(setting, *fold) for fold in folds] for setting in settings])


def confusion(tree, X, y, sample_weight):
    return confusion_matrix(y, tree.predict(X), labels=range(3), sample_weight=sample_weight)


@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 2.5, 1: 0}])
@pytest.mark.parametrize("weights", [None, [0, 1, 2, 3], [0.1, 0.7, 1.3]])
def test_equal_to_single_fits(table, weights, class_weight):
    X, y = table(1, 90, gaps=True)
    weight = None if weights is None else np.random.default_rng(0).choice(weights, len(y))
    folds = make_folds(2, X, y)
    found = rse.sweep(
        X, y, SETTINGS, cv=folds, scoring="confusion", sample_weight=weight,
        class_weight=class_weight,
    )  # fmt: skip
    expected = one_at_a_time(X, y, folds, confusion, weight, class_weight=class_weight)
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("scoring", [*SCORES, "neg_log_loss", "neg_brier_score", "roc_auc_ovr"])
def test_scorings_are_scikit_learns(table, scoring):
    if scoring == "neg_brier_score":
        pytest.importorskip("sklearn", "1.7")  # the first to score more than two classes
    X, y = table(2, 60)
    weight, folds = np.random.default_rng(0).random(60), make_folds(2, X, y)
    found = rse.sweep(X, y, SETTINGS[:3], cv=folds, scoring=scoring, sample_weight=weight)
    expected = one_at_a_time(X, y, folds, get_scorer(scoring), weight, SETTINGS[:3])
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize(("labels", "weighted"), [([0, 1], False), ([1, 2], True)])
@pytest.mark.parametrize(
    "scoring",
    [
        "roc_auc",
        "average_precision",
        "neg_log_loss",
        "neg_brier_score",
        "recall",
        "precision",
        "f1",
    ],
)
def test_scores_of_two_classes_need_no_fitted_trees(table, monkeypatch, scoring, labels, weighted):
    X, y = table(2, 90, 2, gaps=True)
    y, folds = np.array(labels)[y], make_folds(2, X, y)
    weight = np.random.default_rng(0).integers(1, 4, 90) if weighted else None
    settings = [SETTINGS[0], *SETTINGS]
    expected = one_at_a_time(X, y, folds, get_scorer(scoring), weight, settings)
    monkeypatch.delattr(Sweeper, "_in_turn")
    found = rse.sweep(X, y, settings, cv=folds, scoring=scoring, sample_weight=weight)
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_log_loss_with_a_class_rarer_than_the_folds():
    y = np.repeat([0, 1, 2], [10, 10, 1])
    found = rse.sweep(y[:, None], y, {"r": [2]}, cv=5, scoring="neg_log_loss")[0]
    # The fold that tests the lone row has never seen its class.
    assert sorted(found) == pytest.approx([np.log(np.finfo(float).eps) / 5, 0, 0, 0, 0])


@pytest.mark.filterwarnings("ignore:F-score is ill-defined")
def test_a_class_whose_test_rows_weigh_nothing_counts_in_a_macro_average():
    y, fold = np.tile([0, 1, 2], 2), ([0, 1, 2], [3, 4, 5])
    options = {"cv": [fold], "scoring": "f1_macro", "sample_weight": [1, 1, 1, 1, 1, 0]}
    assert rse.sweep(y[:, None], y, {"r": [2]}, **options).item() == pytest.approx(2 / 3)


@pytest.mark.parametrize("seed", range(5))
def test_grouped_folds_are_stratified(seed):
    groups = np.repeat(np.arange(30), 4)
    y = np.isin(groups, [3, 9, 14, 20, 22, 29])
    assert all(y[test].any() for _, test in make_folds(5, y[:, None], y, groups, seed))


def test_grouped_folds_are_the_same_in_every_version():
    groups = np.repeat(list("lkjihgfedcba"), 2)
    folds = make_folds(3, groups[:, None], groups < "d", groups, 1)
    assert ["".join(np.unique(groups[test])) for _, test in folds] == ["chjk", "bdil", "aefg"]


def test_repeated_rows_and_a_fold_that_lacks_a_class_and_a_level(table):
    X, y = table(3, 80, gaps=True)
    allowed = np.flatnonzero((y > 0) & (X.level != "a"))
    folds = [(np.random.default_rng(0).choice(allowed, 60), np.r_[0:80, 0:9])]
    options = {"penalty_scale": None, "categorical_features": ["whole"], "min_samples_split": 8}
    options["min_weight_fraction_leaf"] = 0.05
    found = rse.sweep(X, y, SETTINGS, cv=folds, scoring="confusion", **options)
    np.testing.assert_allclose(found, one_at_a_time(X, y, folds, confusion, **options))


def test_threads_and_chunks_change_nothing(table, monkeypatch):
    X, y = table(4, 80)
    params = pd.DataFrame(np.random.default_rng(0).random((50, 3)) * 5, columns=["r", "s", "mu"])
    for cv in (3, ShuffleSplit(1, test_size=0.5, random_state=0)):
        alone = rse.sweep(X, y, params, cv=cv)
        np.testing.assert_array_equal(rse.sweep(X, y, params, cv=cv, n_jobs=2), alone)
    monkeypatch.setattr(Sweeper, "_n_chunks", lambda self, *_: 7)
    np.testing.assert_array_equal(rse.sweep(X, y, params, cv=cv), alone)


def test_limits_as_arguments_or_columns(table):
    X, y, limits = *table(5), {"max_depth": 2, "min_samples_leaf": 4}
    as_columns = rse.sweep(X, y, [{"r": 3, **limits}], cv=3)
    np.testing.assert_array_equal(rse.sweep(X, y, {"r": [3]}, cv=3, **limits), as_columns)


@pytest.mark.parametrize("cv", [5, None])
def test_folds_of_a_sorted_table_are_stratified_shuffled_and_seeded(cv):
    X, y = np.zeros((50, 1)), np.repeat(["a", "b"], 25)
    tests = [test.tolist() for _, test in make_folds(cv, X, y)]
    assert [(y[test] == "a").sum() for test in tests] == [5] * 5
    assert tests[0][:5] != [0, 1, 2, 3, 4]
    assert tests == [test.tolist() for _, test in make_folds(cv, X, y)]
    assert tests != [test.tolist() for _, test in make_folds(cv, X, y, random_state=1)]


def test_groups_stay_whole(table):
    groups = np.arange(40) // 4
    for train, test in make_folds(3, *table(0), groups):
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"params": {"alpha": [1]}}, "alpha"),
        ({"params": {"r": []}}, "no rows"),
        ({"params": {"r": [1, 0]}}, "r must be positive"),
        ({"params": {"s": [1, None]}}, "s must be a finite"),
        ({"params": {"r": ["high"]}}, "r must hold numbers"),
        ({"params": {"max_depth": [2.5]}}, "max_depth must be a whole"),
        ({"min_samples_leaf": 0}, "min_samples_leaf"),
        ({"min_weight_fraction_leaf": 0.6}, "min_weight_fraction_leaf"),
        ({"cv": []}, "no folds"),
        ({"cv": [([0, 1], [99])]}, "row numbers below 40"),
        ({"cv": [([0, 1], [])]}, "no test rows"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"class_weight": "even"}, "class_weight"),
        ({"sample_weight": [1, 2]}, "sample_weight"),
    ],
)
def test_refusals(table, change, cause):
    with pytest.raises(ValueError, match=cause):
        rse.sweep(*table(0), **{"params": {"r": [2]}, "cv": 2} | change)
