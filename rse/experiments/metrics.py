"""The further scores that `compare` reports beside accuracy."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import get_scorer

from rse.encoding import Table

#: scikit-learn's names of scores, or {column: such a name, or a scorer}.
Metrics: TypeAlias = str | Iterable[str] | Mapping[str, str | Callable]
_TAKEN = {"dataset", "method", "repeat", "tuning", "std", "leaves", "depth", "undefined"}


def _by_column(metrics: Metrics) -> dict[str, str | Callable]:
    """Each metric under the name of its column. A bad one is refused before any work is done."""
    listed = [metrics] if isinstance(metrics, str) else metrics
    named = dict(listed) if isinstance(listed, Mapping) else {name: name for name in listed}
    for name, scoring in named.items():
        if not isinstance(name, str):
            raise TypeError(f"a scorer needs a name for its column: metrics={{'name': {name}}}")
        if name in _TAKEN or (name == "accuracy" and scoring != name):
            raise ValueError(f"the results already have a column {name!r}; rename that metric")
        get_scorer(scoring)
    return named


def _measured(
    metrics: Mapping[str, str | Callable], model: BaseEstimator, X: Table, y: np.ndarray
) -> dict:
    """A fitted model's score by each metric. One that is `undefined` is NaN, with the reason."""
    row: dict = {"undefined": {}}
    for name, scoring in metrics.items():
        scorer = get_scorer(scoring)
        try:
            # scikit-learn would match the columns of probabilities to the wrong classes.
            by_probability = getattr(scorer, "_response_method", "predict") != "predict"
            if by_probability and not np.isin(y, model.classes_).all():
                raise ValueError("a class of the test rows is absent from the training rows")
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                row[name] = float(scorer(model, X, y))
            if np.isnan(row[name]):
                raise ValueError("the test rows may lack a class")
        except (ValueError, AttributeError) as error:  # the second, if it has no probabilities
            row[name], row["undefined"][name] = np.nan, str(error).splitlines()[0]
    return row


def _warn_of_undefined(undefined: pd.Series) -> None:
    """One warning for a whole comparison, from each split's reasons under its dataset's name."""
    places: dict[str, dict[str, str]] = {}
    for dataset, reasons in undefined.items():
        for name, reason in reasons.items():
            places.setdefault(name, {}).setdefault(dataset, reason)
    if said := [
        f"{name} is undefined, and so NaN, on some splits of {', '.join(reasons)} "
        f"({next(iter(reasons.values()))})"
        for name, reasons in places.items()
    ]:
        warnings.warn("; ".join(said), stacklevel=3)
