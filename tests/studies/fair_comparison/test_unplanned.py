import pytest

import rse
from rse.experiments.design import Study
from rse.studies.fair_comparison import plan, scores, unplanned


def test_sized_gini_tunes_only_the_size_and_its_twin_keeps_to_the_limits():
    rows = scores.read().set_index("method")
    for name in ("sized Gini", "sized Gini in limits"):
        assert rows.loc[name, ["r", "s", "lam", "mu"]].eq([2, 1, 0, 0]).all(axis=None)
    assert rows.min_samples_leaf["sized Gini"].min() == 1
    assert rows.min_samples_leaf["sized Gini in limits"].min() == 3
    assert rows.max_depth["sized Gini in limits"].le(15).all()


def test_the_sizes_in_limits_follow_the_studys_limits():
    arm = unplanned.arms(Study(max_depth=7, min_samples_leaf=8))["sized Gini in limits"]
    assert arm.method.grid["max_depth"] == [1, 2, 3, 4, 5, 6, 7]
    assert arm.method.grid["min_samples_leaf"] == [20, 10, 8]


def test_the_reverse_order_keeps_the_entropy_that_rse_chose():
    study = Study(seed=7, outer_folds=3, inner_folds=3, max_depth=4, min_samples_leaf=6)
    arms = unplanned.beside(plan.arms(200), study, 200, 20)
    arms = {name: arms[name] for name in ("RSE", "RSE then size")}
    rows = scores.scores("glass", arms, study, 1, 1).set_index("method")
    first, then = rows.loc["RSE"], rows.loc["RSE then size"]
    assert then[["r", "s"]].to_numpy().tolist() == first[["r", "s"]].to_numpy().tolist()
    assert then.min_samples_leaf.ne(6).all()


def test_a_users_method_cannot_take_an_added_name():
    planned = plan.including([rse.Method("sized Gini")], 500, 100)
    with pytest.raises(ValueError, match="already has a method named 'sized Gini'"):
        unplanned.beside(planned.arms, plan.STUDY, 500, 100)
