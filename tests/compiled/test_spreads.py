"""A user's spread in place of the variance."""

import operator

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import rse
from rse import RSETreeClassifier as Tree
from rse.compiled import buffers
from rse.compiled.functions import SlowCriterionWarning
from rse.search.settings import grid

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]
WEIGHTS = [None, np.arange(90) % 3, 0.1 + np.arange(90) % 7 / 3]


def variance(x, weight):
    mean = (weight * x).sum() / weight.sum()
    return (weight * (x - mean) ** 2).sum() / weight.sum()


def awkward(x, weight, power=1.0):
    """It reads the order, the origin and the number of the values, and spoils its arguments."""
    x -= x[0] / 2
    return (x[len(x) // 2] + x[-1]) ** power + 0.1 / weight.sum()


def tsallis(counts, q):
    return rse.tsallis(counts, q)


@pytest.mark.parametrize("scale", ["minmax", None])
@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("weight", WEIGHTS, ids=["none", "whole", "fractions"])
def test_the_variance_gives_the_papers_tree(table, same_tree, weight, gaps, scale):
    X, y = table(0, 90, gaps=gaps)
    setting = {"r": 2.2, "s": 2.4, "lam": 0.7, "mu": 0.1, "penalty_scale": scale}
    trees = Tree(spread=variance, **setting), Tree(**setting)
    same_tree(*(tree.fit(X, y, weight).tree_ for tree in trees))
    pd.testing.assert_frame_equal(
        rse.split_scores(X, y, spread=variance, sample_weight=weight, **setting),
        rse.split_scores(X, y, sample_weight=weight, **setting),
    )
    params = grid(r=[1, 3], lam=[0, 0.2, 5], min_samples_leaf=[1, 4])
    options = {"cv": 3, "sample_weight": weight, "penalty_scale": scale}
    np.testing.assert_array_equal(
        rse.sweep(X, y, params, spread=variance, **options), rse.sweep(X, y, params, **options)
    )


@pytest.mark.parametrize("pool_size", [16, buffers.POOL_SIZE])
@pytest.mark.parametrize("seed", range(3))
def test_the_compiled_and_the_plain_grower_agree(table, same_tree, monkeypatch, seed, pool_size):
    monkeypatch.setattr(buffers, "POOL_SIZE", pool_size)
    X, y = table(seed, 90, 2 + seed, gaps=seed != 1)
    tree = Tree(spread=awkward, lam=0.3, max_depth=3, penalty_scale=[None, "minmax"][seed > 0])
    if seed == 2:
        tree.set_params(criterion=tsallis, criterion_params={"q": 3.0})
    plain = clone(tree).set_params(grower="plain")
    same_tree(*(each.fit(X, y, WEIGHTS[seed]).tree_ for each in (tree, plain)))


@pytest.mark.parametrize("scoring", ["accuracy", "neg_log_loss"])
def test_a_sweep_of_its_parameter_scores_as_fitting_each_tree_does(table, scoring):
    X, y = table(1, 70, gaps=True)
    params = grid(lam=[0, 0.02, 0.1], max_depth=[2, 9], power=[2.0, 0.5, 1.0])
    together, apart = (
        rse.sweep(X, y, params, spread=awkward, cv=3, scoring=scoring, max_leaf_nodes=leaves)
        for leaves in (None, 1000)
    )
    np.testing.assert_allclose(together, apart)
    assert (together[0::3] != together[1::3]).any()  # the parameter matters


def test_it_is_taken_wherever_a_criterion_is(table, tmp_path):
    X, y = table(2, 80)
    forest = rse.RSEForestClassifier(4, lam=2, random_state=0, n_jobs=2)
    expected = forest.fit(X, y).predict_proba(X)
    assert (forest.set_params(spread=variance).fit(X, y).predict_proba(X) == expected).all()
    assert (forest.set_params(spread=awkward).fit(X, y).predict_proba(X) != expected).any()

    methods = [
        rse.Method(name, spread=spread, grid={"lam": [0.5, 3]})
        for name, spread in [("paper", None), ("variance", variance), ("awkward", awkward)]
    ]
    paper, same, other = rse.compare("glass", methods, repeats=1, inner_folds=2).tuning
    assert paper == same != other

    search = rse.RSESearchCV(methods[2], cv=2, random_state=0).fit(X, y)
    assert search.best_estimator_.spread is awkward
    rse.export_json(search, tmp_path / "tree.json")
    assert (rse.load_json(tmp_path / "tree.json").predict(X) == search.predict(X)).all()


def test_what_numba_computes_otherwise_runs_plain(table, same_tree):
    def halved(x, weight):
        return np.ptp(x) * operator.pow(2, -len(x))

    X, y = table(0, 30)
    tree = Tree(spread=halved, lam=9, max_depth=2)
    with pytest.warns(SlowCriterionWarning, match="the spread halved .* where Python gives"):
        nodes = tree.fit(X, y).tree_
    same_tree(nodes, tree.set_params(grower="plain").fit(X, y).tree_)


def test_refusals():
    X, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    with pytest.raises(ValueError, match=r"the spread <lambda> .* x = .*: it gave inf"):
        Tree(spread=lambda x, weight: np.inf, lam=1).fit(X, y)
    with pytest.raises(ValueError, match="no variance"):
        Tree(spread=variance, penalty=lambda x, y, weight: 0.0).fit(X, y)
    with pytest.raises(ValueError, match="tune lam"):
        rse.Method("idle", spread=variance, grid={"r": [1, 2]})
