"""The paper's experiments (Section 4.2), as views of `compare`.

The tuning score is the best cross-validated mean on all the rows, so it is measured on the
folds that it was tuned for. The held-out score is measured on rows that tuning never saw.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from rse.experiments.cache import run_all
from rse.experiments.comparison import (
    FOLDS,
    SETTING,
    TEST_SHARE,  # noqa: F401
    Entrant,
    compare,
    small_classes_allowed,
    split,
)
from rse.files.datasets import Dataset, Source, load_dataset, load_datasets
from rse.search.methods import DEFAULT_LIMITS, METHODS, as_method
from rse.search.sweeps import make_folds, sweep
from rse.search.trials import fold_mean

Datasets = Source | Iterable[Source]


@dataclass(frozen=True)
class Setup:
    """What the paper leaves open, and every method shares."""

    seed: int = 0
    max_depth: int | None = DEFAULT_LIMITS["max_depth"]
    min_samples_leaf: int = DEFAULT_LIMITS["min_samples_leaf"]

    @property
    def limits(self) -> dict[str, Any]:
        return {"max_depth": self.max_depth, "min_samples_leaf": self.min_samples_leaf}


def cross_validate(
    dataset: Source, params: pd.DataFrame, setup: Setup, scoring: str = "accuracy"
) -> np.ndarray:
    """Score given settings on the folds of the tuning score."""
    X, y = load_dataset(dataset)
    with small_classes_allowed():
        return sweep(
            X, y, params, cv=FOLDS, scoring=scoring, random_state=setup.seed, **setup.limits
        )


def searches(
    datasets: Datasets, methods: Iterable[Entrant], setup: Setup, n_jobs: int = -1
) -> pd.DataFrame:
    """By dataset and method: the search on all the rows, with what it `tried` and its `history`."""
    design = asdict(setup) | {"protocol": "tuning", "repeats": 1, "details": True}
    return compare(datasets, methods, n_jobs=n_jobs, **design).set_index(["dataset", "method"])


def tuning_scores(
    datasets: Datasets, setup: Setup, n_jobs: int = -1, methods: Iterable[Entrant] = METHODS
) -> pd.DataFrame:
    """By dataset and method: the best setting, and the `mean` and `std` of its ten folds."""
    found = searches(datasets, methods, setup, n_jobs).rename(columns={"accuracy": "mean"})
    return found.reindex(columns=[*SETTING, "mean", "std"])


def rs_grids(datasets: Datasets, setup: Setup, n_jobs: int = -1) -> dict[str, pd.DataFrame]:
    """Each dataset's accuracy over the 100 × 100 grid, with s as the index and r as the columns."""
    tables, cells = load_datasets(datasets), as_method("RSE").settings()
    calls = [(data, fold, cells, setup) for data in tables.values() for fold in range(FOLDS)]
    scores = np.reshape(run_all(_on_one_fold, calls, n_jobs), (len(tables), FOLDS, -1))
    return {
        name: cells.assign(accuracy=fold_mean(own.T)).pivot(
            index="s", columns="r", values="accuracy"
        )
        for name, own in zip(tables, scores, strict=True)
    }


@small_classes_allowed()
def _on_one_fold(data: Dataset, fold: int, cells: pd.DataFrame, setup: Setup) -> np.ndarray:
    """Each fold is a task of its own, so that the progress bar moves."""
    folds = make_folds(FOLDS, data.X, data.y, random_state=setup.seed)
    return sweep(data.X, data.y, cells, cv=[folds[fold]], **setup.limits)[:, 0]


def histories(datasets: Datasets, setup: Setup, n_jobs: int = -1) -> dict[str, pd.DataFrame]:
    """Each dataset's progress under the genetic algorithm."""
    return searches(datasets, ["RSEIM"], setup, n_jobs).history.droplevel("method").to_dict()


def confusion_matrices(
    dataset: Source, settings: pd.DataFrame, setup: Setup
) -> dict[str, pd.DataFrame]:
    """Each setting's counts, true × predicted, pooled over the folds of the tuning score."""
    counts = cross_validate(dataset, settings[SETTING], setup, "confusion").sum(axis=1).astype(int)
    classes = np.unique(load_dataset(dataset)[1])
    return {
        name: pd.DataFrame(matrix, pd.Index(classes, name="true"), classes)
        for name, matrix in zip(settings.index, counts, strict=True)
    }


def held_out(datasets: Datasets, setup: Setup, repeats: int = 10, n_jobs: int = -1) -> pd.DataFrame:
    """Tune on 70% of the rows and score once on the rest: a row per dataset, method and repeat."""
    return compare(datasets, METHODS, repeats=repeats, n_jobs=n_jobs, **asdict(setup))


def by_depth(
    results: pd.DataFrame, setup: Setup, deepest: int = 20, datasets: Datasets = ()
) -> pd.DataFrame:
    """The held-out accuracy of each row of `held_out` at every depth limit, without retuning.

    `datasets` is needed for those that are not bundled.
    """
    tables = load_datasets(datasets)
    depths, parts = pd.DataFrame({"max_depth": range(1, deepest + 1)}), []
    for (dataset, repeat), rows in results.groupby(["dataset", "repeat"], sort=False):
        X, y = load_dataset(tables.get(dataset, dataset))
        table = rows[["dataset", "method", "repeat", *SETTING]].merge(depths, how="cross")
        fold = [split(y, repeat, setup.seed)]
        scores = sweep(X, y, table[[*SETTING, "max_depth"]], cv=fold, **setup.limits)
        parts.append(table.assign(accuracy=scores[:, 0]))
    return pd.concat(parts, ignore_index=True)


def by_method(
    results: pd.DataFrame, value: str, index: str | list[str] = "dataset", how: str = "mean"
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
