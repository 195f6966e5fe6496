from math import log2

import numpy as np
import pytest
from sklearn.feature_selection import chi2, f_classif, r_regression
from sklearn.metrics import normalized_mutual_info_score

from rse.studies.attribute_selection import filters
from rse.studies.attribute_selection.filters import FILTERS

# The class means are 0.5 and 5, the mean is 2.75, and the range is 7.
COLUMN, CLASSES = np.array([[0.0], [1.0], [3.0], [7.0]]), np.array(["a", "a", "b", "b"])
WORKED = {
    "variance": 59 / 4 - 2.75**2,
    "mean absolute difference": (2.75 + 1.75 + 0.25 + 4.25) / 4,
    "variance ratio": 3.75 / (1 * 2 * 4 * 8) ** 0.25,
    "ReliefF": ((5 - 1) + (4 - 1) + (2.5 - 4) + (6.5 - 4)) / 4 / 7,
    "Fisher score": 2.25**2 / ((0.25 + 4) / 2),
    "chi-squared": 2 * 4.5**2 / 5.5,
    "correlation": 2.25 / (59 / 4 - 2.75**2) ** 0.5,
    "fast correlation": 2 * 1 / (log2(4) + 1),
    "Separation Measure": 4.5,
}


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1, 2, 3], [25, 14, 4, 1])
    return rng.normal(size=(44, 3)) + y[:, None] * [0, 0.5, 2], y


@pytest.mark.parametrize("name", FILTERS)
def test_worked_value_beside_a_negative_and_a_constant_column(name):
    X = np.hstack([COLUMN, np.full((4, 1), -0.1)])
    assert FILTERS[name](X, CLASSES) == pytest.approx([WORKED[name], 0])
    assert FILTERS[name](X - 100, CLASSES) == pytest.approx([WORKED[name], 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILTERS)
def test_tiny_nodes(name):
    assert FILTERS[name]([[1, 2]], [0]).tolist() == [0, 0]
    assert FILTERS[name]([[1, 2], [1, 2]], [0, 1]).tolist() == [0, 0]
    constant, separating = FILTERS[name]([[1, -2], [1, 5]], [3, 7])
    assert constant == 0 < separating < np.inf


@pytest.mark.parametrize(("X", "y"), [([[np.nan], [1]], [0, 1]), ([1, 2], [0, 1]), ([[1]], [0, 1])])
def test_bad_tables_are_refused(X, y):
    with pytest.raises(ValueError, match="finite numbers, and a class for each row"):
        filters.variance(X, y)


def test_against_scikit_learn(rows):
    X, y = rows
    assert filters.chi_squared(X, y) == pytest.approx(chi2(X - X.min(axis=0), y)[0])
    assert filters.fisher_score(X, y) == pytest.approx(f_classif(X, y)[0] * 3 / 40)
    expected = sum(np.mean(y == k) * np.abs(r_regression(X, y == k)) for k in range(4))
    assert filters.correlation(X, y) == pytest.approx(expected)
    codes = (X > 0).astype(int)
    expected = [normalized_mutual_info_score(column, y) for column in codes.T]
    assert filters.symmetrical_uncertainty(codes, y) == pytest.approx(expected)


def test_relief_against_a_plain_loop(rows):
    X, y = rows
    expected = np.zeros(3)
    for i, row in enumerate(X):
        gaps = np.abs(X - row) / np.ptp(X, axis=0)
        for k in range(4):
            near = sorted((gaps[j] for j in range(44) if y[j] == k and j != i), key=sum)[:10]
            weight = -1 if k == y[i] else np.mean(y == k) / np.mean(y != y[i])
            expected += weight * sum(near) / max(len(near), 1) / 44
    assert filters.relief_f(X, y) == pytest.approx(expected)


def test_fast_correlation_drops_a_copy_but_keeps_a_complement():
    a, b = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    assert filters.fast_correlation(np.c_[a, -a, b], 2 * a + b) == pytest.approx([2 / 3, 0, 2 / 3])


def test_separation_of_three_classes():
    assert filters.separation_measure([[0], [1], [5]], [0, 1, 2]) == pytest.approx([10 / 3])


def test_rounding_does_not_break_a_tie():
    assert filters.first_highest(np.array([0.1, 0.3, 0.1 + 0.2])) == 1
