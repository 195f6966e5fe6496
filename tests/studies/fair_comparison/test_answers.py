import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.weightstats import ttost_paired

from rse.studies.fair_comparison.answers import answers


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
