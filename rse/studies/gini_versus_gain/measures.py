"""The classical measures of a test with any number of branches.

Each takes tables of counts, branches × classes, along the last two axes. Entropies are in
bits, as in the texts replicated here; the rest of the package uses nats.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import chi2

from rse.entropy import gini, shannon

Impurity = Callable[[np.ndarray], np.ndarray]


def bits(counts: ArrayLike) -> np.ndarray:
    """Shannon's entropy in bits."""
    return shannon(counts) / np.log(2)


def _as_tables(tables: ArrayLike) -> np.ndarray:
    counts = np.asarray(tables, dtype=float)
    if counts.ndim < 2 or not np.all(counts >= 0) or not counts.sum(axis=(-2, -1)).all():
        raise ValueError("a table must hold counts, branches × classes, of at least one row")
    return counts


def remaining(impurity: Impurity, tables: ArrayLike) -> np.ndarray:
    """The branches' impurity, weighted by their sizes."""
    counts = _as_tables(tables)
    sizes = counts.sum(axis=-1)
    return (sizes * impurity(counts)).sum(axis=-1) / sizes.sum(axis=-1)


def gain(impurity: Impurity, tables: ArrayLike) -> np.ndarray:
    """The node's impurity, less what remains in its branches."""
    return impurity(_as_tables(tables).sum(axis=-2)) - remaining(impurity, tables)


def gini_split(tables: ArrayLike) -> np.ndarray:
    return remaining(gini, tables)


def gini_gain(tables: ArrayLike) -> np.ndarray:
    return gain(gini, tables)


def information_gain(tables: ArrayLike) -> np.ndarray:
    return gain(bits, tables)


def split_information(tables: ArrayLike) -> np.ndarray:
    """The entropy of the branches' sizes."""
    return bits(_as_tables(tables).sum(axis=-1))


def gain_ratio(tables: ArrayLike) -> np.ndarray:
    """Information gain over split information; 0 for a test with one branch."""
    spread = split_information(tables)
    return information_gain(tables) / np.where(spread > 0, spread, np.inf)


def chi_squared_p(tables: ArrayLike) -> np.ndarray:
    """The p-value of Pearson's test of independence, leaving out empty branches and classes."""
    counts = _as_tables(tables)
    sizes = counts.sum(axis=-1)
    classes = counts.sum(axis=-2)
    expected = sizes[..., :, None] * classes[..., None, :] / sizes.sum(axis=-1)[..., None, None]
    cells = (counts - expected) ** 2 / np.where(expected > 0, expected, 1)
    freedom = ((sizes > 0).sum(axis=-1) - 1) * ((classes > 0).sum(axis=-1) - 1)
    return np.where(freedom > 0, chi2.sf(cells.sum(axis=(-2, -1)), np.maximum(freedom, 1)), 1.0)


def score_tests(tests: dict[str, pd.Series], y: pd.Series) -> pd.DataFrame:
    """A row of measures for each test, which is given as the branch that each row takes."""
    rows = {}
    for name, branch in tests.items():
        table = pd.crosstab(branch, y)
        rows[name] = {
            "branches": len(table),
            "Gini split": gini_split(table),
            "information gain": information_gain(table),
            "split information": split_information(table),
            "gain ratio": gain_ratio(table),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("test")
