import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.weightstats import ttost_paired

from rse.studies.fair_comparison.answers import answers, in_words, least_datasets, too_few


def means(lead, spread, n=21):
    return pd.DataFrame({"old": 0.8, "new": 0.8 + (lead + spread * np.linspace(-1, 1, n)) / 100})


@pytest.mark.parametrize(
    ("lead", "spread", "answer"),
    [(1, 1, "yes"), (0.2, 0.1, "yes"), (0, 0.3, "no"), (-2, 1, "no"), (0.2, 3, "inconclusive")],
)
def test_the_rule(lead, spread, answer):
    table = means(lead, spread)
    row = answers(table, {"Is it better?": [("new", "old")]}).iloc[0]
    assert row.answer == answer
    assert row["p equal"] == pytest.approx(ttost_paired(table.new, table.old, -0.005, 0.005)[0])


def test_pairs_are_corrected_within_a_question_and_not_across():
    table = means(2, 1, n=6)  # six wins in six give p = 1 / 32
    table["twin"] = table.new
    questions = {"one": [("new", "old")], "two": [("new", "old"), ("twin", "old")]}
    assert answers(table, questions).answer.tolist() == ["yes", "inconclusive", "inconclusive"]


@pytest.mark.parametrize("n_pairs", [1, 2, 4, 5])
def test_the_least_datasets_are_the_fewest_on_which_winning_all_gives_yes(n_pairs):
    questions = {"Is it better?": [("new", f"old {i}") for i in range(n_pairs)]}
    least = least_datasets(n_pairs)
    for n in (least - 1, least):
        table = means(2, 1, n).assign(**{old: 0.8 for _, old in questions["Is it better?"]})
        assert answers(table, questions).answer.eq("yes").all() == (n == least)
        assert bool(too_few(n, questions)) == (n < least)


def test_seven_datasets_are_too_few_for_five_pairs():
    (sentence,) = too_few(7, {"Does it win?": [("new", "old")] * 5})
    assert "needs at least 8 datasets, so 7 is too few" in sentence


@pytest.mark.parametrize(
    ("table", "start"),
    [
        (means(1, 1), "Yes: its lead is +1.0 points (95% interval +0.7 to +1.3)."),
        (means(-2, 1), "No: its lead is -2.0 points"),
        (means(1, 0, n=1), "We cannot tell: its lead is +1.0 points (one dataset gives no"),
    ],
)
def test_an_answer_in_words(table, start):
    assert in_words(answers(table, {"Is it?": [("new", "old")]}).iloc[0]).startswith(start)
