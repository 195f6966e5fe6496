"""A user's entropy and second term."""

import math
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold

import rse
from rse import RSETreeClassifier as Tree
from rse.compiled import buffers
from rse.compiled.functions import SlowCriterionWarning
from rse.search.settings import grid

pytestmark = pytest.mark.filterwarnings("error")
FAVOURED = 0


def tsallis(counts, q):
    p = counts / counts.sum()
    return (1 - (p**q).sum()) / (q - 1)


def gini(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum()


def shannon(counts):
    p = counts[counts > 0] / counts.sum()
    return -(p * np.log(p)).sum()


def mean_shannon(left, right):
    n_left, n_right = left.sum(), right.sum()
    return (n_left * shannon(left) + n_right * shannon(right)) / (n_left + n_right)


def lopsided(counts, bias=1.0):
    """Neither symmetric nor concave, and not 0 for a pure node."""
    p = counts / counts.sum()
    return 1.5 - p.max() ** 3 + bias * 0.1 * p[0] + 0.01 / counts.sum()


def favouring(counts):
    p = counts / counts.sum()
    return 1 - p[FAVOURED] - p.max() ** 2 * counts[FAVOURED]


def variance(x, y, weight, gamma):
    if x.dtype.kind == "i":
        return 0.0
    means = np.bincount(y, weight * x) / np.maximum(np.bincount(y, weight), 1e-300)
    return gamma * np.average((x - means[y]) ** 2, weights=weight)


@pytest.mark.parametrize("weighted", [False, True])
def test_tsallis_gives_the_built_in_trees_and_scores(table, same_tree, weighted):
    X, y = table(0, 90, gaps=True)
    weight = np.random.default_rng(0).random(90) if weighted else None
    own, weights = {"criterion": tsallis, "criterion_params": {"q": 2.5}}, {"lam": 0.3, "mu": 0.2}
    trees = Tree(**own, **weights), Tree(r=2.5, **weights)
    same_tree(*(tree.fit(X, y, weight).tree_ for tree in trees))
    pd.testing.assert_frame_equal(
        rse.split_scores(X, y, **own, **weights), rse.split_scores(X, y, r=2.5, **weights)
    )
    params = grid(r=[0.3, 2.5, 4], lam=[0, 0.5], mu=[0, 0.2], min_samples_leaf=[1, 4])
    np.testing.assert_allclose(
        rse.sweep(
            X, y, params.rename(columns={"r": "q"}), criterion=tsallis, cv=3, sample_weight=weight
        ),
        rse.sweep(X, y, params, cv=3, sample_weight=weight),
    )


@pytest.mark.parametrize("pool_size", [16, buffers.POOL_SIZE])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_the_compiled_and_the_plain_grower_agree(table, same_tree, monkeypatch, seed, pool_size):
    monkeypatch.setattr(buffers, "POOL_SIZE", pool_size)
    X, y = table(seed, 45, 2 + seed, gaps=seed > 0)
    weight = [None, np.arange(45) % 3, 0.1 + np.arange(45) % 7 / 3, None][seed]
    setting = {"lam": 0.2 * (seed % 2), "mu": 0.1 * seed, "min_samples_leaf": 1 + seed // 2}
    tree = Tree(criterion=lopsided, min_weight_fraction_leaf=0.02 * seed, **setting)
    plain = clone(tree).set_params(grower="plain")
    same_tree(tree.fit(X, y, weight).tree_, plain.fit(X, y, weight).tree_)


def test_forgetting_its_values_changes_nothing(table, monkeypatch):
    X, y = table(1, 200)
    expected = rse.sweep(X, y, {"q": [0.5, 3]}, criterion=tsallis, cv=3)
    roomy = buffers.Memo.of

    def cramped(calls, pool):
        memo = roomy(calls, pool)
        return memo._replace(vectors=memo.vectors[: len(memo.vector_of)])

    monkeypatch.setattr(buffers, "POOL_SIZE", 32)
    monkeypatch.setattr(buffers.Memo, "of", cramped)
    assert (rse.sweep(X, y, {"q": [0.5, 3]}, criterion=tsallis, cv=3) == expected).all()


def test_searches_and_forests_take_it(table):
    X, y = table(2, 80)
    own = rse.RSESearchCV(rse.Method("T", criterion=tsallis, grid={"q": [0.5, 2, 3]}), cv=3)
    usual = rse.RSESearchCV(rse.Method("T", grid={"r": [0.5, 2, 3]}), cv=3)
    own, usual = (search.set_params(random_state=0).fit(X, y) for search in (own, usual))
    assert own.best_params_ == {"q": usual.best_params_["r"], "lam": 0, "mu": 0}
    assert rse.export_text(own) == rse.export_text(usual)

    method = rse.Method("T", criterion=tsallis, bounds={"q": (1.5, 4)}, grid={"max_depth": [1, 3]})
    search = rse.RSESearchCV(method, cv=3, n_evaluations=128, random_state=0).fit(X, y)
    assert search.history_.evaluations.tolist() == [80, 128]
    again = rse.sweep(X, y, [search.best_params_], criterion=tsallis, cv=3)
    assert search.best_score_ == pytest.approx(again.mean())

    forest = rse.RSEForestClassifier(4, max_features=None, tie_break="first", random_state=0)
    expected = forest.set_params(r=3).fit(X, y).predict_proba(X)
    forest.set_params(criterion=tsallis, criterion_params={"q": 3.0}, n_jobs=2)
    np.testing.assert_array_equal(forest.fit(X, y).predict_proba(X), expected)


@pytest.mark.slow
def test_a_changed_global_is_compiled_in(table, monkeypatch, same_tree):
    X, y = table(0)
    for favoured in (0, 2):
        monkeypatch.setitem(globals(), "FAVOURED", favoured)
        tree = Tree(criterion=favouring, max_depth=2).fit(X, y)
        measure = tree.measure()
        same_tree(tree.tree_, rse.grow(rse.Sample.of(X, y), measure, measure=measure, max_depth=2))


@pytest.mark.slow
def test_what_numba_cannot_compile_works_with_one_warning(table):
    def wrapped(counts, q):
        return (1 - math.fsum((counts / counts.sum()) ** q)) / (q - 1)

    X, y = table(0, 30)
    search = rse.RSESearchCV(rse.Method("T", criterion=wrapped, grid={"q": [0.5, 3]}), cv=2)
    with pytest.warns(SlowCriterionWarning, match="wrapped.*numba cannot compile it: .+") as seen:
        search.set_params(random_state=0, max_depth=2).fit(X, y)
    assert len(seen) == 1
    expected = rse.sweep(X, y, {"r": [0.5, 3]}, cv=2, max_depth=2).mean(axis=1)
    assert search.cv_results_["mean_test_score"] == pytest.approx(expected)


@pytest.mark.slow
def test_a_failure_names_the_function_and_the_counts():
    def naive(counts):
        p = counts / counts.sum()
        return -(p * np.log(p)).sum()

    def fussy(counts, most):
        if counts[0] > most:
            raise ValueError("too many")
        return 0.0

    X, y = np.arange(8.0)[:, None], [0, 0, 0, 0, 1, 1, 1, 1]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # noqa: SIM117
        with pytest.raises(ValueError, match=r"naive .* counts = \[1.0, 0.0\]: it gave nan"):
            Tree(criterion=naive).fit(X, y)
    with pytest.raises(ValueError, match=r"fussy .* counts = \[3.0, .*most = 2: too many"):
        rse.sweep(X, y, {"most": [9, 2]}, criterion=fussy, cv=[(range(8), range(8))])


def test_the_papers_variance_as_a_users_penalty(table, same_tree):
    X, y = table(3, 30)
    weight = 1 + np.arange(30) % 3
    own = Tree(penalty=variance, criterion_params={"gamma": 4.0}, max_depth=3).fit(X, y, weight)
    same_tree(own.tree_, Tree(lam=4.0, max_depth=3).fit(X, y, weight).tree_)
    np.testing.assert_array_equal(
        rse.sweep(X, y, {"gamma": [0, 4]}, penalty=variance, cv=2, max_depth=2),
        rse.sweep(X, y, {"lam": [0, 4]}, cv=2, max_depth=2),
    )


def test_a_parameter_with_one_of_our_names():
    def needs(counts, r): ...

    def has(counts, r=1.5): ...

    def short(p, r): ...

    assert Tree(criterion=needs, r=3).measure().entropy.keywords == {"r": 3}
    assert Tree(criterion=short, r=3).measure().entropy.keywords == {"r": 3}
    assert Tree(criterion=has, r=3).measure().entropy.keywords == {}


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"criterion": tsallis}, "'q' needs a value"),
        ({"criterion": tsallis, "criterion_params": {"k": 1}}, r"has \['k'\].*take \['q'\]"),
        ({"criterion": lambda l, r: 0.0}, "left and right"),  # noqa: E741
        ({"criterion": lambda left_counts, right_counts: 0.0}, "needs a value.*left and right"),
        ({"criterion": lambda right, left: 0.0}, "left and right"),
        ({"criterion_params": {"q": 1}}, r"has \['q'\]"),
        ({"penalty": variance, "criterion_params": {"gamma": 1}, "lam": 1}, "penalty replaces"),
        ({"penalty": lambda x, y, weight: np.nan}, r"penalty <lambda> .* x = \[0.0\]"),
    ],
)
def test_refusals(setting, cause):
    with pytest.raises(ValueError, match=cause):
        Tree(**setting).fit([[0], [1]], [0, 1])


@pytest.mark.slow
@pytest.mark.parametrize("name", rse.dataset_names())
def test_gini_and_shannon_as_users_write_them_are_gn_and_se(same_tree, name):
    X, y = rse.load_dataset(name)
    folds = list(KFold(3, shuffle=True, random_state=0).split(X))
    limits = {"min_samples_leaf": [1, 3], "max_depth": [None, 15]}
    for criterion, r in [(gini, 2), (mean_shannon, 1)]:
        same_tree(Tree(criterion=criterion).fit(X, y).tree_, Tree(r=r).fit(X, y).tree_)
        np.testing.assert_array_equal(
            rse.sweep(X, y, limits, criterion=criterion, cv=folds, scoring="confusion"),
            rse.sweep(X, y, limits | {"r": r}, cv=folds, scoring="confusion"),
        )


def test_a_sweep_refuses_a_column_that_would_do_nothing(table):
    with pytest.raises(ValueError, match=r"\['r'\], which this criterion does not take"):
        rse.sweep(*table(0), {"r": [1], "q": [2]}, criterion=tsallis, cv=2)
