"""The plan's rule, applied to the scores."""

import math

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


def least_datasets(n_pairs: int) -> int:
    """The fewest datasets on which a question of this many pairs can get a "yes".

    A method that wins on all n has a p of 2 / 2ⁿ, which Holm's correction multiplies by the pairs.
    """
    return math.floor(math.log2(2 * n_pairs / ALPHA)) + 1


def too_few(n_datasets: int, questions: Questions) -> list[str]:
    """A sentence for each question that no scores on so few datasets could answer with "yes"."""
    sentences = []
    for question, pairs in questions.items():
        needed = least_datasets(len(pairs))
        if n_datasets < needed:
            sentences.append(
                f"{question} A “yes” needs at least {needed} datasets, so {n_datasets} is too "
                "few, even for a method that wins on them all."
            )
    return sentences


def in_words(row: pd.Series) -> str:
    """One row of `answers`, as a sentence."""
    start = {"yes": "Yes", "no": "No", "inconclusive": "We cannot tell"}[row.answer]
    interval = f"95% interval {row.low:+z.1f} to {row.high:+z.1f}"
    if math.isnan(row.low):
        interval = "one dataset gives no interval"
    return f"{start}: its lead is {row.lead:+z.1f} points ({interval})."
