"""What noise columns cost. After Section 3 of Zhao and Nie (2021), doi:10.3390/e23101241."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from rse.criterion import weighted_mean
from rse.encoding import Sample
from rse.entropy import gini
from rse.growth import grow
from rse.splits import Candidates


def groupings(levels: int) -> int:
    """S(c, 2), the number of ways to divide c levels into two groups."""
    return 2 ** (levels - 1) - 1


def predicted(effective: Sequence[int], noise: Sequence[int] = ()) -> int:
    """The splits scored by their ideal tree, given each column's number of levels.

    This is CC with b = 1 and m = 0. Each depth uses up one effective column, and
    the nodes at the last depth try the noise columns before they stop.
    """
    splits = [groupings(levels) for levels in (*effective, *noise)]
    return sum(2**depth * sum(splits[depth:]) for depth in range(len(effective) + 1))


def evaluated(sample: Sample) -> int:
    """The splits that Algorithm 1 scores while it grows a full Gini tree."""
    sizes = []

    def score(candidates: Candidates) -> np.ndarray:
        sizes.append(len(candidates.splits))
        return weighted_mean(gini, candidates)

    grow(sample, lambda node: node.best(score))
    return sum(sizes)


def with_noise_columns(
    n_noise: Iterable[int], *, n_effective: int, levels: int, n_rows: int, wrong: float, seed: int
) -> pd.DataFrame:
    """The predicted and the real counts, for each number of noise columns.

    The class says which of the effective columns are at their first level, so the true tree
    is complete, as theirs is. In the noisy copy, the share `wrong` of the labels is redrawn.
    """
    index = pd.Index(n_noise, name="noise columns")
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n_rows, n_effective + index.max()))
    clean = (X[:, :n_effective] == 0) @ 2 ** np.arange(n_effective)
    noisy = np.where(rng.random(n_rows) < wrong, rng.permutation(clean), clean)

    def count(y: np.ndarray, n: int) -> int:
        width = n_effective + n
        return evaluated(Sample.of(X[:, :width], y, categorical_features=range(width)))

    counts = {
        "their formula": [predicted([levels] * n_effective, [levels] * n) for n in index],
        "our tree, clean labels": [count(clean, n) for n in index],
        "our tree, noisy labels": [count(noisy, n) for n in index],
    }
    return pd.DataFrame(counts, index)
