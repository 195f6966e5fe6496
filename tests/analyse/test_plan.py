import numpy as np
import pandas as pd
import pytest

from rse.analyse.plan import Plan

X = pd.DataFrame({"x": range(8)})


def test_a_larger_table_gets_a_smaller_search():
    y = pd.Series([0, 1])
    plans = [Plan.of(pd.DataFrame(np.empty((n, 20))), y) for n in (100, 1000, 50000)]
    sizes = [(plan.tested, plan.folds, plan.evaluations) for plan in plans]
    assert sizes == [(5, 5, 1000), (5, 5, 218), (1, 3, 43)]
    assert "TE tries 100 of the paper's 100 settings, RSE 218 of" in str(plans[1])


def test_costs_and_a_balanced_score_become_weights_of_the_classes():
    y = pd.Series([1] * 6 + [2] * 2)
    assert Plan.of(X, y).weights is None
    assert Plan.of(X, y, cost=["2 = 5"]).weights == {1: 1, 2: 5}
    assert Plan.of(X, y, cost={2: 5}).weights == {1: 1, 2: 5}
    assert Plan.of(X, y, cost=["1=2"], scoring="balanced_accuracy").weights == {1: 2, 2: 3}


@pytest.mark.parametrize(("name", "label"), [("1", "+1"), ("sick", "Sick"), ("aa", "aa")])
def test_a_cost_may_spell_its_class_in_another_way(name, label):
    weights = Plan.of(X, pd.Series(["+1", "Sick", "aa", "Aa"] * 2), cost=[f"{name}=3"]).weights
    assert [label for label in weights if weights[label] == 3] == [label]


def test_the_tree_to_keep_is_the_users_or_else_one_that_can_aim_at_the_score():
    y = pd.Series(list("ab") * 4)
    goals = [{}, {"max_leaves": 4}, {"scoring": "roc_auc"}, {"method": "auto"}]
    chosen = [Plan.of(X, y, **goal).chosen for goal in goals]
    assert chosen == ["distilled", "distilled", "CART", "auto"]
    with pytest.raises(ValueError, match="one of distilled, GN, .*, CART, not 'auto'"):
        Plan.of(X, y, max_leaves=4, method="auto")
