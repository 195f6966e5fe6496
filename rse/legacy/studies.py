"""Side studies that notebook 11 ran in releases 1.0.0 and 1.1.0."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rse.experiments.nested import Study, nested_scores, study_rows
from rse.experiments.protocols import Datasets, small_classes_allowed
from rse.search.methods import METHODS
from rse.search.scoring import balanced_accuracy_of
from rse.search.sweeps import make_folds
from rse.tree import RSETreeClassifier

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
#: Other readings of what the paper leaves open.
READINGS: dict[str, dict[str, Any]] = {
    "our reading": {},
    "no limit on size": {"max_depth": None, "min_samples_leaf": 1},
    "depth 8, leaves of 5": {"max_depth": 8, "min_samples_leaf": 5},
    "depth 5, leaves of 10": {"max_depth": 5, "min_samples_leaf": 10},
    "unscaled variance": {"penalty_scale": None},
}


def readings(datasets: Datasets, study: Study, n_jobs: int = -1) -> pd.DataFrame:
    """Nested scores of the paper's five methods under each reading."""
    parts = {
        name: nested_scores(datasets, replace(study, **change), n_jobs, METHODS)
        for name, change in READINGS.items()
    }
    return pd.concat(parts, names=["reading"]).reset_index("reading")


def mean_progress(runs: pd.DataFrame) -> pd.DataFrame:
    """One dataset's best tuning score by the number of evaluations, averaged over the seeds."""
    curves = {
        name: np.mean(list(group.progress), axis=0)
        for name, group in runs.groupby("optimiser", sort=False)
    }
    table = pd.DataFrame(curves).rename(index=lambda i: i + 1)
    return table.rename_axis(index="evaluations", columns="best tuning score")


def tree_shapes(
    dataset: str, study: Study, values: tuple[float, ...] = (1, 2, 3, 4, 6, 8, 10)
) -> pd.DataFrame:
    """Untuned trees along r = s, by the outer folds: their shape, and what they predict.

    `smaller child` is its mean share of a split's rows, weighted by the rows. `largest leaf`
    is its share of the training rows.
    """
    X, y, _ = study_rows(dataset, study)
    majority, rows = pd.Series(y).mode()[0], []
    with small_classes_allowed():
        folds = make_folds(study.outer_folds, X, y, random_state=study.seed)
    for value in values:
        tree = RSETreeClassifier(
            r=value, s=value, max_depth=study.max_depth, min_samples_leaf=study.min_samples_leaf
        )
        for train, test in folds:
            predicted, nodes = tree.fit(X.iloc[train], y[train]).predict(X.iloc[test]), tree.tree_
            size, inner = nodes.n_rows, ~nodes.is_leaf
            smaller = np.minimum(size[nodes.left], size[nodes.right])
            rows.append(
                {
                    "r = s": value,
                    "smaller child": smaller[inner].sum() / max(size[inner].sum(), 1),
                    "largest leaf": size[~inner].max() / size[0],
                    "predicts majority": np.mean(predicted == majority),
                    "accuracy": np.mean(predicted == y[test]),
                    "balanced accuracy": balanced_accuracy_of(y[test], predicted),
                    "majority share": np.mean(y[test] == majority),
                }
            )
    return pd.DataFrame(rows).groupby("r = s").mean()
