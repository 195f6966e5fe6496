import numpy as np
import pandas as pd
import pytest

import rse
from rse.studies import forests


@pytest.mark.parametrize(
    ("importance", "share"),
    [([3, 2, 0, 1], 1), ([0, 1, 2, 3], 0), ([0.3, 0.1 + 0.2, 0.3, 0.3], 0.5), ([1, 2, 0, 0], 0.8)],
)
def test_pairs_in_order(importance, share):
    assert forests.pairs_in_order([2, 1, 0, 0], importance) == pytest.approx(share)


@pytest.mark.parametrize("case", forests.CASES)
def test_the_tables_hold_the_stated_truth(case):
    X, y = forests.known_truth(case, 20_000, np.random.default_rng(0))
    X, merit = X.astype(float), np.array(forests.CASES[case])
    if case == "interaction":
        assert np.mean((X.A * X.B > 0) == y) == pytest.approx(0.9, abs=0.01)
        merit = np.zeros(8)  # no column says anything alone
    correlation = X.corrwith(pd.Series(y)).abs()
    assert (correlation > 0.05).tolist() == (merit > 0).tolist()
    assert not merit.any() or forests.pairs_in_order(merit, correlation) == 1


@pytest.mark.slow
def test_both_studies_run_small():
    scores = rse.compare(
        "wine", forests.models({"lam": 0.2}, 5), protocol="nested", repeats=5, n_jobs=1
    )
    assert len(scores) == 25
    assert scores.groupby("method").accuracy.mean().min() > 0.8
    found = forests.importances({"lam": 0.2}, 25, [2], 1, 0, 1)
    assert forests.ranking_quality(found)["mean"]["depth 2", "separated", "impurity"] > 0.7
    vim = found[found.measure == "VIM as printed"]
    assert (vim.groupby("case").importance.sum() > 0).all()
