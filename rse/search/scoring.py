"""Scores that follow from confusion counts, which is all that a sweep returns."""

import inspect
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.metrics import confusion_matrix, get_scorer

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


def balanced_accuracy_of(true: ArrayLike, predicted: ArrayLike) -> float:
    """The same, from labels. A class that is only predicted does not count."""
    codes, labels = pd.factorize(np.concatenate([true, predicted]))
    confusion = np.zeros((len(labels), len(labels)))
    np.add.at(confusion, tuple(codes.reshape(2, -1)), 1)
    return float(balanced_accuracy(confusion))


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


def is_fast(scoring: object) -> bool:
    return isinstance(scoring, str) and scoring in SCORES


def fast_score(scoring: object, classes: np.ndarray, weightless: bool) -> Score | None:
    """The score that needs no fitted trees, if there is one."""
    if scoring == "confusion":
        return np.ascontiguousarray
    # scikit-learn averages over the classes of rows that weigh nothing too. Counts lose them.
    if not is_fast(scoring) or (weightless and str(scoring).endswith("_macro")):
        return None
    return SCORES[str(scoring)]


def as_scorer(scoring: str | Callable | None, classes: np.ndarray) -> Callable:
    """A function of a fitted tree, rows and their classes."""
    if scoring != "confusion":
        return get_scorer(scoring or "accuracy")
    return lambda tree, X, y, sample_weight=None: confusion_matrix(
        y, tree.predict(X), labels=classes, sample_weight=sample_weight
    )


def takes_weights(scorer: Callable) -> bool:
    """Whether to weigh a scorer's rows, as GridSearchCV decides it."""
    routed = get_config()["enable_metadata_routing"] and hasattr(scorer, "get_metadata_routing")
    if routed and scorer.get_metadata_routing().score.requests.get("sample_weight") is False:
        return False
    parameters = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    if any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        return True
    warnings.warn(
        f"the scoring {scorer} does not support sample_weight, so only training is weighted",
        stacklevel=2,
    )
    return False
