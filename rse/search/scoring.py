"""Scores that follow from confusion counts, which is all that a sweep returns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

#: Maps counts, settings × true × predicted, to one score per setting. Higher is better.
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


def f1(confusion: np.ndarray, weighted: bool) -> np.ndarray:
    correct, true, predicted = _margins(confusion)
    weight = true if weighted else true + predicted > 0
    return (_ratio(2 * correct, true + predicted) * weight).sum(-1) / weight.sum(-1)


def matthews(confusion: np.ndarray) -> np.ndarray:
    # Dividing by a power of two changes no digit, and keeps the fourth powers in range.
    exponent = np.frexp(confusion.sum((-2, -1), keepdims=True))[1]
    correct, true, predicted = _margins(np.ldexp(confusion, -exponent))
    n = true.sum(-1)
    # Each margin uses its own total, so that a single class has a spread of exactly 0.
    spread = np.prod([m.sum(-1) ** 2 - (m**2).sum(-1) for m in (true, predicted)], axis=0)
    covariance = correct.sum(-1) * n - (true * predicted).sum(-1)
    return _ratio(np.where(spread > 0, covariance, 0.0), np.sqrt(spread.clip(0)))


SCORES: dict[str, Score] = {
    "accuracy": accuracy,
    "balanced_accuracy": balanced_accuracy,
    "f1_macro": partial(f1, weighted=False),
    "f1_weighted": partial(f1, weighted=True),
    "matthews_corrcoef": matthews,
}


def is_fast(scoring: Any) -> bool:
    return isinstance(scoring, str) and scoring in SCORES
