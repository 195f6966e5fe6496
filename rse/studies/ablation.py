"""Notebook 06: a check that the formulas which people read are those which made Table 5."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.base import clone

from rse.encoding import take_rows
from rse.experiments.trials import SETTING
from rse.tree import RSETreeClassifier

#: The plain grower is slow, so the check keeps to a few datasets, and to a sample of each.
MOST_DATASETS = 8
MOST_ROWS = 120


def _trees(search: pd.Series) -> Iterator[RSETreeClassifier]:
    """The setting that a search chose may have no second term, so its first try comes too."""
    chosen = search.trees.classifier
    yield chosen
    yield clone(chosen).set_params(**search.tried.iloc[0][SETTING])


def _regrows_alike(tree: RSETreeClassifier, search: pd.Series) -> bool:
    rows = np.random.default_rng(0).permutation(len(search.trees.y))[:MOST_ROWS]
    X = take_rows(search.trees.X, rows)
    y = search.trees.y[rows]
    compiled = clone(tree).fit(X, y).tree_
    plain = clone(tree).set_params(grower="plain").fit(X, y).tree_
    same_columns = np.array_equal(plain.feature, compiled.feature)
    return same_columns and np.array_equal(plain.n_rows, compiled.n_rows)


def check_plain_formulas(searches: pd.DataFrame) -> str:
    """Regrow some of RSEIM's trees with both growers, and say so; raise if any two differ.

    `searches` is from `protocols.searches`. If one of its methods uses the plain grower, then an
    edit to the formulas is what that method is there to test, and a difference is no error.
    """
    of_rseim = searches.xs("RSEIM", level="method").head(MOST_DATASETS)
    trees = [(search, tree) for _, search in of_rseim.iterrows() for tree in _trees(search)]
    differing = [search.name for search, tree in trees if not _regrows_alike(tree, search)]
    if not differing:
        return f"The plain formulas and their compiled copy agree on all {len(trees)} trees."
    if any(getattr(each.classifier, "grower", "") == "plain" for each in searches.trees):
        return 'The plain formulas differ from their compiled copy: only grower="plain" uses them.'
    raise RuntimeError(
        f"on {differing[0]}, the formulas in rse/criterion.py and rse/entropy.py grow another tree "
        "than their compiled copy does. That copy computes Table 5, so an edit to those files does "
        'not show in it. To try an edited formula, add a Method with grower="plain" to '
        "more_methods: see 'Another reading, or an edited formula' in rse/README.md"
    )
