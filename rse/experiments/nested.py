"""Nested cross-validation: tune on inner folds, and score on an outer fold."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

from rse.experiments.cache import run_all
from rse.experiments.protocols import SETTING, small_classes_allowed
from rse.files.datasets import dataset_names, load_dataset
from rse.search.estimator import RSESearchCV
from rse.search.methods import METHODS
from rse.search.sweeps import make_folds
from rse.tree import RSETreeClassifier

ALL_METHODS = ("majority", "gain ratio", *METHODS, "CART", "scikit-learn", "auto")
#: The outside check's 36 settings.
PEER_GRID = {
    "criterion": ["gini", "entropy"],
    "max_depth": [2, 3, 5, 8, 12, None],
    "min_samples_leaf": [1, 5, 20],
}
#: The comparisons across datasets that are fixed in advance.
PLANNED = [
    ("RSE", "GN"),
    ("RSE", "SE"),
    ("RSEIM", "GN"),
    ("RSEIM", "SE"),
    ("RSEIM", "RSE"),
    ("RSEIM", "CART"),
    ("auto", "scikit-learn"),
]
#: The datasets on which the ideas for "auto" were tried. The others played no part in it.
DEVELOPMENT = ["paper", "Cleveland", "Contraceptive", "Ecoli", "German", "Hepatitis"]


@dataclass(frozen=True)
class Study:
    """The design of a study. The limits on size bind the methods that do not tune it."""

    seed: int = 0
    outer_folds: int = 5
    inner_folds: int = 5
    evaluations: int = 100
    max_rows: int = 2000
    max_depth: int | None = 15
    min_samples_leaf: int = 3
    penalty_scale: str | None = "minmax"
    optimiser: str = "genetic"
    #: Keep rows with identical columns in one fold, outer and inner.
    group_repeats: bool = False
    #: Shuffle the labels, so that there is nothing to learn.
    shuffle_labels: bool = False


def study_rows(dataset: str, study: Study) -> tuple[pd.DataFrame, np.ndarray, np.ndarray | None]:
    """The rows, labels and groups that every method of a study shares."""
    X, y = load_dataset(dataset)
    rng = np.random.default_rng(study.seed)
    rows = np.sort(rng.permutation(len(y))[: study.max_rows])
    X, labels = X.iloc[rows], y.to_numpy()[rows]
    groups = X.groupby(list(X), dropna=False).ngroup().to_numpy() if study.group_repeats else None
    return X, rng.permutation(labels) if study.shuffle_labels else labels, groups


def peer_search(folds: Any) -> GridSearchCV:
    return GridSearchCV(DecisionTreeClassifier(random_state=0), PEER_GRID, cv=folds)


def _fit(method: str, X: Any, y: np.ndarray, groups: Any, study: Study) -> Any:
    limits: dict[str, Any] = {
        "max_depth": study.max_depth,
        "min_samples_leaf": study.min_samples_leaf,
    }
    if method == "majority":
        return DummyClassifier().fit(X, y)
    if method == "gain ratio":
        return RSETreeClassifier(criterion="gain_ratio", **limits).fit(X, y)
    if method == "scikit-learn":
        return peer_search(make_folds(study.inner_folds, X, y, groups, study.seed)).fit(X, y)
    return RSESearchCV(
        method,
        cv=study.inner_folds,
        n_evaluations=study.evaluations,
        optimiser=study.optimiser,
        penalty_scale=study.penalty_scale,
        random_state=study.seed,
        **(limits if method in METHODS else {}),
    ).fit(X, y, groups=groups)


def _outer_fold(dataset: str, method: str, fold: int, study: Study) -> dict[str, Any]:
    X, y, groups = study_rows(dataset, study)
    if method == "scikit-learn":
        X = pd.get_dummies(X).to_numpy(float)
    with small_classes_allowed():
        train, test = make_folds(study.outer_folds, X, y, groups, study.seed)[fold]
        inner_groups = None if groups is None else groups[train]
        model = _fit(method, X.take(train, axis=0), y[train], inner_groups, study)
    predicted = model.predict(X.take(test, axis=0))
    tree = getattr(model, "best_estimator_", model)
    row = {
        "dataset": dataset,
        "method": method,
        "fold": fold,
        "tuning": getattr(model, "best_score_", np.nan),
        "accuracy": accuracy_score(y[test], predicted),
        "balanced accuracy": recall_score(
            y[test], predicted, labels=np.unique(y[test]), average="macro"
        ),
        "leaves": 1 if method == "majority" else int(tree.get_n_leaves()),
    }
    return row | {name: getattr(tree, name, np.nan) for name in SETTING}


def nested_scores(
    datasets: Any, study: Study, n_jobs: int = -1, methods: Any = ALL_METHODS
) -> pd.DataFrame:
    """A row per dataset, method and outer fold.

    `tuning` is the inner score that chose the setting. The others are from the outer fold.
    """
    calls = product(dataset_names(datasets), methods, range(study.outer_folds), [study])
    return pd.DataFrame(run_all(_outer_fold, calls, n_jobs))
