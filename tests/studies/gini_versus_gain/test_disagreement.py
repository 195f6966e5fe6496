from fractions import Fraction
from itertools import product
from math import prod

import numpy as np
import pytest

import rse
from rse.studies.gini_versus_gain import disagreement


def rs(r, s):
    """A test's score in fractions, less its additive constant."""
    return lambda test: -sum(sum(c) * sum(Fraction(k, sum(c)) ** r for k in c) ** s for c in test)


def entropy(test):
    """Two to the power of the entropy left, times the rows, which is a fraction."""
    return prod(Fraction(sum(c) ** sum(c), prod(k**k for k in c)) for c in test)


def exact_counts(n, rival):
    pairs = opposed = 0
    for first in range(1, n):
        sides = product(range(first + 1), range(n - first + 1))
        tests = [((a, b), (first - a, n - first - b)) for a, b in sides if 0 < a + b < n]
        scores = [(rs(2, 1)(test), rival(test)) for test in tests]
        pairs += len(tests) ** 2
        opposed += sum((g - h) * (e - f) < 0 for (g, e), (h, f) in product(scores, repeat=2))
    return [pairs, opposed]


@pytest.mark.parametrize("n", [2, 9, 10])
def test_counts_equal_those_of_exact_arithmetic(n):
    row = disagreement.by_size([n]).loc[n]
    assert [row.pairs, row.opposed] == exact_counts(n, entropy)


def test_about_two_percent():
    assert disagreement.by_size([10, 20, 50]).percent.round(2).tolist() == [1.37, 2.38, 2.14]


def test_one_row_is_refused():
    with pytest.raises(ValueError, match="at least 2 rows"):
        disagreement.by_size([1])


def test_the_map_has_r_across_and_survives_saturation():
    plane = disagreement.by_setting(7, [1.0, 2.0, 8.0], n_jobs=1)
    assert plane.loc[1.0, 2.0] == 0
    assert plane[1.0].nunique() == 1
    pairs, opposed = exact_counts(7, rs(2, 8))
    assert plane.loc[8.0, 2.0] == pytest.approx(100 * opposed / pairs)
    pairs, opposed = exact_counts(6, rs(8, 2))
    assert disagreement.percent_opposed(6, 8, 2) == pytest.approx(100 * opposed / pairs)


def test_each_test_has_its_place():
    table = disagreement.by_test(4, 6)
    tests = disagreement.binary_tests(4, 6)
    assert table.isna().to_numpy().nonzero()[1].tolist() == [0, 6]
    for test, rivals in zip(tests, disagreement.opposed(tests), strict=True):
        assert table.loc[tuple(test[0])] == pytest.approx(100 * rivals.mean())


def root_differs(first, second):
    """Six rows of each class, and two columns that send these counts left."""
    X = np.vstack([np.arange(6)[:, None] >= pair for pair in zip(first, second, strict=True)])
    sample = rse.Sample.of(X.astype(float), np.repeat([0, 1], 6))
    return disagreement.compare_at_nodes(sample, disagreement._rivals("Iris"), 1, 1)


def test_a_node_differs_only_where_no_split_is_best_for_both():
    one, other = ((1, 0), (5, 6)), ((4, 2), (2, 4))
    assert (rs(2, 1)(one) < rs(2, 1)(other)) != (entropy(one) < entropy(other))
    assert root_differs(one[0], other[0]).differs.tolist() == [True, True]
    assert root_differs((6, 0), (4, 1)).differs.tolist() == [False, False]
    assert root_differs((2, 0), (0, 2)).differs.tolist() == [False, False]


def test_real_trees_are_ginis_and_use_table_4_where_it_has_a_row():
    nodes = disagreement.in_real_trees(["wine", "Iris"], 2, 3, n_jobs=1)
    assert nodes.groupby("dataset").method.nunique().to_dict() == {"Iris": 2, "Wine": 4}
    tree = rse.grow(rse.Sample.of(*rse.load_dataset("Wine")), rse.TwoTerm(), max_depth=2)
    rows = nodes.query("dataset == 'Wine' and method == 'SE'").rows
    assert rows.tolist() == tree.n_rows[~tree.is_leaf].tolist()
