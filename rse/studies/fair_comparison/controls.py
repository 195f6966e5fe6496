"""Checks on the study: a planted leak, identical rows kept in one fold, and no limit on depth."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from rse.experiments.cache import run_all
from rse.experiments.comparison import compare
from rse.experiments.design import Study, divide, small_classes_allowed, study_rows
from rse.experiments.methods import Entrant
from rse.experiments.protocols import Datasets, by_method
from rse.files.datasets import Dataset, load_datasets
from rse.studies.fair_comparison.scores import nested_scores
from rse.tree import RSETreeClassifier


def leaky_scores(
    datasets: Datasets, methods: Sequence[str], study: Study, n_jobs: int = -1
) -> pd.DataFrame:
    """Balanced accuracy, datasets × methods, on the very folds by which each method was tuned."""
    design = asdict(replace(study, inner_folds=study.outer_folds))
    design |= {"protocol": "tuning", "repeats": 1, "metrics": ["balanced_accuracy"]}
    return by_method(compare(datasets, methods, n_jobs=n_jobs, **design), "balanced_accuracy")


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


@small_classes_allowed()
def _regrown(data: Dataset, study: Study, fold: int, entropies: list[list[float]]) -> list[dict]:
    rows = study_rows(data, study)
    train, test, _ = divide(rows, "nested", fold, study)
    results = []
    for r, s in entropies:
        tree = RSETreeClassifier(r=r, s=s, min_samples_leaf=study.min_samples_leaf)
        tree.fit(rows.X.iloc[train], rows.y[train])
        accuracy = np.mean(tree.predict(rows.X.iloc[test]) == rows.y[test])
        results.append({"accuracy": accuracy, "leaves": tree.get_n_leaves()})
    return results


def without_depth_limit(
    datasets: Datasets, scores: pd.DataFrame, study: Study, n_jobs: int = -1
) -> pd.DataFrame:
    """Regrow the trees behind some of the study's scores, each with its own r and s, to any depth.

    Nothing is tuned again, so the rows and the entropy are those that gave the score.
    """
    tables = load_datasets(datasets)
    calls = []
    labels = []
    for (name, seed, fold), part in scores.groupby(["dataset", "seed", "fold"], sort=False):
        seeded = replace(study, seed=int(seed))
        calls.append((tables[name], seeded, int(fold), part[["r", "s"]].to_numpy().tolist()))
        labels += [(name, method) for method in part.method]
    results = [row for rows in run_all(_regrown, calls, n_jobs) for row in rows]
    index = pd.MultiIndex.from_tuples(labels, names=["dataset", "method"])
    return pd.DataFrame(results, index).reset_index()
