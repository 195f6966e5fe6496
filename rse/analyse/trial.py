"""Fit the methods to a user's table, and test them on rows that they never saw.

Nothing is cached, since the cache would keep extracts of private data.
"""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyClassifier
from sklearn.metrics import get_scorer

from rse.analyse.plan import PARTS, Plan
from rse.experiments.design import small_classes_allowed
from rse.experiments.progress import progress
from rse.experiments.statistics import auc_by_row
from rse.files.preparation import Prepared
from rse.forest.distilled import RSEDistilledTreeClassifier
from rse.search.estimator import RSESearchCV
from rse.search.folds import make_folds
from rse.search.methods import DEFAULT_LIMITS, METHODS, as_method
from rse.search.settings import grid
from rse.search.sweeps import sweep


@dataclass(frozen=True)
class HeldOut:
    """What the methods made of the held-out rows. Each table has a column for each method."""

    true: pd.Series
    #: The rows' groups. A row that has none is a group of its own.
    groups: pd.Series
    #: The class that each method gave each row.
    labels: pd.DataFrame
    #: Each row's part in each method's AUC, which is their mean.
    auc: pd.DataFrame
    #: For each part, the plan's score, unless that is an accuracy.
    by_part: pd.DataFrame

    @property
    def right(self) -> pd.DataFrame:
        return self.labels.eq(self.true, axis=0)


def final_tree(data: Prepared, plan: Plan, seed: int = 0, n_jobs: int | None = -1) -> BaseEstimator:
    """The chosen method's tree of all the rows. It remembers how its file was read."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The teacher tells")  # the findings say so
        tree = fit(data, np.arange(len(data.y)), plan.chosen, plan, seed, n_jobs)
    tree.read_options_ = data.options
    return tree


def fit(
    data: Prepared, rows: np.ndarray, method: str, plan: Plan, seed: int, n_jobs: int | None
) -> BaseEstimator:
    """A method's tree of some rows, or for "majority" the best guess that reads no column."""
    X, y = data.X.iloc[rows], data.y.iloc[rows]
    weight = plan.row_weights(y)
    if method == "majority":
        return DummyClassifier().fit(X, y, weight)
    if method == "distilled":
        tree = RSEDistilledTreeClassifier(max_leaf_nodes=plan.max_leaves, random_state=seed)
        return tree.fit(X, y, weight)
    search = RSESearchCV(
        method,
        cv=plan.folds,
        scoring=plan.scorer,
        max_leaf_nodes=plan.max_leaves,
        random_state=seed,
        n_jobs=n_jobs,
        **as_method(method).limits(),
    )
    if method in METHODS or plan.slow:
        search.set_params(n_evaluations=plan.evaluations)
    groups = None if data.groups is None else data.groups[rows]
    with small_classes_allowed():
        return search.fit(X, y, weight, groups=groups).best_estimator_


def hold_out(
    data: Prepared, plan: Plan, seed: int = 0, n_jobs: int | None = -1, methods: Iterable[str] = ()
) -> HeldOut:
    """Fit each method, by default the plan's, without one part of the rows, and test it there."""
    methods = ["majority", *(methods or plan.methods)]
    with small_classes_allowed():
        parts = make_folds(PARTS, data.X, data.y, data.groups, seed)[: plan.tested]
    labels = defaultdict(list)
    auc = defaultdict(list)
    by_part = defaultdict(list)
    work = [(method, train, test) for train, test in parts for method in methods]
    for method, train, test in progress(work, len(work), "held-out trees"):
        X, y = data.X.iloc[test], data.y.iloc[test]
        # Unseen levels and absent classes are to be expected in a part of the rows.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            model = fit(data, train, method, plan, seed, n_jobs)
            labels[method].append(pd.Series(model.predict(X), X.index))
            probabilities = pd.DataFrame(model.predict_proba(X), X.index, model.classes_)
            auc[method].append(auc_by_row(probabilities, y))
            if not plan.counts_mistakes:
                by_part[method].append(_score(model, X, y, plan))

    rows = np.sort(np.concatenate([test for _, test in parts]))
    true = data.y.iloc[rows]
    return HeldOut(
        true=true,
        groups=pd.Series(rows if data.groups is None else data.groups[rows], true.index),
        labels=pd.DataFrame({method: pd.concat(labels[method]) for method in methods}, true.index),
        auc=pd.DataFrame({method: pd.concat(auc[method]) for method in methods}, true.index),
        by_part=pd.DataFrame(by_part),
    )


def _score(model: BaseEstimator, X: pd.DataFrame, y: pd.Series, plan: Plan) -> float:
    try:
        return get_scorer(plan.scorer)(model, X, y)
    except ValueError:  # this part lacks a class that the score needs
        return np.nan


def landscape(data: Prepared, plan: Plan, seed: int = 0, n_jobs: int | None = -1) -> pd.DataFrame:
    """The cross-validated accuracy over all the rows, with s as the index and r as the columns."""
    steps = (10 * (np.arange(plan.side) + 0.5) / plan.side).round(2)  # the cells' centres
    settings = grid(r=steps, s=steps)
    limits: dict = DEFAULT_LIMITS
    with small_classes_allowed():
        folds = make_folds(plan.folds, data.X, data.y, data.groups, seed)
    scores = sweep(data.X, data.y, settings, cv=folds, n_jobs=n_jobs, **limits)
    settings["score"] = scores.mean(axis=1).round(12)
    return settings.pivot(index="s", columns="r", values="score")
