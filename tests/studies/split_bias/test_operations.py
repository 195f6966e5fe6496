import pytest
from scipy.special import stirling2

import rse
from rse.studies.split_bias import operations


def test_groupings_are_stirling_numbers():
    assert [operations.groupings(c) for c in range(1, 9)] == [
        stirling2(c, 2, exact=True) for c in range(1, 9)
    ]


def test_worked_counts():
    assert operations.predicted([3, 4]) == (3 + 7) + 2 * 7
    assert operations.predicted([3, 4], [2]) == (3 + 7 + 1) + 2 * (7 + 1) + 4 * 1


@pytest.mark.parametrize(("m", "n"), [(1, 1), (3, 10)])
def test_the_increase_is_their_closed_form(m, n):
    increase = operations.predicted([4] * m, [4] * n) - operations.predicted([4] * m)
    assert increase == (2 ** (m + 1) - 1) * n * 7


def test_our_count_on_xor():
    # Two thresholds at the root, then one in each child.
    assert operations.evaluated(rse.Sample.of([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])) == 4


def test_a_noise_column_costs_its_levels_at_each_inner_node():
    table = operations.with_noise_columns(
        [0, 2], n_effective=2, levels=3, n_rows=200, wrong=0.1, seed=0
    )
    formula, clean, noisy = table.loc[2] - table.loc[0]
    assert (formula, clean) == (2 * 7 * 3, 2 * 3 * 3)
    assert noisy > clean
