"""From the arguments that users give to the criterion, and to a table of the root's scores."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse import custom
from rse.checks import check_range, check_scale
from rse.criterion import TwoTerm
from rse.encoding import Features, Sample
from rse.splits import Subset, describe


def with_functions(measure: TwoTerm, params: Mapping | None, **given: object) -> TwoTerm:
    """The criterion with a user's functions, which are given by their roles in `rse.custom`."""
    functions = {role: function for role, function in given.items() if callable(function)}
    if not functions and not params:
        return measure
    setting = {name: getattr(measure, name) for name in ("r", "s", "lam", "mu")}
    bound = custom.bind(functions, params or {}, setting)
    return replace(
        measure,
        entropy=bound.get("criterion"),
        second_term=bound.get("penalty"),
        spread=bound.get("spread"),
    )


def split_scores(
    X: ArrayLike,
    y: ArrayLike,
    *,
    r: float = 2.0,
    s: float = 1.0,
    lam: float = 0.0,
    mu: float = 0.0,
    penalty_scale: str | None = "minmax",
    numeric_penalty: str = "variance",
    categorical_features: Features = "from_dtype",
    sample_weight: ArrayLike | None = None,
    criterion: Callable | str = "rs",
    criterion_params: Mapping | None = None,
    penalty: Callable | None = None,
    spread: Callable | None = None,
) -> pd.DataFrame:
    """Score every candidate split of the root by Eqs. 30-32. Lower is better.

    `numeric_penalty="entropy"` gives the unimproved form of Section 3.2.1, and
    `penalty_scale=None` takes the variance in the column's own units. The other arguments are
    those of `RSETreeClassifier`.

    Returns
    -------
    A row per candidate: `feature`; `split`, the threshold or the level; `impurity`, the first
    term; `penalty`, times λ or μ; their sum, `score`; and `rule`, the left child in words.

    Examples
    --------
    >>> import rse
    >>> scores = rse.split_scores([[1], [2], [3]], ["a", "a", "b"])
    >>> scores.rule.tolist(), scores.score.round(3).tolist()
    (['x0 <= 1.5', 'x0 <= 2.5'], [0.333, 0.0])
    """
    if criterion != "rs" and not callable(criterion):
        raise ValueError(f"criterion must be 'rs' or a function, not {criterion!r}")
    for role, function in {"penalty": penalty, "spread": spread}.items():
        if function is not None and not callable(function):
            raise ValueError(f"{role} must be a function or None, not {function!r}")
    measure = with_functions(
        TwoTerm(r, s, lam, mu, penalty_scale, numeric_penalty),
        criterion_params,
        criterion=criterion,
        penalty=penalty,
        spread=spread,
    )
    sample = Sample.of(X, y, sample_weight, categorical_features)
    check_range(r, s, len(sample.classes))
    check_scale(penalty_scale, sample)
    root = Subset(sample, np.arange(len(sample.y)), range(sample.X.shape[1]))
    table = []
    for feature, name in enumerate(sample.columns.names):
        levels = sample.columns.levels[feature]
        for candidates in root.candidates(feature):
            impurities = measure.first_term(candidates, measure.impurity)
            penalties = measure.split_penalty(root, candidates)
            for split, first, second in zip(candidates.splits, impurities, penalties, strict=True):
                at = split.threshold
                if levels is not None:
                    at = [*levels, None][int(at)]  # missing is the last level
                rule = describe(split, sample.columns)
                table.append((name, at, first, second, first + second, rule))
    return pd.DataFrame(table, columns=["feature", "split", "impurity", "penalty", "score", "rule"])
