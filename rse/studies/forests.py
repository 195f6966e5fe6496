"""Notebook 13: the accuracy of forests, and their importances where the truth is known."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance

from rse.experiments.cache import run_all
from rse.experiments.methods import Entrant
from rse.experiments.statistics import standard_error
from rse.forest.bagging import RSEForestClassifier
from rse.tree import RSETreeClassifier

#: Each kind of made-up table, and each column's true merit. Only the order of the merits counts.
CASES = {
    "separated": [4, 3, 2, 1, 0, 0, 0, 0],
    "overlapping": [4, 3, 2, 1, 0, 0, 0, 0],
    "mixed kinds": [1, 1, 1, 1, 0, 0, 0, 0],
    "interaction": [1, 1, 0, 0, 0, 0, 0, 0],
}
_ROWS = 300


def models(setting: dict, n_trees: int) -> list[Entrant]:
    """One tree and four forests, for `compare`, which seeds them. Nothing is tuned."""
    return [
        ("one tree", RSETreeClassifier(**setting)),
        ("scikit-learn", RandomForestClassifier(n_trees)),
        ("GN", RSEForestClassifier(n_trees)),
        ("RSEIM", RSEForestClassifier(n_trees, **setting)),
        ("varied", RSEForestClassifier(n_trees, r_range=(0.1, 10), s_range=(0.1, 10))),
    ]


def known_truth(
    case: str, n_rows: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw one of `CASES`: two classes and eight columns, of which the later ones are noise."""
    if case not in CASES:
        raise ValueError(f"unknown case {case!r}; choose from {', '.join(CASES)}")
    y = rng.integers(2, size=n_rows)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8)), columns=list("ABCDEFGH"))
    if case == "separated":
        X[list("ABCD")] = X[list("ABCD")] * [0.1, 0.2, 0.3, 0.4] + 4 * y[:, None]
    elif case == "overlapping":
        X[list("ABCD")] += np.outer(y, [1.6, 1.2, 0.8, 0.4])
    elif case == "mixed kinds":
        X[list("ABCD")] = (rng.random((n_rows, 4)) < 0.7) == y[:, None]
        X[list("GH")] = rng.integers(10, size=(n_rows, 2)).astype(str)
    else:
        y = ((X.A * X.B > 0) ^ (rng.random(n_rows) < 0.1)).to_numpy(int)
    return X, y


def importances(
    setting: dict, n_trees: int, depths: list, samples: int, seed: int, n_jobs: int | None
) -> pd.DataFrame:
    """Every measure of every column, for each of `CASES`, depth limit and fresh sample."""
    calls = [(case, depth, setting, n_trees, samples, seed) for case in CASES for depth in depths]
    return pd.concat(run_all(_importances, calls, n_jobs), ignore_index=True)


def _importances(
    case: str, depth: int | None, setting: dict, n_trees: int, samples: int, seed: int
) -> pd.DataFrame:
    limit = "no limit" if depth is None else f"depth {depth}"
    tables = []
    for sample in range(samples):
        rng = np.random.default_rng([seed, sample])
        train = known_truth(case, _ROWS, rng)
        test = known_truth(case, _ROWS, rng)
        shared: dict[str, Any] = {"max_depth": depth, "random_state": int(rng.integers(2**31))}
        forest = RSEForestClassifier(n_trees, **setting, **shared).fit(*train)
        vim = forest.vim_
        measures = {
            "VIM": vim,
            "VIM as printed": vim * np.sign(vim.sum()),  # Eq. 29, but for a positive factor
            "impurity": forest.feature_importances_,
            "impurity, GN": RSEForestClassifier(n_trees, **shared).fit(*train).feature_importances_,
            "permutation": permutation_importance(
                forest, *test, n_repeats=3, random_state=shared["random_state"]
            ).importances_mean,
        }
        keys = {"case": case, "trees": limit, "sample": sample}
        columns = {"column": train[0].columns, "merit": CASES[case]}
        tables += [
            pd.DataFrame(keys | {"measure": name} | columns | {"importance": values})
            for name, values in measures.items()
        ]
    return pd.concat(tables)


def pairs_in_order(merit: ArrayLike, importance: ArrayLike) -> float:
    """The share of pairs of unequal merit that `importance` puts in order. A tie counts half."""
    merit = np.asarray(merit)
    importance = np.round(np.asarray(importance), 12)
    order = np.sign(np.subtract.outer(importance, importance))
    return float((order[np.greater.outer(merit, merit)].mean() + 1) / 2)


def ranking_quality(found: pd.DataFrame) -> pd.DataFrame:
    """The `mean` of `pairs_in_order` over the samples, and its standard error, `sem`."""
    keys = ["trees", "case", "measure"]
    groups = found.groupby([*keys, "sample"], sort=False)[["merit", "importance"]]
    shares = groups.apply(lambda rows: pairs_in_order(rows.merit, rows.importance))
    by_case = shares.groupby(keys, sort=False)
    return pd.DataFrame({"mean": by_case.mean(), "sem": by_case.apply(standard_error)})
