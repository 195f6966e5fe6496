"""The scores that `compare` reports: what each means, and how it is measured."""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer, get_scorer_names

from rse.encoding import Table

#: scikit-learn's names of scores, or {column: such a name, or a scorer}.
Metrics: TypeAlias = str | Iterable[str] | Mapping[str, str | Callable]
#: The columns of `compare`'s results that no metric or parameter may take.
TAKEN = {"dataset", "method", "repeat", "accuracy", "tuning", "balanced accuracy", "std"}
TAKEN |= {"leaves", "depth", "evaluations", "undefined", "tried", "history", "setting", "trees"}
#: The names of scikit-learn's scores that are shares, from 0 to 1, start with one of these.
_SHARES = ("accuracy", "balanced_accuracy", "top_k", "roc_auc", "average_precision")
_SHARES_OF_A_CLASS = ("f1", "precision", "recall", "jaccard")
#: scikit-learn computes both likelihood ratios at once, and warns so if the other is undefined.
_OF_THE_OTHER_RATIO = {
    "positive_likelihood_ratio": "`?negative_likelihood_ratio",
    "neg_negative_likelihood_ratio": "`?positive_likelihood_ratio|No samples (were )?predicted",
}


class Metric(NamedTuple):
    """A column of results. `better` is None if its direction is unknown."""

    name: str
    better: Literal["higher", "lower"] | None = None
    is_share: bool = False

    @classmethod
    def of(cls, results: pd.DataFrame, column: str) -> Metric:
        """`results.attrs["scorings"]` names the score behind a column, or has None for a user's."""
        if column not in results:
            raise ValueError(f"the results have no column {column!r}; give it to compare's metrics")
        if column in ("leaves", "depth", "std"):
            return cls(column, "lower")
        scoring = results.attrs.get("scorings", {}).get(column, column.replace(" ", "_"))
        if scoring not in get_scorer_names():
            return cls(column)
        return cls(column, "higher", scoring.startswith(_SHARES + _SHARES_OF_A_CLASS))


def by_column(metrics: Metrics) -> dict[str, str | Callable]:
    """Each metric under the name of its column. A bad one is refused before any work is done."""
    listed = [metrics] if isinstance(metrics, str) else metrics
    named = dict(listed) if isinstance(listed, Mapping) else {name: name for name in listed}
    for name, scoring in named.items():
        if not isinstance(name, str):
            raise TypeError(f"a scorer needs a name for its column: metrics={{'name': {name}}}")
        if name in TAKEN and not name == scoring == "accuracy":
            raise ValueError(f"the results already have a column {name!r}; rename that metric")
        get_scorer(scoring)
    return named


def measure(
    metrics: Mapping[str, str | Callable], model: BaseEstimator, X: Table, y: np.ndarray
) -> tuple[dict[str, float], dict[str, str]]:
    """A fitted model's score by each metric; and for any that is undefined, and so NaN, why."""
    scores = {}
    undefined = {}
    for name, scoring in metrics.items():
        try:
            scores[name] = _score(scoring, model, X, y)
        except (ValueError, AttributeError) as error:  # the second, if it has no probabilities
            scores[name] = np.nan
            undefined[name] = str(error).partition("\n")[0]
    return scores, undefined


def _score(scoring: str | Callable, model: BaseEstimator, X: Table, y: np.ndarray) -> float:
    scorer = get_scorer(scoring)
    # scikit-learn would match the columns of probabilities to the wrong classes.
    by_probability = getattr(scorer, "_response_method", "predict") != "predict"
    if by_probability and not np.isin(y, model.classes_).all():
        raise ValueError("a class of the test rows is absent from the training rows")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        # scikit-learn warns that a score is undefined, and then gives it a value.
        warnings.simplefilter("error", UndefinedMetricWarning)
        if isinstance(scoring, str) and scoring in _OF_THE_OTHER_RATIO:
            warnings.filterwarnings("ignore", _OF_THE_OTHER_RATIO[scoring])
        try:
            score = float(scorer(model, X, y))
        except UndefinedMetricWarning as warning:
            reason = re.split(r" and (?:being )?set to|\. ", str(warning))[0]
            raise ValueError(reason) from warning
    if np.isnan(score):
        raise ValueError("the test rows may lack a class")
    return score


def warn_of_undefined(undefined: pd.Series) -> None:
    """One warning for a whole comparison, from each split's reasons under its dataset's name."""
    places: dict[str, dict[str, str]] = {}
    for dataset, reasons in undefined.items():
        for name, reason in reasons.items():
            places.setdefault(name, {}).setdefault(dataset, reason)
    sentences = [
        f"{name} is undefined, and so NaN, on some splits of {', '.join(reasons)} "
        f"({next(iter(reasons.values()))})"
        for name, reasons in places.items()
    ]
    if sentences:
        warnings.warn("; ".join(sentences), stacklevel=3)
