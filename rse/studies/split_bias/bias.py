"""The bias of a gain measured on a sample.

After Section 2 of Zhao and Nie (2021), doi:10.3390/e23101241, whose equations are cited here.
A column's missing rows are left out, so `n` is the number of rows in which it is known.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import binom

from rse.studies.gini_versus_gain import measures
from rse.studies.gini_versus_gain.measures import Impurity, bits

#: A noise column halves the node at random; an informative one separates the classes.
KINDS = ("noise", "informative")
MEASURES = {
    "entropy gain": measures.information_gain,
    "gain ratio": measures.gain_ratio,
    "Gini gain": measures.gini_gain,
    "chi-squared p-value": measures.chi_squared_p,
}


def _check(kind: str, n: int, p: float) -> None:
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {KINDS}, not {kind!r}")
    if n < 2 or not 0 < p < 1:
        raise ValueError(f"n must be at least 2 and p between 0 and 1, not {n} and {p}")


def _gain_bias(node_bias: Callable[[int, float], float], kind: str, n: int, p: float) -> float:
    """The bias of a gain, from that of one node's impurity. Pure children have none."""
    _check(kind, n, p)
    halves = (n // 2, n - n // 2) if kind == "noise" else ()
    return node_bias(n, p) - sum(size / n * node_bias(size, p) for size in halves)


def series_bias(n: int, p: float, as_printed: bool = False) -> float:
    """Eq. 2, the bias of a node's entropy. As printed, it has p³ in place of (1 - p)³."""
    q = 1 - p
    squares = p**2 + q**2
    cubes = 2 * p**3 if as_printed else p**3 + q**3
    return (0.5 / n - 2 + (3.5 - 1.5 / n) * squares + (1 / n - 1.5) * cubes) / n


def approximate(kind: str, n: int, p: float, as_printed: bool = False) -> float:
    """The bias of the entropy gain by Eq. 2."""
    return _gain_bias(partial(series_bias, as_printed=as_printed), kind, n, p)


def exact(kind: str, n: int, p: float, impurity: Impurity = bits) -> float:
    """The bias of the gain in any impurity, summed over the binomial distribution."""

    def node_bias(n: int, p: float) -> float:
        k = np.arange(n + 1)
        expected = (binom.pmf(k, n, p) * impurity(np.c_[k, n - k])).sum()
        return float(expected - impurity(np.array([p, 1 - p])))

    return _gain_bias(node_bias, kind, n, p)


def simulated(kind: str, n: int, p: float, n_samples: int, rng: np.random.Generator) -> float:
    """The mean entropy gain over random samples, less the population's."""
    _check(kind, n, p)
    if kind == "informative":
        k = rng.binomial(n, p, n_samples)
        return float(bits(np.c_[k, n - k]).mean() - bits([p, 1 - p]))
    sizes = np.array([n // 2, n - n // 2])
    k = rng.binomial(sizes, p, (n_samples, 2))
    return float(measures.information_gain(np.stack([k, sizes - k], axis=-1)).mean())


def from_missing_values(
    sizes: Iterable[int], shares: Iterable[float], n_samples: int, seed: int
) -> pd.DataFrame:
    """Fig. 1: the bias of the entropy gain by Eq. 2, by simulation and exactly."""
    rng = np.random.default_rng(seed)
    rows = [
        (*case, approximate(*case), simulated(*case, n_samples, rng), exact(*case))
        for case in product(KINDS, sizes, shares)
    ]
    return pd.DataFrame(rows, columns=["kind", "N", "p", "approximate", "simulated", "exact"])


def relative_noise_bias(
    impurities: dict[str, Impurity], n: int, shares: Iterable[float]
) -> pd.DataFrame:
    """A noise column's gain as a percentage of a perfect column's, which cancels the units."""
    index = pd.Index(shares, name="p")
    columns = {
        name: [100 * exact("noise", n, p, f) / f(np.array([p, 1 - p])) for p in index]
        for name, f in impurities.items()
    }
    return pd.DataFrame(columns, index)


def from_many_values(n: int, most: int, n_samples: int, seed: int) -> pd.DataFrame:
    """Fig. 2: each measure's mean when m levels and k classes are uniform and independent."""
    rng = np.random.default_rng(seed)
    rows = []
    for k, m in product(range(2, most + 1), repeat=2):
        tables = rng.multinomial(n, np.full(m * k, 1 / (m * k)), n_samples).reshape(-1, m, k)
        rows.append((k, m, *(measure(tables).mean() for measure in MEASURES.values())))
    return pd.DataFrame(rows, columns=["classes", "levels", *MEASURES])
