"""The paper's experiments (Section 4.2), as views of `compare`.

The tuning score is the best cross-validated mean on all the rows, so it is measured on the
folds that it was tuned for. The held-out score is measured on rows that tuning never saw.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from rse.experiments.comparison import compare
from rse.experiments.design import FOLDS, Study, small_classes_allowed, study_rows
from rse.experiments.methods import Entrant
from rse.experiments.trials import SETTING
from rse.files.datasets import Source
from rse.search.sweeps import sweep

Datasets = Source | Iterable[Source]


def searches(
    datasets: Datasets, methods: Iterable[Entrant], n_jobs: int = -1, **setup: Any
) -> pd.DataFrame:
    """`compare`'s tuning scores with their details, indexed by dataset and method.

    `setup` is what the paper leaves open: `seed`, `max_depth` and `min_samples_leaf`.
    """
    design = setup | {"protocol": "tuning", "repeats": 1, "details": True}
    return compare(datasets, methods, n_jobs=n_jobs, **design).set_index(["dataset", "method"])


def tuned_parameters(rows: pd.DataFrame) -> list[str]:
    """The parameters that one method's `searches` tried at more than one value."""
    names = []
    for tried in rows.tried.dropna():
        names += [name for name in tried if tried[name].nunique(dropna=False) > 1]
    return [name for name in dict.fromkeys(names) if name != "accuracy"]


def chosen_settings(rows: pd.DataFrame) -> pd.DataFrame:
    """The values that one method's `searches` chose for those parameters."""
    names = tuned_parameters(rows)
    columns = [f"param_{name}" if f"param_{name}" in rows else name for name in names]
    return rows[columns].set_axis(names, axis=1)


@small_classes_allowed()
def cross_validate(
    dataset: Source, params: pd.DataFrame, seed: int = 0, **options: Any
) -> np.ndarray:
    """The accuracy of given settings on the folds of the tuning score, settings × folds.

    `options`, such as the limits on size, are those of `sweep`.
    """
    study = Study(seed)
    rows = study_rows(dataset, study)
    return sweep(rows.X, rows.y, params, cv=rows.folds(FOLDS, study), **options)


def at_settings(settings: pd.DataFrame, **setup: Any) -> pd.Series:
    """Each dataset's ten-fold accuracy at its own row of `settings`, with no tuning."""
    scores = {
        name: cross_validate(name, settings.loc[[name], SETTING], **setup).mean()
        for name in settings.index
    }
    return pd.Series(scores, dtype=float)


def by_method(
    results: pd.DataFrame,
    value: str,
    index: str | list[str] = "dataset",
    how: str | Callable = "mean",
) -> pd.DataFrame:
    """A column for each method, in the order of the results."""
    table = results.pivot_table(value, index, "method", aggfunc=how, sort=False)
    return table.round(12)  # so that the order of a sum cannot break a tie


def by_depth(results: pd.DataFrame, deepest: int = 20) -> pd.DataFrame:
    """The accuracy of each row of `compare(details=True)` at every depth limit, not retuned."""
    keys = ["dataset", "method", "repeat"]
    curves = {key: trees.by_depth(deepest) for key, trees in results.set_index(keys).trees.items()}
    return pd.concat(curves, names=keys).reset_index(name="accuracy")


def sufficient_depth(curves: pd.DataFrame) -> pd.DataFrame:
    """The least depth at which each dataset's and method's curve is within a point of its best."""
    near = curves >= curves.groupby("dataset").transform("max") - 0.01 - 1e-12
    return near.groupby("dataset", sort=False).idxmax().map(lambda key: key[1])


def correct_counts(matrices: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Each class's number of rows, and how many of them each method gets right."""
    rows = next(iter(matrices.values())).sum(axis=1)
    return pd.DataFrame({"rows": rows} | {name: np.diag(m) for name, m in matrices.items()})
