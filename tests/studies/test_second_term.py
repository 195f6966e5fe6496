import numpy as np
import pytest

import rse
from rse.studies import second_term


def test_the_table_of_numbers_is_as_described():
    X, y = second_term.numbers(np.random.default_rng(0), 20_000, gap=2, noise=3)
    shift = X[y == 1].mean() - X[y == 0].mean()
    assert shift.tolist() == pytest.approx([2, 2, 0, 0, 0], abs=0.1)
    assert (X["copy"] - X["signal"]).std() == pytest.approx(3, abs=0.05)


def test_an_outlier_moves_one_cell():
    clean, _ = second_term.numbers(np.random.default_rng(0))
    wild, _ = second_term.numbers(np.random.default_rng(0), outlier=9, where="copy")
    moved = (clean - wild).stack()
    assert moved[moved != 0].to_dict() == {(0, "copy"): pytest.approx(9)}


def test_the_table_of_levels_is_as_described():
    X, y = second_term.levels(np.random.default_rng(0), 20_000, useful=8, useless=3)
    assert X.nunique().tolist() == [8, 3, 3, 3, 3]
    assert np.mean(X[0] % 2 == y) == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("make", "design", "dtype"),
    [(second_term.numbers, {"noise": 2}, float), (second_term.levels, {"useful": 8}, "category")],
)
def test_a_gain_is_that_of_trees_fitted_one_by_one(make, design, dtype):
    rng = np.random.default_rng(1)
    tables = [make(rng, **design) for _ in range(20)]
    new, truth = make(rng, rows=1000, **design)

    def accuracy(weight):
        tree = rse.RSETreeClassifier(lam=weight, mu=weight, max_depth=15, min_samples_leaf=3)
        return np.mean(
            [
                tree.fit(X[order].astype(dtype), y).score(new[order].astype(dtype), truth)
                for X, y in tables
                for order in (X.columns, X.columns[::-1])
            ]
        )

    row = second_term.simulate(make, design, 20, 1).loc["Tsallis (2, 1)", 1.0]
    assert row.gain == pytest.approx(100 * (accuracy(1.0) - accuracy(0.0)))
    assert row.low < row.gain < row.high
