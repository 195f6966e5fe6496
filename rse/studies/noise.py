"""The noise study of Section 4.2.6."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from rse.compiled import NO_LIMIT, Grower, Options
from rse.criterion import TwoTerm
from rse.encoding import Sample
from rse.experiments.cache import run_all
from rse.files.datasets import paper_values
from rse.nodes import Nodes, normalise
from rse.search.methods import METHODS

MEANS, SPREADS = np.array([[2.0, 4.0], [6.0, 8.0]]), np.array([0.6, 0.3])
#: The samples in one task for a worker.
_BLOCK = 25


def noise_settings() -> pd.DataFrame:
    """Table 6, with GN and SE, and with the values that it leaves blank filled in."""
    fixed = pd.DataFrame({"r": [2.0, 1.0]}, ["GN", "SE"])
    table = pd.concat([fixed, paper_values("table_6")]).rename_axis("method")
    return table.fillna({"s": 1.0, "lam": 0.0, "mu": 0.0})


def noisy_sample(
    noise: float, rows_per_class: int, seed: int | list[int], variances: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Columns X and Y for classes 0 and 1, with noise of this standard deviation added to Y.

    `SPREADS` are read as standard deviations, or else as `variances`.
    """
    rng, y = np.random.default_rng(seed), np.repeat([0, 1], rows_per_class)
    X = rng.normal(MEANS[y], np.sqrt(SPREADS) if variances else SPREADS)
    X[:, 1] += noise * rng.standard_normal(len(y))
    return X, y


def _stump(grower: Grower, measure: TwoTerm, seed: int) -> Nodes:
    """The best first split. The estimator's checks would take longer than growing it."""
    limits = {"max_depth": 1, "min_samples_split": 2, "min_samples_leaf": 1}
    return grower.grow(grower.sample.weight, measure, limits, Options(seed=seed))


def _some_samples(
    numbers: range,
    noises: list[float],
    rows_per_class: int,
    seed: int,
    scale: str | None,
    variances: bool,
    methods: list[str],
) -> list[list[dict]]:
    """For each noise level, the rows of these samples."""
    measures, ties = {}, {}
    for i, (method, setting) in enumerate(noise_settings().iterrows()):
        measures[method] = TwoTerm(**setting, penalty_scale=scale)
        for noise in noises:
            # Every third number is used, so that a seed gives the results that it always has.
            rng = np.random.RandomState([seed, i, round(1000 * noise)])
            ties[method, noise] = rng.randint(1, NO_LIMIT, 3 * numbers.stop)[2::3].tolist()
    levels: list[list[dict]] = [[] for _ in noises]
    for number in numbers:
        X, y = noisy_sample(0.0, rows_per_class, [seed, number], variances)
        sample, only_x = Sample.of(X, y), Sample.of(X[:, :1], y)
        grower = Grower(only_x)  # X gets no noise, so its stumps serve every level
        of_x = {method: _stump(grower, measures[method], 1).vim()[0] for method in methods}
        for noise, rows in zip(noises, levels, strict=True):
            X = noisy_sample(noise, rows_per_class, [seed, number], variances)[0]
            both, only_y = Grower(replace(sample, X=X)), Grower(replace(only_x, X=X[:, 1:].copy()))
            for method in methods:
                first = _stump(both, measures[method], ties[method, noise][number])
                on_y = first if first.feature[0] == 1 else _stump(only_y, measures[method], 1)
                vim = normalise(np.array([of_x[method], on_y.vim()[0]]))[1]
                chosen = float(first.feature[0])
                rows.append({"noise": noise, "method": method, "vim": vim, "chosen": chosen})
    return levels


def noise_study(
    noises: list[float],
    rows_per_class: int = 100,
    samples: int = 200,
    seed: int = 0,
    n_jobs: int = -1,
    penalty_scale: str | None = "minmax",
    variances: bool = False,
    methods: Iterable[str] = METHODS,
) -> pd.DataFrame:
    """Two readings of Table 7, for feature Y: a row per noise level, method and sample.

    `vim` is Y's share of the Eq. 28 scores of each feature's best first split, and `chosen`
    is 1 where the first split uses Y, with ties broken at random.
    """
    design = (list(noises), rows_per_class, seed, penalty_scale, variances, list(methods))
    calls = [
        (range(samples)[start : start + _BLOCK], *design) for start in range(0, samples, _BLOCK)
    ]
    by_level = zip(*run_all(_some_samples, calls, n_jobs), strict=True)
    return pd.DataFrame([row for blocks in by_level for block in blocks for row in block])
