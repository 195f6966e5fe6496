"""The study that tests the paper's main claim: its methods, its questions and its rule.

All three were written down before it was first run. Earlier runs on the same datasets informed
them, so this is a planned analysis, but not a blind one.

Every method is scored by nested cross-validation, on all 39 bundled datasets, with the seeds 0 to
4. The scores are averaged over the folds and seeds of a dataset, and tested across datasets.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rse.experiments import significance, statistics
from rse.experiments.design import Study
from rse.experiments.protocols import Datasets
from rse.search.methods import METHODS, Method
from rse.studies.fair_comparison.scores import nested_scores
from rse.studies.fair_comparison.staged import Staged

#: Each question's pairs of methods. The p-values are corrected within a question.
QUESTIONS = {
    "Does tuning the entropy beat the untuned trees?": [
        ("RSE", "GN"),
        ("RSE", "SE"),
        ("RSEIM", "GN"),
        ("RSEIM", "SE"),
    ],
    "Does the second term add to that?": [("RSE + scaled term", "RSE"), ("RSE + raw term", "RSE")],
    "Does either add anything once the size is tuned?": [
        ("CART + RSE", "CART"),
        ("CART + RSE + term", "CART"),
    ],
    "Does tuning the size beat tuning the entropy?": [("CART", "RSE")],
}
#: Two methods are equivalent if their mean accuracies are within this many points.
MARGIN = 0.5

#: Each method, and how it takes the variance in the second term.
_METHODS: dict[str, tuple[str | Method, str | None]] = {
    **{name: (name, "minmax") for name in [*METHODS, "CART"]},
    **{
        method.name: (method, scale)
        for method, scale in [
            (Staged("RSE + scaled term", second_term=True), "minmax"),
            (Staged("RSE + raw term", second_term=True), None),
            (Staged("CART + RSE", size_first=True), "minmax"),
            (Staged("CART + RSE + term", size_first=True, second_term=True), "minmax"),
        ]
    },
}


def scores(
    datasets: Datasets, study: Study, n_seeds: int, n_jobs: int = -1, methods: Iterable[str] = ()
) -> pd.DataFrame:
    """The rows of `nested_scores` for each `seed`, from the study's own upwards."""
    chosen, parts = [_METHODS[name] for name in methods or _METHODS], []
    for seed in range(study.seed, study.seed + n_seeds):
        for scale in dict.fromkeys(scale for _, scale in chosen):
            design = replace(study, seed=seed, penalty_scale=scale)
            own = [method for method, its in chosen if its == scale]
            parts.append(nested_scores(datasets, own, design, n_jobs).assign(seed=seed))
    place = {name: i for i, name in enumerate(_METHODS)}
    rows = pd.concat(parts, ignore_index=True)
    return rows.sort_values("method", key=lambda names: names.map(place), kind="stable")


def answers(means: pd.DataFrame) -> pd.DataFrame:
    """By question and pair: the columns of `significance.compare`, and the answer.

    `means` has a row for each dataset. `p equal` is that of two one-sided t-tests, against a lead
    of `MARGIN` either way. The answer is "yes" if the lead's interval lies above 0 and `p` is
    below 0.05. Otherwise it is "no" if `p equal` is below 0.05, or the interval lies below 0.
    What remains is "inconclusive".
    """
    parts = {question: significance.compare(means, own) for question, own in QUESTIONS.items()}
    table = pd.concat(parts, names=["question", "pair"])
    leads = [100 * (means[a] - means[b]) for pairs in QUESTIONS.values() for a, b in pairs]
    table["p equal"] = [statistics.equivalence(lead, MARGIN) for lead in leads]
    yes = (table.low > 0) & (table.p < statistics.ALPHA)
    no = (table["p equal"] < statistics.ALPHA) | (table.high < 0)
    return table.assign(answer=np.select([yes, no], ["yes", "no"], "inconclusive"))
