import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rse

KNOWN = [
    (1, 1, 0.5623351446188),
    (1, 5, 0.5623351446188),
    (2, 1, 0.375),
    (2, 0, 0.4700036292457),
    (1.000000001, 3, 0.5623351440313),
    (0.5, 2, 0.8660254037844),
    (0.5, 1.8, 0.8368634777177),
    (2.2, 2.4, 0.2539004263421),
    (10, 10, 0.0111111111111),
]


@pytest.mark.parametrize(("r", "s", "expected"), KNOWN)
def test_known_values(r, s, expected):
    assert rse.rs_entropy([3, 1], r, s) == pytest.approx(expected, abs=1e-13)


def test_named_entropies_follow_their_equations():
    counts = np.array([5, 3, 2])
    p = counts / 10
    assert rse.shannon(counts) == pytest.approx(-(p * np.log(p)).sum())
    assert rse.gini(counts) == pytest.approx(1 - (p**2).sum())
    for r in (0.4, 3):
        assert rse.renyi(counts, r) == pytest.approx(np.log((p**r).sum()) / (1 - r))
        assert rse.tsallis(counts, r) == pytest.approx(((p**r).sum() - 1) / (1 - r))
        assert rse.type_r(counts, r) == pytest.approx(((p ** (1 / r)).sum() ** r - 1) / (r - 1))


@given(
    st.lists(st.integers(1, 10**12), min_size=2, max_size=6),
    st.floats(1e-3, 10) | st.floats(1 - 1e-7, 1 + 1e-7),
    st.floats(0, 10) | st.floats(0, 1e-7),
)
def test_every_digit_over_the_square(precise_entropy, counts, r, s):
    with mp.workdps(150):
        expected = float(precise_entropy(counts, r, s))
    assert rse.rs_entropy(counts, r, s) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(("r", "s"), [(1, 1), (0.1, 10), (10, 10), (2, 0)])
def test_last_axis_with_empty_classes_and_pure_sets(r, s):
    found = rse.rs_entropy([[[3, 0, 1], [0.1, 0.3, 0]], [[0, 7, 0], [0, 0, 0]]], r, s)
    np.testing.assert_allclose(found, [[rse.rs_entropy([3, 1], r, s)] * 2, [0, 0]])
    assert not np.signbit(found).any()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, -1], 2, 1), "counts"),
        (([1, np.nan], 2, 1), "counts"),
        (([], 2, 1), "counts"),
        ((3, 2, 1), "counts"),
        (([1, 2], 0, 1), "r must"),
        (([1, 2], np.nan, 1), "r must"),
        (([1, 2], 2, np.inf), "s must"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        rse.rs_entropy(*arguments)
