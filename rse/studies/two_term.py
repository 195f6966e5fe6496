"""Notebook 02: the worked examples of the two-term criterion (Section 3.2)."""

from typing import Any

import pandas as pd

from rse.files.datasets import paper_values
from rse.scores import split_scores


def worked_values() -> pd.DataFrame:
    """The six scores that Section 3.2 works out, beside ours."""
    unimproved: dict[str, Any] = {"lam": 1.0, "numeric_penalty": "entropy"}
    cases = {
        "Table 1, entropy": ("table_1", unimproved),
        "Table 2, entropy": ("table_2", unimproved),
        "Table 2, variance": ("table_2", {"lam": 0.5, "penalty_scale": None}),
    }
    ours = {}
    for case, (name, options) in cases.items():
        table = paper_values(name)
        scores = split_scores(table[["X1", "X2"]], table.Y, r=1.0, **options)
        ours[case] = scores[scores.impurity == 0].set_index("feature").score
    printed = paper_values("worked_values").set_index("feature", append=True)
    return printed.assign(ours=pd.concat(ours))
