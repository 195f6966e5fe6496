"""The nine attribute filters of Mitrofanov and Semenkin (2023), doi:10.15405/epct.23021.46.

That text names the filters without defining them, so each docstring is our reading. A filter
takes numbers without gaps, rows × columns, and their classes. It scores each column, and
higher is better.
"""

from collections.abc import Callable
from functools import wraps

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import entr
from scipy.stats import chisquare, rankdata

Filter = Callable[[np.ndarray, np.ndarray], np.ndarray]

#: Scores closer than this are tied, so that rounding never chooses a column.
TOLERANCE = 1e-9
NEIGHBOURS = 10
BINS = 4


def first_highest(scores: np.ndarray) -> int:
    highest = scores.max()
    return int(np.argmax(scores >= highest - TOLERANCE * max(1.0, abs(highest))))


def _filter(score: Filter) -> Filter:
    """Show `score` only columns that vary, with classes numbered from 0. The rest score 0.

    So does every column of a pure node, which has nothing to separate.
    """

    @wraps(score)
    def checked(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        X = np.asarray(X, dtype=float)
        if X.ndim != 2 or not 0 < len(X) == len(y) or not np.isfinite(X).all():
            raise ValueError("a filter needs a table of finite numbers, and a class for each row")
        codes = np.unique(y, return_inverse=True)[1]
        scores = np.zeros(X.shape[1])
        varies = np.ptp(X, axis=0) > 0
        if varies.any() and codes.any():
            scores[varies] = score(X[:, varies], codes)
        return scores

    return checked


def _class_means(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.array([X[y == k].mean(axis=0) for k in range(y.max() + 1)])


@_filter
def variance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The population variance."""
    return X.var(axis=0)


@_filter
def mean_absolute_difference(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The mean distance from the mean."""
    return np.abs(X - X.mean(axis=0)).mean(axis=0)


@_filter
def variance_ratio(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The arithmetic over the geometric mean, once the column is shifted to start at 1."""
    positive = X - X.min(axis=0) + 1
    return positive.mean(axis=0) / np.exp(np.log(positive).mean(axis=0))


@_filter
def relief_f(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How much more a row differs from its neighbours in other classes than in its own.

    Every row is used, with Manhattan distances on columns scaled to their range. Other
    classes count by their sizes. A small class gives as many neighbours as it has.
    """
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    distance = cdist(X, X, "cityblock").round(9)  # of equally near rows, the first is taken
    np.fill_diagonal(distance, np.inf)
    sizes = np.bincount(y)
    scores = np.zeros(X.shape[1])
    for k, size in enumerate(sizes):
        members = np.flatnonzero(y == k)
        nearest = members[np.argsort(distance[:, members], kind="stable")[:, :NEIGHBOURS]]
        found = np.minimum(NEIGHBOURS, size - (y == k))  # a row is not its own neighbour
        weight = np.where(y == k, -1.0, size / (len(y) - sizes[y])) / np.maximum(found, 1)
        scores += (weight[:, None] * np.abs(X[:, None] - X[nearest]).sum(axis=1)).mean(axis=0)
    return scores


@_filter
def fisher_score(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The variance between classes over that within them, at most 1 / `TOLERANCE`.

    scikit-learn's `f_classif` is a multiple of this, but is not finite in some small nodes.
    """
    fitted = _class_means(X, y)[y]
    between = fitted.var(axis=0)
    within = (X - fitted).var(axis=0)
    return between / np.maximum(within, TOLERANCE * between)


@_filter
def chi_squared(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each class's total against its share of the whole, with the column shifted to start at 0.

    This is scikit-learn's `chi2`, whose checks of its input would cost more than the tree.
    """
    X = X - X.min(axis=0)
    sizes = np.bincount(y)[:, None]
    return chisquare(sizes * _class_means(X, y), sizes * X.mean(axis=0)).statistic


@_filter
def correlation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The absolute correlation with each class's indicator, weighted by the class's size.

    For a subset of one column, the merit of correlation-based selection is its correlation.
    """
    indicators = np.eye(y.max() + 1)[y]
    return np.abs(1 - cdist(X.T, indicators.T, "correlation")) @ indicators.mean(axis=0)


def symmetrical_uncertainty(codes: np.ndarray, other: np.ndarray) -> np.ndarray:
    """2 I(A; B) / (H(A) + H(B)), between each column of codes and one other, not constant."""
    shape = (codes.shape[1], BINS, other.max() + 1)
    cells = np.ravel_multi_index((np.arange(shape[0]), codes, other[:, None]), shape)
    p = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape) / len(other)
    apart = entr(p.sum(axis=1)).sum(axis=1) + entr(p.sum(axis=2)).sum(axis=1)
    return 2 * (1 - entr(p).sum(axis=(1, 2)) / apart)


@_filter
def fast_correlation(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The symmetrical uncertainty between a column's quartile and the class.

    A column is redundant, and scores 0, if it shares at least as much with a better column.
    """
    codes = ((rankdata(X, axis=0) - 0.5) * BINS // len(X)).astype(int)
    relevance = symmetrical_uncertainty(codes, y)
    scores = np.zeros(X.shape[1])
    waiting = np.flatnonzero(relevance > TOLERANCE)
    while len(waiting):
        best = waiting[first_highest(relevance[waiting])]
        scores[best] = relevance[best]
        shared = symmetrical_uncertainty(codes[:, waiting], codes[:, best])
        waiting = waiting[shared < relevance[waiting] - TOLERANCE]  # which drops `best` too
    return scores


@_filter
def separation_measure(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The distance between two classes' means, averaged over the pairs of classes."""
    means = _class_means(X, y)
    return np.abs(means[:, None] - means).sum(axis=(0, 1)) / (len(means) * (len(means) - 1))


FILTERS: dict[str, Filter] = {
    "variance": variance,
    "mean absolute difference": mean_absolute_difference,
    "variance ratio": variance_ratio,
    "ReliefF": relief_f,
    "Fisher score": fisher_score,
    "chi-squared": chi_squared,
    "correlation": correlation,
    "fast correlation": fast_correlation,
    "Separation Measure": separation_measure,
}
