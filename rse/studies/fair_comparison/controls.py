"""Two checks on the study's protocol: a planted leak, and identical rows kept in one fold."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import pandas as pd

from rse.experiments.cache import run_all
from rse.experiments.design import Study, small_classes_allowed, study_rows
from rse.experiments.methods import Entrant
from rse.experiments.protocols import Datasets, by_method
from rse.files.datasets import Dataset, load_datasets
from rse.search.estimator import RSESearchCV
from rse.search.folds import make_folds
from rse.search.methods import as_method
from rse.search.sweeps import sweep
from rse.studies.fair_comparison.scores import nested_scores


@small_classes_allowed()
def _leaky(data: Dataset, method: str, study: Study) -> float:
    X, y, _ = study_rows(data, study)
    folds = make_folds(study.outer_folds, X, y, random_state=study.seed)
    limits: dict[str, Any] = {
        "max_depth": study.max_depth,
        "min_samples_leaf": study.min_samples_leaf,
    }
    search = RSESearchCV(method, cv=folds, n_evaluations=study.evaluations, random_state=study.seed)
    if not as_method(method).tunes_size:
        search.set_params(**limits)
    chosen = [search.fit(X, y).best_params_]
    return sweep(X, y, chosen, cv=folds, scoring="balanced_accuracy", **limits).mean()


def leaky_scores(
    datasets: Datasets, methods: Sequence[str], study: Study, n_jobs: int = -1
) -> pd.DataFrame:
    """Balanced accuracy, datasets × methods, on the very folds by which each method was tuned."""
    tables = load_datasets(datasets)
    scores = run_all(_leaky, product(tables.values(), methods, [study]), n_jobs)
    index = pd.MultiIndex.from_product([tables, methods])
    return pd.Series(scores, index).unstack().loc[list(tables), list(methods)]


def grouped_repeats(
    dataset: str, methods: Sequence[Entrant], study: Study, n_jobs: int = -1
) -> pd.DataFrame:
    """Nested accuracy with identical rows free to straddle folds, and kept together."""
    designs = {"shuffled folds": study, "repeats in one fold": replace(study, group_repeats=True)}
    rows = {}
    for name, design in designs.items():
        scores = nested_scores([dataset], methods, design, n_jobs)
        rows[name] = by_method(scores, "accuracy").iloc[0]
    return pd.DataFrame(rows).T
