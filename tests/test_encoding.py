from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix

from rse import Sample


@pytest.mark.parametrize(
    ("column", "levels", "values"),
    [
        (["b", None, "a"], ["a", "b"], [1, 2, 0]),
        (pd.Categorical(["b", None, "a"], ["z", "b", "a"], ordered=True), ["a", "b"], [1, 2, 0]),
        (pd.array([True, None, False]), [False, True], [1, 2, 0]),
        ([True, None, False], [False, True], [1, 2, 0]),
        (["a", 10, 9], [9, 10, "a"], [2, 1, 0]),
        (pd.array([2, None, 1], "UInt8"), None, [2, np.nan, 1]),
        (pd.Series([2, pd.NA, 1.5], dtype=object), None, [2, np.nan, 1.5]),
        (pd.Series([2, pd.NaT, 1], dtype=object), None, [2, np.nan, 1]),
        ([Decimal("2.5"), None, Decimal(1)], None, [2.5, np.nan, 1]),
        ([None] * 3, None, [np.nan] * 3),
    ],
)
def test_kinds_of_column(column, levels, values):
    X = pd.DataFrame({"x": column})
    before = X.copy()
    sample = Sample.of(X, [0, 1, 0])
    assert sample.columns.levels == [levels]
    np.testing.assert_array_equal(sample.X[:, 0], values)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("make", [list, lambda rows: np.array(rows, dtype=object)])
def test_rows_that_mix_numbers_and_text(make):
    assert Sample.of(make([[1.5, "b"], [None, "a"]]), [0, 1]).columns.levels == [None, ["a", "b"]]


def test_masked_values_are_gaps():
    X = np.ma.masked_equal([[1], [-999]], -999)
    np.testing.assert_array_equal(Sample.of(X, [0, 1]).X, [[1], [np.nan]])


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        ([1, 2], "2D array"),
        (pd.DataFrame(index=[0, 1]), "0 columns"),
        (pd.DataFrame({"z": [1j, 2]}), "Complex.*'z'"),
        (pd.DataFrame({"z": [[1], [2]]}), "'z'"),
        (pd.DataFrame({"z": pd.Series([10**400, 1], dtype=object)}), "'z'"),
        (csr_matrix(np.eye(2)), "Sparse"),
        ([[1], [2], [3]], "3 rows but y has 2"),
    ],
)
def test_bad_tables(X, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        Sample.of(X, [0, 1])


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (["a", np.nan], "missing labels in 1 rows"),
        (["a", None], "missing labels"),
        (pd.array([1, None]), "missing labels"),
        (pd.Series(["a", None], dtype="category"), "missing labels"),
        (["a", 1], "mixes"),
        (pd.Series(["a", 1]), "mixes"),
        (pd.Series(pd.date_range("2020", periods=2)), "astype"),
        (pd.cut([1, 2], 2), "astype"),
        (np.eye(2), "1d array"),
        ([[0, 1], [1, 0]], "1d array"),
    ],
)
def test_bad_labels(y, cause):
    with pytest.raises(ValueError, match=cause):
        Sample.of([[0], [1]], y)


@pytest.mark.parametrize("weight", [[1], [1, -1], [1, np.nan], [1, np.inf], [0, 0], [[1], [1]]])
def test_bad_weights(weight):
    with pytest.raises(ValueError, match="sample.weight"):
        Sample.of([[0], [1]], [0, 1], weight)


@pytest.mark.parametrize("features", [["b"], [1], [True, False], [0.5]])
def test_bad_categorical_features(features):
    with pytest.raises(ValueError, match="categorical_features"):
        Sample.of(pd.DataFrame({"a": [0, 1]}), [0, 1], None, features)


@pytest.mark.filterwarnings("error")
def test_a_level_matches_but_for_case_and_white_space():
    columns = Sample.of(pd.DataFrame({"x": ["New York", "no ", "Straße"]}), [0, 1, 0]).columns
    new = pd.DataFrame({"x": ["new\u00a0 york", "No", " NO", "STRASSE"]})
    assert columns.encode(new)[:, 0].tolist() == [0, 2, 2, 1]


def test_a_spelling_that_fits_two_levels_matches_neither():
    columns = Sample.of(pd.DataFrame({"x": ["AA", "Aa", "aa"]}), [0, 1, 0]).columns
    with pytest.warns(UserWarning, match="'aA' in 1 of 3 rows"):
        codes = columns.encode(pd.DataFrame({"x": ["aa", "Aa", "aA"]}))
    assert codes[:, 0].tolist() == [2, 1, -1]
