import numpy as np
import pandas as pd
import pytest

import rse


def perfect_splits(table, **setting):
    rows = rse.paper_values(table)
    scores = rse.split_scores(rows[["X1", "X2"]], rows.Y, r=1, **setting)
    return scores.query("impurity == 0").score.tolist()


def test_worked_values():
    by_entropy = {"lam": 1, "numeric_penalty": "entropy"}
    assert perfect_splits("table_1", **by_entropy) == pytest.approx([np.log(3), 0])
    assert perfect_splits("table_2", **by_entropy) == pytest.approx([np.log(3)] * 2)
    assert perfect_splits("table_2", lam=0.5, penalty_scale=None) == pytest.approx([1 / 3, 1 / 300])


def test_variance_survives_a_large_offset():
    x = 1.7e9 + np.arange(1, 7)[:, None]
    scores = rse.split_scores(x, list("aaabbb"), lam=1, penalty_scale=None)
    assert scores.penalty[2] == pytest.approx(2 / 3, rel=1e-13)
    assert rse.split_scores(x, list("aaabbb"), lam=1).penalty[2] == pytest.approx(2 / 3 / 25)


def test_lam_is_for_numbers_and_mu_for_levels():
    X, y = pd.DataFrame({"x": [0, 1, 2, 3], "c": list("uvww")}), [0, 0, 0, 0]
    by_lam = rse.split_scores(X, y, lam=1).groupby("feature").penalty.max()
    by_mu = rse.split_scores(X, y, mu=1).set_index("rule").penalty
    assert by_lam.c == 0 < by_lam.x
    assert by_mu.tolist() == pytest.approx([0, 0, 0, 3 / 4 * 4 / 9, 3 / 4 * 4 / 9, 1 / 2 * 1 / 2])


def test_a_gap_costs_the_whole_variance():
    x = [[0], [2], [np.nan], [np.nan]]
    scores = rse.split_scores(x, [0, 0, 1, 1], lam=1, penalty_scale=None)
    assert scores.rule.tolist() == ["x0 <= 1.0 or missing", "x0 <= 1.0", "x0 is not missing"]
    assert scores.penalty.tolist() == pytest.approx([0.5, 0.5, 1])


def test_a_saturated_entropy_still_ranks_splits():
    assert rse.rs_entropy([5, 5], 10, 10) == rse.rs_entropy([6, 4], 10, 10)
    y = np.repeat([0, 1], 10)
    X = np.c_[np.repeat([0, 1, 0, 1], 5), np.repeat([0, 1, 0, 1], [6, 4, 4, 6])]
    assert rse.grow(rse.Sample.of(X, y), rse.TwoTerm(10, 10)).feature[0] == 1
    assert rse.RSETreeClassifier(r=10, s=10).fit(X, y).tree_.feature[0] == 1


def test_a_constant_column_has_no_candidates():
    assert rse.split_scores([[1], [1]], [0, 1], lam=1).empty


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"r": "2"}, "r must be a finite number"),
        ({"r": 1e308, "s": 10}, "overflows"),
        ({"r": 0.1, "s": 100}, "overflows"),
        ({"r": 100, "s": 100}, "underflows"),
        ({"r": 0.5, "s": -5000}, "underflows"),
        ({"spread": np.ptp, "numeric_penalty": "entropy"}, "no variance"),
        ({"spread": "range"}, "must be a function"),
        ({"penalty_scale": "z"}, "penalty_scale"),
        ({"numeric_penalty": "range"}, "numeric_penalty"),
        ({"penalty_scale": None}, "beyond 1e100"),
    ],
)
def test_refusals(setting, cause):
    with pytest.raises(ValueError, match=cause):
        rse.split_scores([[0], [1e200]], [0, 1], **setting)
