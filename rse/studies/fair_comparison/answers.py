"""The plan's rule, applied to the scores."""

import pandas as pd

from rse.experiments import significance, statistics
from rse.experiments.statistics import ALPHA
from rse.studies.fair_comparison.plan import MARGIN, Questions


def answers(means: pd.DataFrame, questions: Questions) -> pd.DataFrame:
    """By question and pair: the `answer`, and the columns of `significance.compare`.

    `means` has a row for each dataset. `p equal` is small if the lead is shown to be within
    `MARGIN` of 0.
    """
    parts = {}
    for question, pairs in questions.items():
        table = significance.compare(means, pairs)
        leads = [100 * (means[first] - means[second]) for first, second in pairs]
        table["p equal"] = [statistics.equivalence(lead, MARGIN) for lead in leads]
        table.insert(0, "answer", table.apply(_answer, axis=1))
        parts[question] = table
    return pd.concat(parts, names=["question", "pair"])


def _answer(row: pd.Series) -> str:
    if row.low > 0 and row.p < ALPHA:
        return "yes"
    if row["p equal"] < ALPHA or row.high < 0:
        return "no"
    return "inconclusive"
