import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from rse import RSETreeClassifier as Tree

# One column and unequal weights leave no ties, which scikit-learn breaks at random. The
# weights sum exactly, or it would split pure nodes.
RNG = np.random.default_rng(0)
X, Y, WEIGHT = (
    np.arange(60.0)[:, None],
    RNG.integers(3, size=60),
    RNG.integers(512, 2048, 60) / 1024,
)


@pytest.mark.parametrize(("r", "criterion", "unit"), [(2, "gini", 1), (1, "entropy", np.log(2))])
def test_path_and_trees_are_scikit_learns(r, criterion, unit):
    peer = DecisionTreeClassifier(criterion=criterion)
    expected = peer.cost_complexity_pruning_path(X, Y, WEIGHT)
    path = Tree(r=r, ccp_alpha=0.3).cost_complexity_pruning_path(X, Y, WEIGHT)
    np.testing.assert_allclose(path.ccp_alphas, unit * expected.ccp_alphas, atol=1e-12)
    np.testing.assert_allclose(path.impurities, unit * expected.impurities, atol=1e-12)
    for alpha in path.ccp_alphas:
        peer.set_params(ccp_alpha=alpha / unit * (1 + 1e-9)).fit(X, Y, WEIGHT)
        ours = Tree(r=r, ccp_alpha=alpha).fit(X, Y, WEIGHT)
        np.testing.assert_array_equal(ours.apply(X), peer.apply(X))


@pytest.mark.parametrize(("r", "s"), [(0.2, 9), (9, 0.05), (10, 10)])
def test_the_path_rises_to_one_leaf_for_any_entropy(table, r, s):
    data, tree = table(0, 80, gaps=True), Tree(r=r, s=s, lam=0.5, mu=0.5, min_samples_leaf=2)
    path = tree.cost_complexity_pruning_path(*data)
    leaves = [tree.set_params(ccp_alpha=a).fit(*data).get_n_leaves() for a in path.ccp_alphas]
    assert (np.diff([path.ccp_alphas, path.impurities, np.negative(leaves)]) >= 0).all()
    assert leaves[0] > leaves[-1] == 1


def test_zero_keeps_even_a_split_that_gains_nothing():
    data = [[0], [0], [1], [1]], [0, 1, 0, 1]
    assert [Tree(ccp_alpha=a).fit(*data).get_n_leaves() for a in (0, 1e-300)] == [2, 1]


def test_the_path_of_one_leaf():
    path = Tree().cost_complexity_pruning_path([[0], [0]], [0, 1])
    assert (path.ccp_alphas.tolist(), path.impurities.tolist()) == ([0], [0.5])
