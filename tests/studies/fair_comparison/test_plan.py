import pytest

import rse
from rse.studies.fair_comparison import plan


def test_the_budgets_are_the_papers_and_equal_with_and_without_the_second_term():
    arms = plan.arms()
    budgets = [arms[name].evaluations for name in ("TE", "RSE", "RSEIM", "genetic RSE")]
    assert budgets == [100, 10_000, 1000, 1000]
    with_term = arms["RSEIM"].method.bounds
    assert arms["genetic RSE"].method.bounds == {"r": with_term["r"], "s": with_term["s"]}
    assert max(arm.evaluations for arm in plan.arms(50, 20).values()) == 50


def test_the_presets_come_from_the_papers_tables():
    assert plan.PRESETS["Table 6 preset"] == rse.paper_values("table_6").loc["RSEIM"].to_dict()
    table_4 = rse.paper_values("table_4").drop(columns="accuracy")
    medians = table_4.where(table_4 > 0).median().to_dict()
    assert plan.PRESETS["median preset"] == pytest.approx(medians, rel=0.05)


def test_an_added_method_gets_a_short_search_only_if_its_own_is_longer():
    wide = rse.Method("wide", bounds={"r": (1, 3)})
    narrow = rse.Method("narrow", grid={"r": [1, 3]})
    whole = plan.including([wide, narrow, "CART", "majority"], 500, 100)
    added = {name: arm.evaluations for name, arm in whole.arms.items() if name not in plan.arms()}
    assert added == {"wide": 500, "short wide": 100, "narrow": 2, "majority": 500}
    questions = [*whole.questions.values(), *whole.checks.values()]
    compared = {name for pairs in questions for pair in pairs for name in pair}
    assert compared == set(whole.arms) - {"TE"}


def test_an_added_method_cannot_take_the_name_of_a_planned_one():
    with pytest.raises(ValueError, match="already has a method named 'genetic RSE'"):
        plan.including([rse.Method("genetic RSE")], 500, 100)
