import pandas as pd
import pytest

import rse
from rse.studies.fair_comparison import plan


def search(name):
    X, y = rse.load_dataset("hepatitis")
    method = plan.arms()[name].method
    return rse.RSESearchCV(method, cv=3, n_evaluations=100, random_state=0).fit(X, y)


def tried(name):
    return pd.DataFrame(search(name).cv_results_).filter(regex="param_|mean_test|generation")


def test_the_second_term_gets_half_of_an_equal_budget_at_the_best_entropies():
    plain, (first, second) = (
        tried("RSE"),
        (t for _, t in tried("short RSE + raw term").groupby("generation")),
    )
    assert (len(plain), len(first), len(second)) == (100, 50, 50)
    assert len(first.merge(plain)) == 50  # the same cells and scores, with no second term
    leaders = first.nlargest(5, "mean_test_score")
    assert set(second.param_r * second.param_s) == set(leaders.param_r * leaders.param_s)
    assert second.param_lam.between(1e-3, 1).all() and second.param_lam.median() < 0.1


@pytest.mark.parametrize("name", ["CART + short RSE", "CART + short RSE + term"])
def test_the_size_is_carts_and_then_stays(name):
    cart, found = search("CART"), search(name)
    later = pd.DataFrame(found.cv_results_["params"][100:])
    assert len(later) == 100 and found.cv_results_["params"][100] == cart.best_params_
    assert later[["max_depth", "min_samples_leaf"]].nunique(dropna=False).tolist() == [1, 1]
    assert found.best_score_ >= cart.best_score_
