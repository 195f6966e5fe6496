"""What a `scoring` argument means: its scorer, its positive class and its weights."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config, metrics
from sklearn.base import BaseEstimator

#: The scores that are of one class of two, which scikit-learn takes to be the class 1.
_OF_ONE_CLASS = ("f1", "precision", "recall", "jaccard", "average_precision")
#: This one is the same for either class, but scikit-learn must be told one if they are text.
_BRIER = "neg_brier_score"


@dataclass(frozen=True)
class OfClass:
    """A scorer: one of scikit-learn's scores of one class, with another `positive` than 1."""

    name: str
    positive: Any

    @property
    def _response_method(self) -> Any:
        return metrics.get_scorer(self.name)._response_method

    def __call__(
        self, model: BaseEstimator, X: ArrayLike, y: ArrayLike, sample_weight: Any = None
    ) -> float:
        is_loss = self.name == _BRIER
        scorer = metrics.make_scorer(
            metrics.brier_score_loss if is_loss else getattr(metrics, f"{self.name}_score"),
            greater_is_better=not is_loss,
            response_method=self._response_method,
            pos_label=self.positive,
        )
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return scorer(model, X, y, **weights)


def with_positive_class(scoring: Any, y: ArrayLike) -> Any:
    """`scoring`, or if it is a score of one class and y has no class 1, a scorer that names one.

    That is the class spelt as 1, such as "+1". Failing that it is the rarer class, or on a tie the
    last in sorted order, and a warning says so. Call this on the whole of y, not on each fold.
    """
    if not isinstance(scoring, str) or scoring not in (*_OF_ONE_CLASS, _BRIER):
        return scoring
    labels, counts = np.unique(np.asarray(y), return_counts=True)
    classes = labels.tolist()
    if len(classes) != 2 or 1 in classes:
        return scoring
    if scoring == _BRIER:
        return OfClass(scoring, classes[1])
    ones = [label for label in classes if pd.to_numeric(str(label), errors="coerce") == 1]
    if len(ones) == 1:
        return OfClass(scoring, ones[0])
    positive = classes[0] if counts[0] < counts[1] else classes[1]
    why = "the last in sorted order" if counts[0] == counts[1] else "the rarer"
    warnings.warn(f"{scoring} takes {positive!r} as the positive class, being {why}", stacklevel=3)
    return OfClass(scoring, positive)


def as_scorer(scoring: str | Callable | None, classes: np.ndarray) -> Callable:
    """A function of a fitted tree, rows and their classes."""
    if scoring == "confusion":
        return _Confusion(classes)
    return metrics.get_scorer(scoring or "accuracy")


@dataclass
class _Confusion:
    classes: np.ndarray

    def __call__(self, tree: Any, X: Any, y: Any, sample_weight: Any = None) -> np.ndarray:
        predicted = tree.predict(X)
        return metrics.confusion_matrix(
            y, predicted, labels=self.classes, sample_weight=sample_weight
        )


def takes_weights(scorer: Any) -> bool:
    """Whether the training rows' weights also weigh a scorer's rows, as in GridSearchCV."""
    if get_config()["enable_metadata_routing"] and hasattr(scorer, "get_metadata_routing"):
        request = scorer.get_metadata_routing().score.requests.get("sample_weight")
        if request not in (None, True, "sample_weight"):  # declined, or asked for under an alias
            return False
    parameters = inspect.signature(getattr(scorer, "_score_func", scorer)).parameters.values()
    if any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters):
        return True
    warnings.warn(
        f"the scoring {scorer} does not support sample_weight, so only training is weighted",
        stacklevel=2,
    )
    return False


def undefined_score(y: ArrayLike, n_folds: int) -> ValueError:
    """The error for a search whose scoring is undefined, so that no setting could be chosen."""
    labels, counts = np.unique(np.asarray(y), return_counts=True)
    cause = "scoring is undefined on a fold"
    if counts.min() < n_folds:
        rarest = labels.tolist()[counts.argmin()]
        cause += f": the class {rarest!r} has {counts.min()} rows, too few for {n_folds} folds"
    return ValueError(f"{cause}; use fewer folds, or another scoring")
