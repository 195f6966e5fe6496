"""Studies around the fair comparison: our readings, the optimiser, and lopsided trees."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rse.experiments.cache import run_all
from rse.experiments.nested import Study, nested_scores, study_rows
from rse.experiments.protocols import Datasets, Setup, by_method, small_classes_allowed, split
from rse.files.datasets import dataset_names, load_dataset
from rse.search.estimator import RSESearchCV
from rse.search.methods import METHODS
from rse.search.optimisers import OPTIMISERS
from rse.search.scoring import balanced_accuracy_of
from rse.search.sweeps import make_folds
from rse.tree import RSETreeClassifier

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


def grouped_repeats(
    dataset: str, study: Study, methods: list[str], n_jobs: int = -1
) -> pd.DataFrame:
    """Nested accuracy with identical rows free to straddle folds, and kept together."""
    studies = {"shuffled folds": study, "repeats in one fold": replace(study, group_repeats=True)}
    scores = {name: nested_scores([dataset], s, n_jobs, methods) for name, s in studies.items()}
    return pd.DataFrame({name: by_method(s, "accuracy").iloc[0] for name, s in scores.items()}).T


def _optimise(dataset: str, optimiser: str, seed: int, setup: Setup) -> dict[str, Any]:
    X, y = load_dataset(dataset)
    train, test = split(y, 0, seed)
    search = RSESearchCV(optimiser=optimiser, random_state=seed, **setup.limits)
    with small_classes_allowed():
        search.fit(X.iloc[train], y.iloc[train])
    return {
        "dataset": dataset,
        "optimiser": optimiser.replace("_", " "),
        "seed": seed,
        "tuning": search.best_score_,
        "held-out": search.score(X.iloc[test], y.iloc[test]),
        "progress": np.maximum.accumulate(search.cv_results_["mean_test_score"]),
    }


def optimisers(
    datasets: str | list[str], setup: Setup, n_seeds: int = 8, n_jobs: int = -1
) -> pd.DataFrame:
    """Tune RSEIM with each optimiser and 1,000 evaluations, on one 70/30 split for each seed.

    `progress` holds the best tuning score after each evaluation.
    """
    seeds = range(setup.seed, setup.seed + n_seeds)
    calls = [
        (d, o, seed, setup) for d in dataset_names(datasets) for o in OPTIMISERS for seed in seeds
    ]
    return pd.DataFrame(run_all(_optimise, calls, n_jobs))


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
