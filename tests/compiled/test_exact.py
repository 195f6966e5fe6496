"""The compiled tree against a brute force in high precision that shares no code with it."""

from collections import Counter
from functools import cache
from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import rse

pytestmark = pytest.mark.slow

CATEGORICAL = 2  # of three columns


def variance(values):
    """Of whole numbers, so nothing cancels."""
    return mp.mpf(len(values) * sum(v * v for v in values) - sum(values) ** 2) / len(values) ** 2


def candidates(X, rows):
    for j in range(3):
        values = sorted({X[i][j] for i in rows})
        for at in values if j == CATEGORICAL else [(a + b) / 2 for a, b in pairwise(values)]:
            left = [i for i in rows if (X[i][j] == at if j == CATEGORICAL else X[i][j] <= at)]
            if len(left) < len(rows):
                yield j, at, left, [i for i in rows if i not in left]


def brute_force(X, y, entropy, r, s, lam, mu):
    """Eqs. 30-32 at every candidate. Returns (column, threshold) or None, depth first."""
    of_counts = cache(lambda counts: entropy(counts, r, s))
    width = [mp.mpf(max(column) - min(column)) for column in zip(*X, strict=True)]
    constant = 1 / ((mp.mpf(r) - 1) * s) if (r - 1) * s > 5 else 0

    def spread(values):
        return of_counts(tuple(sorted(Counter(values).values())))

    def cost(child, j):
        total = len(child) * (spread(y[i] for i in child) - constant)
        for label in {y[i] for i in child}:
            x = [X[i][j] for i in child if y[i] == label]
            if j == CATEGORICAL and mu:
                total += len(x) * spread(x) * mu
            elif j != CATEGORICAL and lam:
                total += len(x) * variance(x) / width[j] ** 2 * lam
        return total

    def grow(rows):
        splits = list(candidates(X, rows))
        if len({y[i] for i in rows}) == 1 or not splits:
            return [None]
        scores = [cost(left, j) + cost(right, j) for j, _, left, right in splits]
        # Below 1e-140 lies only the rounding of this arithmetic.
        limit = min(scores) + abs(min(scores)) * mp.mpf("1e-12") + mp.mpf("1e-140")
        j, at, left, right = splits[[score <= limit for score in scores].index(True)]
        return [(j, at), *grow(left), *grow(right)]

    return grow(list(range(len(y))))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 10**6),
    r=st.floats(1e-3, 10) | st.floats(1e-3, 1) | st.floats(1 - 1e-6, 1 + 1e-6),
    s=st.floats(0, 10),
    lam=st.integers(-50, 100).map(lambda n: max(n, 0) / 100),
    mu=st.integers(-50, 100).map(lambda n: max(n, 0) / 100),
)
@example(seed=1, r=10.0, s=10.0, lam=0.0, mu=0.0)
@example(seed=2, r=10.0, s=10.0, lam=0.3, mu=0.3)
@example(seed=3, r=10.0, s=0.0, lam=0.0, mu=1.0)
@example(seed=4, r=0.001, s=10.0, lam=1.0, mu=0.0)
@example(seed=5, r=0.001, s=0.0, lam=0.0, mu=0.0)
@example(seed=6, r=6.0, s=1.0, lam=0.0, mu=0.0)
def test_the_whole_square(precise_entropy, seed, r, s, lam, mu):
    rng = np.random.default_rng(seed)
    X, y = rng.integers([30, 5, 4], size=(20, 3)), rng.integers(2 + seed % 3, size=20)
    tree = rse.RSETreeClassifier(r=r, s=s, lam=lam, mu=mu, categorical_features=[CATEGORICAL])
    nodes, levels = tree.fit(X, y).tree_, tree.columns_.levels[CATEGORICAL]
    found = [
        None if j < 0 else (j, levels[int(at)] if j == CATEGORICAL else at)
        for j, at in zip(nodes.feature, nodes.threshold, strict=True)
    ]
    with mp.workdps(200):
        assert found == brute_force(X.tolist(), y.tolist(), precise_entropy, r, s, lam, mu)
