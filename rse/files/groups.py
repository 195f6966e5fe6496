"""Find the rows that must stay in one fold, lest a tree be tested on what it has seen."""

import numpy as np
import pandas as pd

#: There are five folds, and a group that we find must fit in one.
_FEWEST_GROUPS = 5
_LARGEST_SHARE = 1 / _FEWEST_GROUPS
#: The most that the copies of one row make up of a table that was pasted in several times.
_LARGEST_SHARE_OF_COPIES = 1 / 20
_MANY_VALUES = 20


def copies(X: pd.DataFrame, y: pd.Series) -> np.ndarray | None:
    """An integer for each row, which it shares with its copies. None if there are no copies.

    Equal rows are not copies if chance explains them, as it does in a table of a few columns
    with a few levels each. New rows will then repeat them too.
    """
    n_rows = len(X)
    pattern, chance = _patterns(X)
    size = np.bincount(pattern)[pattern]
    is_unlikely = (chance * (pattern.max() + 1) < 0.5) & (size <= _LARGEST_SHARE_OF_COPIES * n_rows)
    is_repeated = is_unlikely & (size > 1)
    if not is_repeated.any():
        return None
    n_pairs = (size[is_unlikely] - 1).sum() / 2
    expected_pairs = chance[is_unlikely].sum() * n_rows / 2
    if n_pairs <= 1.5 * expected_pairs + 3 * np.sqrt(expected_pairs):
        return None
    # Columns that depend on each other make a row likelier than it seems. But copies share a class.
    has_one_class = y.groupby(pattern).transform("nunique").to_numpy() == 1
    if has_one_class[is_repeated].mean() < 0.75:
        return None
    return pd.factorize(np.where(is_repeated, pattern, n_rows + np.arange(n_rows)))[0]


def _patterns(X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """A number for each different row, and each row's chance if the columns were independent."""
    pattern = np.zeros(len(X), np.int64)
    chance = np.ones(len(X))
    for name in X.nunique().sort_values(kind="stable").index:
        codes, values = pd.factorize(X[name], use_na_sentinel=False)
        finer = pd.factorize(pattern * len(values) + codes)[0]
        share = np.bincount(codes)[codes] / len(X)
        if len(values) > _MANY_VALUES and _has_fractions(X[name]):
            chance *= share**2  # a measurement could take far more values than it has
        elif len(values) > _MANY_VALUES or finer.max() > pattern.max():  # or it adds nothing
            chance *= share
        pattern = finer
    return pattern, chance


def _has_fractions(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column % 1 > 0).any())


def joined(groups: np.ndarray, link: pd.Series) -> np.ndarray:
    """Also join the groups whose rows share a value of `link`, unless one would grow too large.

    A value that very many rows have, such as "unknown", links none of them.
    """
    from scipy.sparse import coo_array, csgraph  # a refusal should not wait for these

    n_rows = len(groups)
    codes = pd.factorize(link)[0] + 1
    is_linked = (codes > 0) & (np.bincount(codes)[codes] <= _LARGEST_SHARE * n_rows)
    # A graph of the groups so far and the values, with an edge for each row.
    ends = (groups[is_linked], n_rows + codes[is_linked])
    graph = coo_array((np.ones(is_linked.sum()), ends), shape=(2 * n_rows + 1,) * 2)
    wider = pd.factorize(csgraph.connected_components(graph, directed=False)[1][groups])[0]
    largest = max(_LARGEST_SHARE * n_rows, np.bincount(groups).max())
    return wider if np.bincount(wider).max() <= largest else groups


def as_asked(column: pd.Series) -> np.ndarray:
    """A group for each value of the user's column, and for each row that has none."""
    if column.nunique() < _FEWEST_GROUPS:
        raise ValueError(
            f"column {column.name!r} has too few values to hold some out in each of "
            f"{_FEWEST_GROUPS} folds; set group to another"
        )
    codes = pd.factorize(column)[0]
    return pd.factorize(np.where(codes >= 0, codes, len(codes) + np.arange(len(codes))))[0]
