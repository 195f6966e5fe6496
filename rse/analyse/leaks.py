"""Find the columns that are used, yet predict so well that they may be known only afterwards."""

import numpy as np
import pandas as pd

from rse.experiments.design import small_classes_allowed
from rse.search.folds import make_folds
from rse.search.settings import grid
from rse.search.sweeps import sweep

_NEARLY = 0.85  # of the mistakes that guessing makes; a column that saves more is suspect
_MOST_ROWS = 5000
_MOST_SUSPECTS = 5


def suspects(X: pd.DataFrame, y: pd.Series, groups: np.ndarray | None = None) -> dict[str, str]:
    """The worst of the columns that nearly give the class by themselves, each with a sentence."""
    guess = y.value_counts(normalize=True).max()
    enough = 1 - (1 - _NEARLY) * (1 - guess)
    sample = y.sample(min(len(y), _MOST_ROWS), random_state=0)
    with small_classes_allowed():
        folds = make_folds(3, sample, sample, None if groups is None else groups[sample.index])
    depths = grid(max_depth=[1, 3, 12])
    ranked = []
    for name, column in X.items():
        subject = f"Whether {name!r} is missing"
        score = pd.crosstab(column.isna(), y).max(axis=1).sum() / len(y) if column.hasnans else 0
        if score <= enough:
            subject = f"The column {name!r}"
            score = sweep(X.loc[sample.index, [name]], sample, depths, cv=folds).mean(axis=1).max()
        if score > enough:
            why = f"it gets {score:.1%} of the rows right, where guessing gets {guess:.1%}"
            ranked.append((score, f"{subject} nearly gives the class by itself: {why}.", name))
    return {name: why for _, why, name in sorted(ranked, reverse=True)[:_MOST_SUSPECTS]}
