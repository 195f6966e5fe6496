"""The two ways of scoring the paper's five methods (Section 4.2).

The tuning score is the best cross-validated mean on all the rows, so it is measured on the
folds that it was tuned for. The held-out score is measured on rows that tuning never saw.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedShuffleSplit

from rse.experiments.cache import run_all
from rse.files.datasets import dataset_names, load_dataset
from rse.search.estimator import RSESearchCV
from rse.search.methods import METHODS
from rse.search.sweeps import sweep

SETTING = ["r", "s", "lam", "mu"]
FOLDS, TEST_SHARE = 10, 0.3


@dataclass(frozen=True)
class Setup:
    """What the paper leaves open, and every method shares."""

    seed: int = 0
    max_depth: int | None = 15
    min_samples_leaf: int = 3

    @property
    def limits(self) -> dict[str, Any]:
        return {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf}


@contextmanager
def small_classes_allowed() -> Iterator[None]:
    """A class with fewer rows than folds, as in Glass, is simply absent from some test folds."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        yield


def cross_validate(
    dataset: str, params: Any, setup: Setup, scoring: str = "accuracy"
) -> np.ndarray:
    """Score given settings on the folds of the tuning score."""
    X, y = load_dataset(dataset)
    with small_classes_allowed():
        return sweep(
            X, y, params, cv=FOLDS, scoring=scoring, random_state=setup.seed, **setup.limits
        )


def split(y: pd.Series, repeat: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of one stratified 70/30 split."""
    splitter = StratifiedShuffleSplit(repeat + 1, test_size=TEST_SHARE, random_state=seed)
    return list(splitter.split(y, y))[repeat]


def _search(X: Any, y: Any, method: str, setup: Setup, repeat: int = 0) -> RSESearchCV:
    search = RSESearchCV(method, cv=FOLDS, random_state=setup.seed + repeat, **setup.limits)
    with small_classes_allowed():
        return search.fit(X, y)


def _tune(dataset: str, method: str, setup: Setup) -> dict[str, Any]:
    search = _search(*load_dataset(dataset), method, setup)
    results = search.cv_results_
    folds = [results[f"split{i}_test_score"][search.best_index_] for i in range(search.n_splits_)]
    return {
        "best": {**search.best_params_, "mean": search.best_score_, "std": np.std(folds, ddof=1)},
        "tried": pd.DataFrame(results["params"]).assign(accuracy=results["mean_test_score"]),
        "history": search.history_,
    }


def _tuned(datasets: Any, methods: Any, setup: Setup, n_jobs: int, part: str) -> dict[tuple, Any]:
    keys = list(product(dataset_names(datasets), methods))
    results = run_all(_tune, [(*key, setup) for key in keys], n_jobs)
    return {key: result[part] for key, result in zip(keys, results, strict=True)}


def tuning_scores(
    datasets: Any, setup: Setup, n_jobs: int = -1, methods: Any = METHODS
) -> pd.DataFrame:
    """By dataset and method: the best setting, and the `mean` and `std` of its ten folds."""
    best = _tuned(datasets, methods, setup, n_jobs, "best")
    index = pd.MultiIndex.from_tuples(best, names=["dataset", "method"])
    return pd.DataFrame(list(best.values()), index=index)


def rs_grids(datasets: Any, setup: Setup, n_jobs: int = -1) -> dict[str, pd.DataFrame]:
    """Each dataset's accuracy over the 100 × 100 grid, with s as the index and r as the columns."""
    tried = _tuned(datasets, ["RSE"], setup, n_jobs, "tried")
    return {
        name: t.pivot(index="s", columns="r", values="accuracy") for (name, _), t in tried.items()
    }


def histories(datasets: Any, setup: Setup, n_jobs: int = -1) -> dict[str, pd.DataFrame]:
    """Each dataset's progress under the genetic algorithm."""
    return {
        name: h for (name, _), h in _tuned(datasets, ["RSEIM"], setup, n_jobs, "history").items()
    }


def confusion_matrices(
    dataset: str, settings: pd.DataFrame, setup: Setup
) -> dict[str, pd.DataFrame]:
    """Each setting's counts, true × predicted, pooled over the folds of the tuning score."""
    counts = cross_validate(dataset, settings[SETTING], setup, "confusion").sum(axis=1).astype(int)
    classes = np.unique(load_dataset(dataset)[1])
    return {
        name: pd.DataFrame(matrix, pd.Index(classes, name="true"), classes)
        for name, matrix in zip(settings.index, counts, strict=True)
    }


def _hold_out(dataset: str, method: str, repeat: int, setup: Setup) -> dict[str, Any]:
    X, y = load_dataset(dataset)
    train, test = split(y, repeat, setup.seed)
    search = _search(X.iloc[train], y.iloc[train], method, setup, repeat)
    return {
        "dataset": dataset,
        "method": method,
        "repeat": repeat,
        **search.best_params_,
        "tuning": search.best_score_,
        "accuracy": search.score(X.iloc[test], y.iloc[test]),
        "leaves": search.best_estimator_.get_n_leaves(),
        "depth": search.best_estimator_.get_depth(),
    }


def held_out(datasets: Any, setup: Setup, repeats: int = 10, n_jobs: int = -1) -> pd.DataFrame:
    """Tune on 70% of the rows and score once on the rest: a row per dataset, method and repeat."""
    calls = product(dataset_names(datasets), METHODS, range(repeats), [setup])
    return pd.DataFrame(run_all(_hold_out, calls, n_jobs))


def by_depth(results: pd.DataFrame, setup: Setup, deepest: int = 20) -> pd.DataFrame:
    """The held-out accuracy of each row of `held_out` at every depth limit, without retuning."""
    depths, parts = pd.DataFrame({"max_depth": range(1, deepest + 1)}), []
    for (dataset, repeat), rows in results.groupby(["dataset", "repeat"], sort=False):
        X, y = load_dataset(dataset)
        table = rows[["dataset", "method", "repeat", *SETTING]].merge(depths, how="cross")
        fold = [split(y, repeat, setup.seed)]
        scores = sweep(X, y, table[[*SETTING, "max_depth"]], cv=fold, **setup.limits)
        parts.append(table.assign(accuracy=scores[:, 0]))
    return pd.concat(parts, ignore_index=True)


def by_method(
    results: pd.DataFrame, value: str, index: Any = "dataset", how: str = "mean"
) -> pd.DataFrame:
    """A column for each method, in the order of the results."""
    table = results.pivot_table(value, index, "method", aggfunc=how, sort=False)
    return table.round(12)  # so that the order of a sum cannot break a tie


def at_settings(settings: pd.DataFrame, setup: Setup) -> pd.Series:
    """Each dataset's ten-fold accuracy at its own row of `settings`, with no tuning."""
    scores = {
        name: cross_validate(name, settings.loc[[name], SETTING], setup).mean()
        for name in settings.index
    }
    return pd.Series(scores, dtype=float)


def correct_counts(matrices: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each class's number of rows, and how many of them each method gets right."""
    rows = next(iter(matrices.values())).sum(axis=1)
    return pd.DataFrame({"rows": rows} | {name: np.diag(m) for name, m in matrices.items()})


def sufficient_depth(curves: pd.DataFrame) -> pd.DataFrame:
    """The least depth at which each dataset's and method's curve is within a point of its best."""
    near = curves >= curves.groupby("dataset").transform("max") - 0.01 - 1e-12
    return near.groupby("dataset", sort=False).idxmax().map(lambda key: key[1])
