"""Nested cross-validation: tune on inner folds, and score on an outer fold."""

from collections.abc import Iterable
from dataclasses import asdict

import pandas as pd

from rse.experiments.comparison import PEER_GRID, Entrant, Study, compare, peer_search, study_rows
from rse.files.datasets import Source
from rse.search.methods import METHODS

__all__ = ["PEER_GRID", "Study", "nested_scores", "peer_search", "study_rows"]

ALL_METHODS = ("majority", "gain ratio", *METHODS, "CART", "scikit-learn", "auto")


def nested_scores(
    datasets: Source | Iterable[Source],
    study: Study,
    n_jobs: int = -1,
    methods: Iterable[Entrant] = ALL_METHODS,
) -> pd.DataFrame:
    """`compare` by the nested protocol: a row per dataset, method and outer `fold`."""
    design = asdict(study) | {"protocol": "nested", "repeats": study.outer_folds}
    return compare(datasets, methods, n_jobs=n_jobs, **design).rename(columns={"repeat": "fold"})
