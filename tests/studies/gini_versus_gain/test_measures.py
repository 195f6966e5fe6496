from math import log2

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from rse.studies.gini_versus_gain import measures

# Quinlan's (1986) outlook column, whose gain he gives as 0.246 and split information as 1.577.
OUTLOOK = [[2, 3], [4, 0], [3, 2]]
GAIN = log2(14) - (9 * log2(9) + 5 * log2(5)) / 14 - 10 / 14 * (log2(5) - 0.4 - 0.6 * log2(3))
SPREAD = log2(14) - (10 * log2(5) + 8) / 14


@pytest.mark.parametrize(
    ("measure", "multiway", "perfect"),
    [
        (measures.gini_split, 12 / 35, 0),
        (measures.gini_gain, 45 / 98 - 12 / 35, 0.5),
        (measures.information_gain, GAIN, 1),
        (measures.split_information, SPREAD, 1),
        (measures.gain_ratio, GAIN / SPREAD, 1),
    ],
)
def test_worked_values(measure, multiway, perfect):
    assert measure(OUTLOOK) == pytest.approx(multiway)
    assert measure([[4, 0], [0, 4]]) == pytest.approx(perfect)
    with_empty_parts = np.pad(OUTLOOK, (0, 1))
    assert measure([with_empty_parts] * 2) == pytest.approx([multiway] * 2)


@pytest.mark.parametrize("table", [OUTLOOK, [[5, 1], [2, 7]], [[1, 2, 3], [4, 0, 1], [2, 2, 9]]])
def test_p_value_is_scipys(table):
    expected = chi2_contingency(table, correction=False).pvalue
    assert measures.chi_squared_p(table) == pytest.approx(expected)
    assert measures.chi_squared_p(np.pad(table, 1)) == pytest.approx(expected)


def test_one_branch_says_nothing():
    assert measures.gain_ratio([[3, 4]]) == 0
    assert measures.chi_squared_p([[3, 4]]) == 1


@pytest.mark.parametrize("table", [[1, 2], [[0, 0]], [[3, -1]], [[np.nan, 1]]])
def test_what_is_not_a_table_is_refused(table):
    with pytest.raises(ValueError, match="branches × classes"):
        measures.information_gain(table)


def test_tests_are_scored_from_rows():
    branch = pd.Series(np.repeat(list("aabbcc"), np.ravel(OUTLOOK)))
    y = pd.Series(np.repeat([0, 1] * 3, np.ravel(OUTLOOK)))
    row = measures.score_tests({"outlook": branch}, y).loc["outlook"]
    assert row.tolist() == pytest.approx([3, 12 / 35, GAIN, SPREAD, GAIN / SPREAD])
