"""The three protocols: which rows tune a method, and which rows test it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, StratifiedShuffleSplit

from rse.encoding import UnseenLevelWarning
from rse.files.datasets import Source, load_datasets
from rse.search.folds import Folds, make_folds
from rse.search.methods import DEFAULT_LIMITS

FOLDS = 10
TEST_SHARE = 0.3


@dataclass(frozen=True)
class Study:
    """The design of a study, by default the nested one. See `PROTOCOLS` for the others."""

    seed: int = 0
    outer_folds: int = 5
    inner_folds: int = 5
    #: The most settings that a search tries. None gives each the paper's number.
    evaluations: int | None = 100
    #: A larger dataset is sampled. None uses every row.
    max_rows: int | None = None
    #: Each of these two applies to every method that does not set it. See `Method.limits`.
    max_depth: int | None = DEFAULT_LIMITS["max_depth"]
    min_samples_leaf: int = DEFAULT_LIMITS["min_samples_leaf"]
    penalty_scale: str | None = "minmax"
    optimiser: str = "genetic"
    #: Keep rows with identical columns in one fold, outer and inner.
    group_repeats: bool = False
    #: Shuffle the labels, so that there is nothing to learn.
    shuffle_labels: bool = False
    #: If false, folds are cut in the order of the rows.
    shuffle_folds: bool = True

    @property
    def limits(self) -> dict[str, Any]:
        return {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf}


_AS_IN_PAPER = Study(inner_folds=FOLDS, evaluations=None)
PROTOCOLS = {"tuning": _AS_IN_PAPER, "held-out": _AS_IN_PAPER, "nested": Study()}


@contextmanager
def small_classes_allowed() -> Iterator[None]:
    """Where we hold rows out, a rare class, as in Glass, or level may be absent from one side."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        warnings.filterwarnings("ignore", category=UnseenLevelWarning)
        yield


class Rows(NamedTuple):
    """Columns and classes. Rows that share one of the `groups` stay on one side of every split."""

    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None

    def take(self, rows: np.ndarray) -> "Rows":
        groups = None if self.groups is None else self.groups[rows]
        return Rows(self.X.iloc[rows], self.y[rows], groups)

    @small_classes_allowed()
    def folds(self, n: int, study: Study) -> Folds:
        if self.groups is not None:
            n = min(n, len(np.unique(self.groups)))
        if study.shuffle_folds:
            return make_folds(n, self.y, self.y, self.groups, study.seed)
        in_order = StratifiedKFold(n) if self.groups is None else StratifiedGroupKFold(n)
        return make_folds(in_order, self.y, self.y, self.groups)


def study_rows(dataset: Source, study: Study) -> Rows:
    """The rows that every method of a study shares."""
    (data,) = load_datasets([dataset]).values()
    groups = data.groups
    if study.group_repeats:
        if groups is not None:
            raise ValueError(f"the rows of {data.name} have groups already; drop group_repeats")
        groups = data.X.groupby(list(data.X), dropna=False, observed=True).ngroup().to_numpy()
    rng = np.random.default_rng(study.seed)
    sampled = np.sort(rng.permutation(len(data.y))[: study.max_rows])
    rows = Rows(data.X, data.y.to_numpy(), groups).take(sampled)
    return rows._replace(y=rng.permutation(rows.y)) if study.shuffle_labels else rows


def split(y: pd.Series | np.ndarray, repeat: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one stratified 70/30 split."""
    splitter = StratifiedShuffleSplit(repeat + 1, test_size=TEST_SHARE, random_state=seed)
    return list(splitter.split(y, y))[repeat]


def _split_by_groups(rows: Rows, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Three of ten folds are the 30%, since scikit-learn's grouped splits are not stratified."""
    folds = rows.folds(FOLDS, Study(seed))
    test = np.concatenate([fold for _, fold in folds[: round(len(folds) * TEST_SHARE)]])
    return np.setdiff1d(np.arange(len(rows.y)), test), test


def divide(
    rows: Rows, protocol: str, repeat: int, study: Study
) -> tuple[np.ndarray, np.ndarray, Study]:
    """The rows to tune on, the rows to test on, and the study with the seed for that tuning."""
    if protocol == "nested":
        shuffle, fold = divmod(repeat, study.outer_folds)
        shuffled = replace(study, seed=study.seed + shuffle)
        train, test = rows.folds(study.outer_folds, shuffled)[fold]
        return train, test, shuffled
    repeated = replace(study, seed=study.seed + repeat)
    if protocol == "tuning":
        return np.arange(len(rows.y)), np.arange(0), repeated
    if rows.groups is None:
        train, test = split(rows.y, repeat, study.seed)
    else:
        train, test = _split_by_groups(rows, repeated.seed)
    return train if study.shuffle_folds else np.sort(train), test, repeated
