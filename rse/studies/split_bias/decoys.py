"""Which kinds of uninformative column each criterion chooses at the root."""

from typing import Any

import numpy as np
import pandas as pd

from rse.experiments.cache import run_all
from rse.tree import RSETreeClassifier

CATEGORICAL = ("2 levels", "4 levels", "10 levels")


def draw(n_rows: int, signal: float, rng: np.random.Generator) -> tuple[dict, np.ndarray]:
    """Two equal classes, and columns that say nothing about them.

    With a `signal`, one more column is normal with class means that many deviations apart.
    """
    y = np.arange(n_rows) % 2
    columns = {
        "2 levels": rng.integers(2, size=n_rows),
        "4 levels": rng.integers(4, size=n_rows),
        "10 levels": rng.integers(10, size=n_rows),
        "uniform": rng.random(n_rows),
        "normal": rng.normal(size=n_rows),
        "skewed": rng.lognormal(size=n_rows),
        "half missing": np.where(rng.random(n_rows) < 0.5, np.nan, rng.normal(size=n_rows)),
    }
    if signal:
        columns["informative"] = rng.normal(signal * y)
    return columns, y


def _shares(
    setting: dict[str, Any], n_rows: int, signal: float, n_samples: int, seed: int
) -> pd.Series:
    rng = np.random.default_rng(seed)
    chosen = []
    tree = RSETreeClassifier(
        max_depth=1, tie_break="random", categorical_features=range(len(CATEGORICAL)), **setting
    )
    for _ in range(n_samples):
        columns, y = draw(n_rows, signal, rng)
        tree.random_state = int(rng.integers(2**31))
        tree.fit(np.column_stack(list(columns.values())), y)
        chosen.append(tree.tree_.feature[0])
    return pd.Series(100 * np.bincount(chosen, minlength=len(columns)) / n_samples, list(columns))


def chosen_at_root(
    settings: dict[str, dict[str, Any]],
    *,
    n_rows: int,
    n_samples: int,
    signal: float = 0.0,
    seed: int = 0,
    n_jobs: int = -1,
) -> pd.DataFrame:
    """The percentage of samples in which each setting of the tree splits on each column.

    Every setting sees the same samples, and ties between columns are broken at random.
    """
    if n_rows < 2 or n_samples < 1:
        raise ValueError(f"need at least 2 rows and 1 sample, not {n_rows} and {n_samples}")
    calls = [(setting, n_rows, signal, n_samples, seed) for setting in settings.values()]
    return pd.DataFrame(run_all(_shares, calls, n_jobs), pd.Index(settings, name="criterion"))
