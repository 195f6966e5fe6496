"""Studies around the fair comparison: repeated rows, and the choice of optimiser."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rse.experiments.cache import run_all
from rse.experiments.design import Study, small_classes_allowed, split
from rse.experiments.protocols import Setup, by_method
from rse.files.datasets import dataset_names, load_dataset
from rse.search.estimator import RSESearchCV
from rse.search.optimisers import OPTIMISERS
from rse.studies.main_study import nested_scores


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
