"""Notebook 20: what the second term gains on made-up tables, where we know which columns matter."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from rse.experiments import significance
from rse.search.methods import DEFAULT_LIMITS
from rse.search.sweeps import sweep

#: Each entropy's r and s.
ENTROPIES = {"Tsallis (2, 1)": (2.0, 1.0), "RS (2.2, 2.4)": (2.2, 2.4)}
#: The values that both λ and μ take.
WEIGHTS = [0.0, 0.2, 1.0]
TEST_ROWS = 1000
Table = tuple[pd.DataFrame, np.ndarray]


def numbers(
    rng: np.random.Generator,
    rows: int = 20,
    gap: float = 4,
    noise: float = 1.0,
    outlier: float = 0,
    where: str = "signal",
) -> Table:
    """A signal whose class means are `gap` apart, a copy with `noise`, and three useless columns.

    The first row lies `outlier` too low in the column `where`.
    """
    y = np.arange(rows) % 2
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["signal", "copy", "a", "b", "c"])
    X["signal"] += gap * y
    X["copy"] = X["signal"] + noise * X["copy"]
    X.loc[0, where] -= outlier
    return X, y


def levels(rng: np.random.Generator, rows: int = 200, useful: int = 2, useless: int = 2) -> Table:
    """One column of `useful` levels, whose parity is the class, and four of `useless` levels.

    A tenth of the labels are flipped.
    """
    n_levels = [useful, useless, useless, useless, useless]
    X = pd.DataFrame(rng.integers(n_levels, size=(rows, 5)))
    flipped = rng.random(rows) < 0.1
    return X, (X[0] % 2).to_numpy() ^ flipped


def simulate(
    make: Callable[..., Table], design: dict[str, Any], samples: int, seed: int
) -> pd.DataFrame:
    """By entropy and weight: the mean `gain` in points over no second term, from `low` to `high`.

    `make(rng, **design)` draws each of the `samples` training tables, and one larger test table.
    """
    rng = np.random.default_rng(seed)
    tables = [make(rng, **design) for _ in range(samples)]
    tables.append(make(rng, **design | {"rows": TEST_ROWS}))
    X = pd.concat([columns for columns, _ in tables])
    y = np.concatenate([labels for _, labels in tables])
    if make is levels:
        X = X.astype("category")
    ends = np.cumsum([len(labels) for _, labels in tables])
    *trains, test = np.split(np.arange(len(y)), ends[:-1])
    folds = [(train, test) for train in trains]

    settings = [
        {"r": r, "s": s, "lam": weight, "mu": weight}
        for (r, s), weight in product(ENTROPIES.values(), WEIGHTS)
    ]
    limits: dict[str, Any] = DEFAULT_LIMITS
    # A tie between columns goes to the first, so we average over both orders.
    forwards = sweep(X, y, settings, cv=folds, **limits)
    backwards = sweep(X.iloc[:, ::-1], y, settings, cv=folds, **limits)
    scores = pd.DataFrame(((forwards + backwards) / 2).T)

    # Each setting is paired with the first of its entropy, whose weight is 0.
    places = np.arange(len(settings)).reshape(len(ENTROPIES), len(WEIGHTS))
    pairs = [(place, row[0]) for row in places for place in row[1:]]
    gains = significance.compare(scores, pairs)[["lead", "low", "high"]]
    gains.index = pd.MultiIndex.from_product([ENTROPIES, WEIGHTS[1:]], names=["entropy", "weight"])
    return gains.rename(columns={"lead": "gain"})
