import numpy as np
import pytest

from rse.encoding import Columns, Sample
from rse.splits import Split, Subset, describe, first_minimum


def list_splits(x, feature, categorical):
    sample = Sample.of(x[:, None], np.arange(len(x)), None, [categorical])
    return next(Subset(sample, np.arange(len(x)), [feature]).candidates(feature)).splits


def test_candidates_rise_with_gaps_left_then_right_then_alone():
    assert list_splits(np.array([3, np.nan, 1, 2, 1]), 0, False) == [
        (0, 1.5, True), (0, 1.5, False), (0, 2.5, True), (0, 2.5, False), (0, np.inf, False),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("scores", "first"),
    [([2, 1 + 1e-13, 1], 1), ([2, 1 + 1e-11, 1], 2), ([-1 + 1e-13, -1], 0), ([1e-300, 0], 1)],
)
def test_ties_are_relative(scores, first):
    assert first_minimum(np.array(scores)) == first


@pytest.mark.parametrize(
    ("split", "sides"),
    [
        (Split(0, 0.1, True), ["x <= 0.1 or missing", "x > 0.1"]),
        (Split(0, np.inf), ["x is not missing", "x is missing"]),
        (Split(1, 1), ["c == b", "c != b"]),
        (Split(1, 2), ["c is missing", "c is not missing"]),
    ],
)
def test_both_sides_in_words(split, sides):
    columns = Columns(["x", "c"], [None, ["a", "b"]], [True, True])
    assert [describe(split, columns, left) for left in (True, False)] == sides
