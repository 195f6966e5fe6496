import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.weightstats import ttost_paired

import rse
from rse.experiments.design import Study
from rse.studies import main_study


def search(name):
    X, y = rse.load_dataset("hepatitis")
    method = main_study._METHODS[name][0]
    return rse.RSESearchCV(method, cv=3, n_evaluations=100, random_state=0).fit(X, y)


def tried(name):
    return pd.DataFrame(search(name).cv_results_).filter(regex="param_|mean_test|generation")


def test_the_second_term_gets_half_of_an_equal_budget_at_the_best_entropies():
    plain, (first, second) = (
        tried("RSE"),
        (t for _, t in tried("RSE + raw term").groupby("generation")),
    )
    assert (len(plain), len(first), len(second)) == (100, 50, 50)
    assert len(first.merge(plain)) == 50  # the same cells and scores, with no second term
    leaders = first.nlargest(5, "mean_test_score")
    assert set(second.param_r * second.param_s) == set(leaders.param_r * leaders.param_s)
    assert second.param_lam.between(1e-3, 1).all() and second.param_lam.median() < 0.1


@pytest.mark.parametrize("name", ["CART + RSE", "CART + RSE + term"])
def test_the_size_is_carts_and_then_stays(name):
    cart, found = search("CART"), search(name)
    later = pd.DataFrame(found.cv_results_["params"][100:])
    assert len(later) == 100 and found.cv_results_["params"][100] == cart.best_params_
    assert later[["max_depth", "min_samples_leaf"]].nunique(dropna=False).tolist() == [1, 1]
    assert found.best_score_ >= cart.best_score_


@pytest.mark.slow
def test_each_seed_has_its_own_folds_and_each_variance_its_own_scale():
    study = Study(seed=3, outer_folds=2, inner_folds=2, evaluations=20)
    rows = main_study.scores("blood", study, 2, 1)
    assert rows.groupby("method", sort=False).size().to_dict() == dict.fromkeys(
        main_study._METHODS, 4
    )
    alone = rse.compare("blood", "GN", protocol="nested", repeats=2, seed=4, outer_folds=2)
    assert rows.query("method == 'GN' and seed == 4").accuracy.tolist() == alone.accuracy.tolist()
    scaled, raw = (rows[rows.method == f"RSE + {kind} term"].tuning for kind in ("scaled", "raw"))
    assert scaled.tolist() != raw.tolist()


@pytest.mark.parametrize(
    ("lead", "spread", "answer"),
    [(1, 1, "yes"), (0, 0.3, "no"), (-2, 1, "no"), (0.2, 3, "inconclusive")],
)
def test_the_rule(lead, spread, answer):
    means = pd.DataFrame(0.8, range(21), list(main_study._METHODS))
    means["CART"] += (lead + spread * np.linspace(-1, 1, 21)) / 100
    row = main_study.answers(means).iloc[-1]
    assert row.answer == answer
    assert row["p equal"] == pytest.approx(ttost_paired(means.CART, means.RSE, -0.005, 0.005)[0])
