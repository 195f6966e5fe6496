"""The splits that a node can make, and how the best is picked from their scores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rse.encoding import Columns, Sample

#: Scores within this relative distance of the best are tied, and the first wins.
TIE = 1e-12


class Split(NamedTuple):
    """`x <= threshold` on a numerical column, or `x == threshold` on a column of codes.

    An infinite threshold separates the missing rows from all the others.
    """

    feature: int
    threshold: float
    missing_left: bool = False


class Candidates(NamedTuple):
    """The splits of one column at one node, with the class weights on each side."""

    splits: list[Split]
    left: np.ndarray  # splits × classes
    right: np.ndarray


@dataclass(frozen=True)
class Subset:
    """D, the rows that reach a node, and the columns and child sizes allowed there."""

    sample: Sample
    rows: np.ndarray
    features: Iterable[int]
    min_samples_leaf: int = 1
    min_weight_leaf: float = 0.0

    def candidates(self, feature: int) -> Iterator[Candidates]:
        """Yield a column's admissible splits, in order and all at once, if it has any."""
        sample = self.sample
        rows = self.rows
        values, position = np.unique(sample.X[rows, feature], return_inverse=True)
        # Each distinct value's weight in each class, then its number of rows.
        table = np.zeros((len(values), len(sample.classes) + 1))
        np.add.at(table, (position, sample.y[rows]), sample.weight[rows])
        table[:, -1] = np.bincount(position)
        divide = _by_threshold if sample.columns.levels[feature] is None else _by_level
        splits, left, right = divide(feature, values, table)
        ok = np.minimum(left[:, -1], right[:, -1]) >= self.min_samples_leaf
        left, right = left[:, :-1], right[:, :-1]
        ok &= np.minimum(left.sum(axis=1), right.sum(axis=1)) >= self.min_weight_leaf
        if ok.any():
            yield Candidates(list(compress(splits, ok)), left[ok], right[ok])

    def left_rows(self, splits: list[Split]) -> Iterator[np.ndarray]:
        """Which rows go left, splits × rows, in blocks of splits that bound the memory."""
        feature = splits[0].feature
        x = self.sample.X[self.rows, feature]
        categorical = self.sample.columns.categorical[feature]
        size = max(1, 2**20 // len(self.rows))
        for start in range(0, len(splits), size):
            _, threshold, missing_left = np.array(splits[start : start + size]).T[:, :, None]
            yield goes_left(x, threshold, missing_left > 0, categorical)

    def best(self, score: Callable[[Candidates], np.ndarray]) -> Split | None:
        """The first split with the lowest score (Algorithm 1, lines 2-19).

        A score of `np.inf` forbids a split. If no split is allowed, the answer is None.
        """
        splits: list[Split] = []
        scores: list[float] = []
        for feature in self.features:
            for candidates in self.candidates(feature):
                splits += candidates.splits
                scores.extend(score(candidates))
        if min(scores, default=np.inf) == np.inf:
            return None
        return splits[first_minimum(np.array(scores))]


def first_minimum(scores: np.ndarray) -> int:
    lowest = scores.min()
    return int(np.argmax(scores <= lowest + TIE * abs(lowest)))


def least_share(min_weight_fraction_leaf: float) -> float:
    """A child exactly at the limit is allowed, however its weights round."""
    return float(min_weight_fraction_leaf) * (1 - TIE)


def goes_left(
    x: np.ndarray, threshold: ArrayLike, missing_left: ArrayLike, categorical: ArrayLike
) -> np.ndarray:
    """What a split means. `compiled.rows.goes_left` is its compiled form."""
    return np.where(categorical, x == threshold, (x <= threshold) | (np.isnan(x) & missing_left))


def _before(table: np.ndarray) -> np.ndarray:
    """The sum of the rows before each. Subtracting from a total would leave a residue."""
    return np.concatenate([np.zeros_like(table[:1]), table.cumsum(axis=0)[:-1]])


def _by_level(feature: int, levels: np.ndarray, table: np.ndarray) -> Candidates:
    """Each level against the rest."""
    splits = [Split(feature, level) for level in levels.tolist()]
    return Candidates(splits, table, _before(table) + _before(table[::-1])[::-1])


def _by_threshold(feature: int, values: np.ndarray, table: np.ndarray) -> Candidates:
    """Each midpoint between neighbouring values, with any missing rows left and then right."""
    gap = np.isnan(values)
    missing = table[gap].sum(axis=0)
    values = values[~gap]
    table = table[~gap]
    low, high = values[:-1], values[1:]
    middle = low / 2 + high / 2  # the sum could overflow
    thresholds = np.where((low <= middle) & (middle < high), middle, low).tolist()
    left, right = _before(table)[1:], _before(table[::-1])[:0:-1]
    if not gap.any():
        return Candidates([Split(feature, t) for t in thresholds], left, right)
    either_way = [Split(feature, t, side) for t in thresholds for side in (True, False)]
    to_left = np.tile([[1], [0]], (len(thresholds), 1))
    return Candidates(
        [*either_way, Split(feature, np.inf)],
        np.vstack([left.repeat(2, axis=0) + to_left * missing, table.sum(axis=0)]),
        np.vstack([right.repeat(2, axis=0) + (1 - to_left) * missing, missing]),
    )


def describe(
    split: Split,
    columns: Columns,
    left: bool = True,
    digits: int | None = None,
    unseen_gaps: bool = False,
) -> str:
    """One side of a split in words. Unless cut to `digits`, the threshold reads back exactly.

    Where a gap goes is said for columns that had some in training, or with `unseen_gaps`.
    """
    name = columns.names[split.feature]
    levels = columns.levels[split.feature]
    if levels is not None and split.threshold < len(levels):
        return f"{name} {'==' if left else '!='} {levels[int(split.threshold)]}"
    if levels is not None or split.threshold == np.inf:
        gaps_go_left = levels is not None
        return f"{name} is missing" if left == gaps_go_left else f"{name} is not missing"
    threshold = float(split.threshold)
    if order := columns.order[split.feature]:
        value = order[int(threshold)]
    else:
        value = f"{threshold:.{digits}g}" if digits else threshold
    text = f"{name} {'<=' if left else '>'} {value}"
    takes_gaps = split.missing_left == left and (unseen_gaps or columns.gaps[split.feature])
    return f"{text} or missing" if takes_gaps else text
