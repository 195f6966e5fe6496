"""scikit-learn's scores for many settings at once, from confusion counts or from leaves."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse.search.scorers import OfClass

#: Maps counts, … × true × predicted, to a score for each matrix. Higher is better.
Score = Callable[[np.ndarray], np.ndarray]


def _ratio(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a / np.where(b > 0, b, 1)


def _margins(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each class: its correct, its true and its predicted rows."""
    return confusion.diagonal(axis1=-2, axis2=-1), confusion.sum(-1), confusion.sum(-2)


def accuracy(confusion: np.ndarray) -> np.ndarray:
    return confusion.diagonal(axis1=-2, axis2=-1).sum(-1) / confusion.sum((-2, -1))


def balanced_accuracy(confusion: np.ndarray) -> np.ndarray:
    correct, true, _ = _margins(confusion)
    return _ratio(correct, true).sum(-1) / (true > 0).sum(-1)


def balanced_accuracy_of(true: ArrayLike, predicted: ArrayLike) -> float:
    """The same, from labels. A class that is only predicted does not count."""
    codes, labels = pd.factorize(np.concatenate([true, predicted]))
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion, tuple(codes.reshape(2, -1)), 1)
    return float(balanced_accuracy(confusion))


def _per_class(confusion: np.ndarray, beta: float) -> np.ndarray:
    """A blend of precision, at 0, and recall, at 1. Their harmonic mean, F1, is at one half."""
    correct, true, predicted = _margins(confusion)
    return _ratio(correct, beta * true + (1 - beta) * predicted)


def f1(confusion: np.ndarray, weighted: bool, beta: float = 0.5) -> np.ndarray:
    _, true, predicted = _margins(confusion)
    weight = true if weighted else true + predicted > 0
    return (_per_class(confusion, beta) * weight).sum(-1) / weight.sum(-1)


def _of_class(confusion: np.ndarray, k: int, beta: float) -> np.ndarray:
    return _per_class(confusion, beta)[..., k]


def matthews(confusion: np.ndarray) -> np.ndarray:
    # Dividing by a power of two changes no digit, and keeps the fourth powers in range.
    exponent = np.frexp(confusion.sum((-2, -1), keepdims=True))[1]
    correct, true, predicted = _margins(np.ldexp(confusion, -exponent))
    n = true.sum(-1)
    # Each margin uses its own total, so that a single class has a spread of exactly 0.
    spread = np.prod([m.sum(-1) ** 2 - (m**2).sum(-1) for m in (true, predicted)], axis=0)
    covariance = correct.sum(-1) * n - (true * predicted).sum(-1)
    return _ratio(np.where(spread > 0, covariance, 0.0), np.sqrt(spread.clip(0)))


_BLENDS = {"precision": 0.0, "f1": 0.5, "recall": 1.0}
SCORES: dict[str, Score] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "matthews_corrcoef": matthews,
    **{f"{name}_macro": partial(f1, weighted=False, beta=b) for name, b in _BLENDS.items()},
    **{f"{name}_weighted": partial(f1, weighted=True, beta=b) for name, b in _BLENDS.items()},
}


@dataclass(frozen=True)
class OfProbabilities:
    """A score of each setting's leaves, settings × rows, given the leaves' class shares."""

    function: Callable[..., np.ndarray]

    def __call__(
        self, reached: np.ndarray, shares: np.ndarray, y: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        # Neighbouring settings often grow the same tree.
        new = np.r_[True, (reached[1:] != reached[:-1]).any(axis=1)]
        return self.function(reached[new], shares, y, weight)[new.cumsum() - 1]


def _log_loss(reached: np.ndarray, p: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    least = np.finfo(float).eps
    return np.average(np.log(p.clip(least, 1 - least))[reached, y], axis=1, weights=weight)


def _brier(reached: np.ndarray, p: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    loss = ((p**2).sum(axis=1, keepdims=True) - 2 * p + 1) / (2 if p.shape[1] == 2 else 1)
    return -np.average(loss[reached, y], axis=1, weights=weight)


def _ranked(
    k: int, reached: np.ndarray, p: np.ndarray, y: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of class k, and of the others, at each of a setting's shares, from the highest."""
    _, rank = np.unique(-p[:, k], return_inverse=True)
    n_settings, n_rows = reached.shape
    # Sorting a row's rank and number as one integer is far faster than an argsort.
    rank, row = np.divmod(np.sort(rank[reached] * n_rows + np.arange(n_rows), axis=1), n_rows)
    step = np.diff(rank, prepend=rank[:, :1]).astype(bool).cumsum(axis=1)
    n_steps = step.max() + 1
    bins = (step + n_steps * np.arange(n_settings)[:, None]) * 2 + (y != k)[row]
    totals = np.bincount(bins.ravel(), weight[row].ravel(), 2 * n_settings * n_steps)
    totals = totals.reshape(n_settings, n_steps, 2)
    return totals[..., 0], totals[..., 1]


def _roc_auc(k: int, *data: np.ndarray) -> np.ndarray:
    hits, misses = _ranked(k, *data)
    pairs = hits.sum(axis=1) * misses.sum(axis=1)
    return ((hits.cumsum(axis=1) - hits / 2) * misses).sum(axis=1) / np.where(pairs, pairs, np.nan)


def _average_precision(k: int, *data: np.ndarray) -> np.ndarray:
    hits, misses = _ranked(k, *data)
    precision = _ratio(hits.cumsum(axis=1), (hits + misses).cumsum(axis=1))
    return _ratio((hits * precision).sum(axis=1), hits.sum(axis=1))


def fast_score(scoring: object, classes: np.ndarray, weightless: bool) -> Callable | None:
    """The score that needs no fitted trees, if there is one.

    `weightless` says that some test row weighs nothing.
    """
    positive = 1
    if isinstance(scoring, OfClass):
        positive = scoring.positive
        scoring = scoring.name
    # scikit-learn averages over the classes of such rows too, and counts lose them.
    if not isinstance(scoring, str) or (weightless and scoring.endswith("_macro")):
        return None
    known: dict[str, Callable] = {
        **SCORES,
        "confusion": np.ascontiguousarray,
        "neg_log_loss": OfProbabilities(_log_loss),
        "neg_brier_score": OfProbabilities(_brier),
    }
    if len(classes) == 2:
        known["roc_auc"] = OfProbabilities(partial(_roc_auc, 1))
    if len(classes) == 2 and positive in classes.tolist():
        k = classes.tolist().index(positive)
        known["average_precision"] = OfProbabilities(partial(_average_precision, k))
        known |= {name: partial(_of_class, k=k, beta=beta) for name, beta in _BLENDS.items()}
    return known.get(scoring)
