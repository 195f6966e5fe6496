"""Criteria that score a whole split."""

import numpy as np
import pytest

import rse
from rse import RSETreeClassifier as Tree
from rse.compiled import buffers
from rse.criterion import gain_ratio
from rse.search.settings import grid

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.slow]


def hellinger(left, right):
    return -np.sqrt(np.sum((np.sqrt(left / left.sum()) - np.sqrt(right / right.sum())) ** 2))


def lopsided(left, right, bias=0.5):
    """It tells the children, and the classes, apart; and it spoils its arguments."""
    left /= left.sum()
    right /= right.sum()
    return -(np.abs(left - right).sum() + bias * left[0])


def mean_shannon(left, right):
    total = 0.0
    for side in (left, right):
        total -= (side[side > 0] * np.log(side[side > 0] / side.sum())).sum()
    return total / (left.sum() + right.sum())


@pytest.mark.parametrize("pool_size", [16, buffers.POOL_SIZE])
@pytest.mark.parametrize("seed", range(4))
def test_the_compiled_and_the_plain_grower_agree(table, same_tree, monkeypatch, seed, pool_size):
    monkeypatch.setattr(buffers, "POOL_SIZE", pool_size)
    X, y = table(seed, 45, 2 + seed, gaps=seed > 0)
    weight = [None, np.arange(45) % 3, 0.1 + np.arange(45) % 7 / 3, None][seed]
    leaf = 1 + seed // 2
    tree = Tree(criterion=lopsided, lam=0.2 * (seed % 2), mu=0.1 * seed, min_samples_leaf=leaf)
    measure, sample = tree.measure(), rse.Sample.of(X, y, weight)
    plain = rse.grow(sample, measure, measure=measure, min_samples_leaf=leaf)
    same_tree(tree.fit(X, y, weight).tree_, plain)


def test_the_second_term_the_impurity_and_pruning_are_shannons(table, same_tree):
    X, y = table(0, 90, gaps=True)
    setting = {"lam": 0.3, "mu": 0.2, "ccp_alpha": 0.02}
    trees = Tree(criterion=mean_shannon, **setting), Tree(r=1, **setting)
    same_tree(*(tree.fit(X, y).tree_ for tree in trees))


def test_a_sweep_scores_as_fitting_each_tree_does(table):
    X, y = table(1, 70, gaps=True)
    params = grid(bias=[0, 2], min_samples_leaf=[4, 1], max_depth=[2, 9], mu=[0, 0.1])
    together, apart = (
        rse.sweep(X, y, params, criterion=lopsided, cv=3, scoring=scoring, n_jobs=2)
        for scoring in ("accuracy", lambda tree, X, y: tree.score(X, y))
    )
    np.testing.assert_allclose(together, apart)


def test_it_is_taken_wherever_an_entropy_is():
    X, y = np.arange(4.0)[:, None], [0, 0, 1, 1]
    scores = rse.split_scores(X, y, criterion=hellinger).score
    side = np.sqrt((1 - 3**-0.5) ** 2 + 2 / 3)
    assert scores.tolist() == pytest.approx([-side, -(2**0.5), -side])
    X, y = rse.load_dataset("wine")
    forest = rse.RSEForestClassifier(3, max_features=None, tie_break="first", random_state=0)
    by_gini = forest.fit(X, y).predict_proba(X)
    votes = forest.set_params(criterion=hellinger, n_jobs=2).fit(X, y).predict_proba(X)
    assert (votes != by_gini).any()
    assert (votes == forest.set_params(grower="plain").fit(X, y).predict_proba(X)).all()
    method = rse.Method("H", criterion=hellinger, grid={"max_depth": [1, 8]})
    assert rse.compare("wine", method, repeats=1).max_depth.item() == 8


def test_a_failure_names_both_children():
    def fussy(left, right):
        return np.nan if left[1] == 2 else 0.0

    with pytest.raises(ValueError, match=r"fussy .* left = \[4.0, 2.0\], right = \[0.0, 2.0\]"):
        Tree(criterion=fussy).fit(np.arange(8.0)[:, None], [0, 0, 0, 0, 1, 1, 1, 1])


@pytest.mark.parametrize("name", ["Glass", "Car", "Hepatitis"])
def test_the_gain_ratio_keeps_its_trees(same_tree, name):
    X, y = rse.load_dataset(name)
    plain = rse.grow(
        rse.Sample.of(X, y),
        lambda node: node.best(lambda candidates: -gain_ratio(candidates)),
        measure=rse.TwoTerm(r=1.0),
    )
    same_tree(Tree(criterion="gain_ratio").fit(X, y).tree_, plain)
