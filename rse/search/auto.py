"""`RSESearchCV("auto")`, which tunes the size and the criterion together.

Picking the highest of many noisy scores mostly picks noise. So the size is chosen from
scores that are averaged over repeats, criteria and neighbouring sizes. Then the criterion
is chosen among a few, on two independent kinds of evidence.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from rse.forest.bagging import RSEForestClassifier
from rse.search.settings import Settings, columns_of, grid
from rse.search.sweeps import Sweeper
from rse.search.trials import Outcome, Trials

#: Gini and Shannon, which also choose the size, then ten variations, mostly moderate.
CRITERIA = pd.DataFrame(
    [
        (2.0, 1.0, 0.0, 0.0),
        (1.0, 1.0, 0.0, 0.0),
        (0.5, 1.0, 0.0, 0.0),
        (0.5, 2.0, 0.0, 0.0),
        (2.0, 1.0, 0.2, 0.05),
        (1.0, 1.0, 0.2, 0.05),
        (0.5, 1.0, 0.2, 0.05),
        (0.75, 1.0, 0.5, 0.02),
        (1.0, 1.0, 1.0, 0.0),
        (0.5, 1.0, 1.0, 0.2),
        (1.0, 1.0, 3.0, 0.05),
        (3.0, 3.0, 0.0, 0.0),
    ],
    columns=["r", "s", "lam", "mu"],
)
DEPTHS = [1, 2, 3, 4, 5, 6, 8, 11, None]
#: How far a score is spread, in steps of leaf size, split size and depth.
SMOOTHING = (1.0, 1.0, 0.5)
#: The forest's trees, the new rows that it labels, and the share of their values from a second row.
N_TREES = 50
N_PROBES = 3000
SWAPPED = 0.2


def n_repeats(n_rows: int, n_folds: int) -> int:
    """About twenty folds in all, unless the data are large enough for one round to be steady."""
    return max(1, 20 // n_folds) if n_rows <= 10_000 else 1


def choose(trials: Trials, rng: np.random.Generator) -> Outcome:
    sweeper = trials.sweeper
    steps = 2 ** np.arange(max(5, (len(sweeper.sample.y) // 50).bit_length()))
    axes: dict[str, Any] = {
        "min_samples_leaf": steps,
        "min_samples_split": [2, *4 * steps[1:]],
        "max_depth": DEPTHS,
    }
    sizes = grid(**axes)
    first = CRITERIA[:2].merge(sizes, how="cross")
    by_size = trials.mean(first).reshape(2, *map(len, axes.values())).mean(axis=0)
    size = gaussian_filter(by_size, SMOOTHING, mode="nearest").round(12).argmax()

    finalists = CRITERIA.merge(sizes.iloc[[size]], how="cross")
    merit = trials.mean(finalists)
    if sweeper.scoring == "accuracy":  # the forest is a guide to accuracy alone
        merit = merit + agreement(trials.bounded(finalists), sweeper, rng)
    return Outcome(
        [columns_of(first), columns_of(finalists)], len(first) + int(merit.round(12).argmax())
    )


def agreement(settings: Settings, sweeper: Sweeper, rng: np.random.Generator) -> np.ndarray:
    """How often each setting's tree agrees with a forest, on new rows near the given ones.

    Cross-validation judges a setting by other trees than the one that it will yield. This
    judges that very tree, since a forest is usually nearer the truth than any one tree.
    """
    sample = sweeper.sample
    n_rows = len(sample.y)
    kinds = sample.columns.categorical
    forest = RSEForestClassifier(
        N_TREES,
        r=1.0,
        categorical_features=kinds,
        n_jobs=sweeper.n_jobs,
        random_state=int(rng.integers(2**31)),
    )
    forest.fit(sample.X, sample.y, sample.weight)

    rows, donors = rng.choice(n_rows, (2, N_PROBES), p=sample.weight / sample.weight.sum())
    swapped = rng.random((N_PROBES, len(kinds))) < SWAPPED
    probes = np.where(swapped, sample.X[donors], sample.X[rows])
    class_weight = sweeper.arguments["class_weight"]
    if isinstance(class_weight, dict):  # the labels here are the classes' numbers
        class_weight = {k: class_weight.get(label, 1.0) for k, label in enumerate(sample.classes)}
    return replace(
        sweeper,
        X=np.concatenate([sample.X, probes]),
        y=np.concatenate([sample.y, forest.predict(probes)]),
        folds=[(np.arange(n_rows), n_rows + np.arange(N_PROBES))],
        sample_weight=np.concatenate([sample.weight, np.ones(N_PROBES)]),
        arguments=sweeper.arguments | {"class_weight": class_weight, "categorical_features": kinds},
    )(settings)[:, 0]
