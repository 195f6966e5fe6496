"""The splits that a node can make, and how the best is picked from their scores."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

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
    goes_left: np.ndarray  # splits × rows
    left: np.ndarray  # splits × classes
    right: np.ndarray


@dataclass(frozen=True)
class Node:
    """The rows that reach a node, and the columns and child sizes allowed there."""

    sample: Sample
    rows: np.ndarray
    features: Any
    min_samples_leaf: int = 1
    min_weight_leaf: float = 0.0

    def candidates(self, feature: int) -> Iterator[Candidates]:
        """Yield a column's admissible splits in order, in blocks that bound the memory."""
        sample, rows = self.sample, self.rows
        x, categorical = sample.X[rows, feature], sample.columns.levels[feature] is not None
        by_class = np.eye(len(sample.classes))[sample.y[rows]] * sample.weight[rows, None]
        splits = list_splits(x, feature, categorical)
        size = max(1, 2**20 // len(rows))
        for start in range(0, len(splits), size):
            block = splits[start : start + size]
            _, threshold, missing_left = np.array(block).T[:, :, None]
            mask = goes_left(x, threshold, missing_left > 0, categorical)
            left, right, n_left = mask @ by_class, ~mask @ by_class, mask.sum(axis=1)
            ok = np.minimum(n_left, len(rows) - n_left) >= self.min_samples_leaf
            ok &= np.minimum(left.sum(axis=1), right.sum(axis=1)) >= self.min_weight_leaf
            if ok.any():
                kept = [block[i] for i in np.flatnonzero(ok)]
                yield Candidates(kept, mask[ok], left[ok], right[ok])

    def best(self, score: Callable[[Candidates], np.ndarray]) -> Split | None:
        """The first split with the lowest score (Algorithm 1, lines 2-19)."""
        splits: list[Split] = []
        scores: list[float] = []
        for feature in self.features:
            for candidates in self.candidates(feature):
                splits += candidates.splits
                scores.extend(score(candidates))
        return splits[first_minimum(np.array(scores))] if splits else None


def first_minimum(scores: np.ndarray) -> int:
    lowest = scores.min()
    return int(np.argmax(scores <= lowest + TIE * abs(lowest)))


def least_share(min_weight_fraction_leaf: float) -> float:
    """A child exactly at the limit is allowed, however its weights round."""
    return float(min_weight_fraction_leaf) * (1 - TIE)


def goes_left(x: np.ndarray, threshold: Any, missing_left: Any, categorical: bool) -> np.ndarray:
    return x == threshold if categorical else (x <= threshold) | (np.isnan(x) & missing_left)


def list_splits(x: np.ndarray, feature: int, categorical: bool) -> list[Split]:
    """Each level against the rest, or each midpoint between neighbouring values."""
    values = np.unique(x[~np.isnan(x)])
    if categorical:
        return [Split(feature, level) for level in values.tolist()]
    low, high = values[:-1], values[1:]
    middle = low / 2 + high / 2  # the sum could overflow
    thresholds = np.where((low <= middle) & (middle < high), middle, low).tolist()
    if not np.isnan(x).any():
        return [Split(feature, t) for t in thresholds]
    either_way = [Split(feature, t, side) for t in thresholds for side in (True, False)]
    return [*either_way, Split(feature, np.inf)]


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
    name, levels = columns.names[split.feature], columns.levels[split.feature]
    if levels is not None and split.threshold < len(levels):
        return f"{name} {'==' if left else '!='} {levels[int(split.threshold)]}"
    if levels is not None or split.threshold == np.inf:
        return f"{name} is {'missing' if left == (levels is not None) else 'not missing'}"
    threshold = float(split.threshold)
    text = f"{name} {'<=' if left else '>'} {f'{threshold:.{digits}g}' if digits else threshold}"
    takes_gaps = split.missing_left == left and (unseen_gaps or columns.gaps[split.feature])
    return f"{text} or missing" if takes_gaps else text
