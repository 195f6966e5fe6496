"""The noise study of Section 4.2.6."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rse.compiled import Grower
from rse.encoding import Sample
from rse.experiments.cache import run_all
from rse.files.datasets import paper_values
from rse.nodes import normalise
from rse.search.methods import METHODS
from rse.tree import RSETreeClassifier

MEANS, SPREADS = np.array([[2.0, 4.0], [6.0, 8.0]]), np.array([0.6, 0.3])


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


def _one_level(
    noise: float,
    rows_per_class: int,
    samples: int,
    seed: int,
    scale: str | None,
    variances: bool,
    methods: list[str],
) -> list[dict]:
    stumps = {}
    for number, (method, setting) in enumerate(noise_settings().iterrows()):
        ties = np.random.RandomState([seed, number, round(1000 * noise)])
        stumps[method] = RSETreeClassifier(
            **setting, max_depth=1, penalty_scale=scale, tie_break="random", random_state=ties
        )
    rows = []
    for number in range(samples):
        X, y = noisy_sample(noise, rows_per_class, [seed, number], variances)
        # Encoded and sorted once for all the methods, since that costs more than a stump does.
        growers = [Grower(Sample.of(X[:, columns], y)) for columns in ([0], [1], [0, 1])]
        for method in methods:
            on_x, on_y, on_both = (stumps[method].fit_sample(g.sample, g).tree_ for g in growers)
            vim = normalise(np.array([on_x.vim()[0], on_y.vim()[0]]))[1]
            rows.append(
                {"noise": noise, "method": method, "vim": vim, "chosen": float(on_both.feature[0])}
            )
    return rows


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
    design = (rows_per_class, samples, seed, penalty_scale, variances, list(methods))
    calls = [(noise, *design) for noise in noises]
    return pd.DataFrame([row for level in run_all(_one_level, calls, n_jobs) for row in level])
