"""A tree whose columns are picked by a filter, or by a vote of several.

After Mitrofanov and Semenkin (2023), doi:10.15405/epct.23021.46.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.growth import grow
from rse.nodes import Nodes
from rse.splits import Split, Subset
from rse.studies.attribute_selection.filters import FILTERS, TOLERANCE, Filter, first_highest

_GINI = TwoTerm()


def normalise(scores: np.ndarray) -> np.ndarray:
    """(c - min) / max, as printed.

    With no positive score, that is undefined or reverses the ranking, so the filter abstains.
    """
    highest = scores.max()
    return (scores - scores.min()) / highest if highest > TOLERANCE else np.zeros(len(scores))


def _votes(weights: Mapping[str, float], X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sum([w * normalise(FILTERS[name](X, y)) for name, w in weights.items()], axis=0)


def vote(weights: Mapping[str, float]) -> Filter:
    """A filter that adds up the normalised scores of those named, each times its weight."""
    if not weights or not set(weights) <= set(FILTERS):
        raise ValueError(f"a vote needs one or more of {list(FILTERS)}, not {list(weights)}")
    return partial(_votes, weights)


def groups(accuracy: pd.Series) -> dict[str, list[str]]:
    """The five teams, from each filter's accuracy. Of tied filters, the first ranks higher."""
    ranked = accuracy.round(12).sort_values(ascending=False, kind="stable").index.tolist()
    middle = len(ranked) // 2
    return {
        "all": ranked,
        "best three": ranked[:3],
        "middle three": ranked[middle - 1 : middle + 2],
        "worst three": ranked[-3:],
        "best-average-worst": [ranked[0], ranked[middle], ranked[-1]],
    }


def scaled(sample: Sample) -> np.ndarray:
    """The columns from 0 to 1, since several filters would otherwise compare their units."""
    columns = sample.columns
    unfit = np.array(columns.names)[columns.categorical | columns.gaps].tolist()
    if unfit:
        raise ValueError(f"filters need numerical columns without gaps, unlike {unfit}")
    span = np.ptp(sample.X, axis=0)
    return (sample.X - sample.X.min(axis=0)) / np.where(span > 0, span, 1)


def grow_filtered(
    sample: Sample, score: Filter, max_depth: int | None = None, min_samples_leaf: int = 1
) -> Nodes:
    """At each node, search for Gini's best threshold in the column that scores highest.

    Only columns with an admissible split compete.
    """
    X = scaled(sample)

    def choose_split(node: Subset) -> Split | None:
        if len(node.rows) < 2 * min_samples_leaf:
            return None
        ordered = np.sort(sample.X[node.rows], axis=0)
        usable = np.flatnonzero(ordered[min_samples_leaf - 1] < ordered[-min_samples_leaf])
        if not len(usable):
            return None
        scores = score(X[np.ix_(node.rows, usable)], sample.y[node.rows])
        return _GINI(replace(node, features=[int(usable[first_highest(scores)])]))

    return grow(sample, choose_split, max_depth=max_depth, min_samples_leaf=min_samples_leaf)
