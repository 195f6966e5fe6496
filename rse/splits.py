"""The splits that a node can make, and how the best is picked from their scores."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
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
    """The allowed splits of one column at one node. Each array has an entry for each split."""

    feature: int
    threshold: np.ndarray
    missing_left: np.ndarray
    #: The weight of each class in the left child, splits × classes. Likewise `right`.
    left: np.ndarray
    right: np.ndarray

    def split(self, i: int) -> Split:
        return Split(self.feature, float(self.threshold[i]), bool(self.missing_left[i]))

    @property
    def splits(self) -> list[Split]:
        return [self.split(i) for i in range(len(self.threshold))]


@dataclass(frozen=True)
class Subset:
    """D, the rows that reach a node, and the columns and child sizes allowed there.

    This is the `node` that a rule for choosing a split gets.
    """

    #: All the training rows.
    sample: Sample
    #: The positions in `sample` of the node's rows.
    rows: np.ndarray
    features: Iterable[int]
    min_samples_leaf: int = 1
    min_weight_leaf: float = 0.0

    @cached_property
    def y(self) -> np.ndarray:
        """The class number of each of the node's rows."""
        return self.sample.y[self.rows]

    @cached_property
    def weight(self) -> np.ndarray:
        return self.sample.weight[self.rows]

    @cached_property
    def rows_by_class(self) -> list[np.ndarray]:
        """For each class that is present, the positions of its rows among the node's."""
        return [np.flatnonzero(self.y == k) for k in np.unique(self.y)]

    def column(self, feature: int) -> np.ndarray:
        """The node's values of a column: numbers with NaN where missing, or codes of levels."""
        return self.sample.X[self.rows, feature]

    def candidates(self, feature: int) -> Iterator[Candidates]:
        """Yield a column's allowed splits, in order and all at once, if it has any."""
        if len(self.rows) < 2 * self.min_samples_leaf:
            return
        x = self.column(feature)
        values = np.unique(x)
        if len(values) == 1:
            return
        # For each distinct value: its weight in each class, and last its number of rows.
        position = values.searchsorted(x)
        table = np.zeros((len(values), len(self.sample.classes) + 1))
        np.add.at(table, (position, self.y), self.weight)
        table[:, -1] = np.bincount(position)
        divide = _by_level if self.sample.is_categorical(feature) else _by_threshold
        threshold, missing_left, left, right = divide(values, table)

        ok = np.minimum(left[:, -1], right[:, -1]) >= self.min_samples_leaf
        left, right = left[:, :-1], right[:, :-1]
        if self.min_weight_leaf:
            ok &= np.minimum(left.sum(axis=1), right.sum(axis=1)) >= self.min_weight_leaf
        if ok.any():
            yield Candidates(feature, threshold[ok], missing_left[ok], left[ok], right[ok])

    def left_rows(self, candidates: Candidates) -> Iterator[np.ndarray]:
        """Which rows go left, splits × rows, in blocks of splits that bound the memory."""
        x = self.column(candidates.feature)
        categorical = self.sample.is_categorical(candidates.feature)
        size = max(1, 2**20 // len(x))
        for start in range(0, len(candidates.threshold), size):
            threshold = candidates.threshold[start : start + size, None]
            missing_left = candidates.missing_left[start : start + size, None]
            yield goes_left(x, threshold, missing_left, categorical)

    def best(self, score: Callable[[Candidates], np.ndarray]) -> Split | None:
        """The first split with the lowest score (Algorithm 1, lines 2-19).

        `score` gets one column's candidates at a time, and gives a number for each. `np.inf`
        forbids a split. If no split is allowed, the answer is None.
        """
        columns = [each for feature in self.features for each in self.candidates(feature)]
        scores = [_checked(score(candidates), candidates) for candidates in columns]
        lowest = np.concatenate([[np.inf], *scores]).min()
        if not lowest > -np.inf:
            raise ValueError(f"a split has the score {lowest}; to forbid one, give it np.inf")
        if lowest < np.inf:
            for candidates, of_column in zip(columns, scores, strict=True):
                if (tied := is_tied(of_column, lowest)).any():
                    return candidates.split(int(tied.argmax()))
        return None


def _checked(scores: ArrayLike, candidates: Candidates) -> np.ndarray:
    scores = np.asarray(scores, dtype=float)
    if scores.shape != candidates.threshold.shape:
        n_splits = len(candidates.threshold)
        raise ValueError(f"{n_splits} splits need a score each, but got the shape {scores.shape}")
    return scores


def is_tied(scores: np.ndarray, lowest: float) -> np.ndarray:
    return scores <= lowest + TIE * abs(lowest)


def first_minimum(scores: np.ndarray) -> int:
    return int(is_tied(scores, scores.min()).argmax())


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
    sums = np.zeros(table.shape)
    sums[1:] = table[:-1].cumsum(axis=0)
    return sums


def _by_level(levels: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each level against the rest, as the four arrays of `Candidates`."""
    others = _before(table) + _before(table[::-1])[::-1]
    return levels, np.zeros(len(levels), bool), table, others


def _by_threshold(values: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each midpoint between neighbouring values, likewise."""
    if np.isnan(values[-1]):  # missing values are sorted last
        return _with_missing(values[:-1], table[:-1], table[-1])
    low, high = values[:-1], values[1:]
    middle = low / 2 + high / 2  # the sum could overflow
    threshold = np.where((low <= middle) & (middle < high), middle, low)
    left = table[:-1].cumsum(axis=0)
    right = table[:0:-1].cumsum(axis=0)[::-1]
    return threshold, np.zeros(len(threshold), bool), left, right


def _with_missing(
    values: np.ndarray, table: np.ndarray, missing: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Each threshold with the missing rows left and then right, and last those rows alone."""
    threshold, _, left, right = _by_threshold(values, table)
    missing_left = np.tile([True, False], len(threshold))
    left = left.repeat(2, axis=0) + np.outer(missing_left, missing)
    right = right.repeat(2, axis=0) + np.outer(~missing_left, missing)
    return (
        np.append(threshold.repeat(2), np.inf),
        np.append(missing_left, False),
        np.vstack([left, table.sum(axis=0)]),
        np.vstack([right, missing]),
    )


def describe(
    split: Split,
    columns: Columns,
    left: bool = True,
    digits: int | None = None,
    unseen_gaps: bool = False,
    plain: bool = False,
) -> str:
    """One side of a split in words. Unless cut to `digits`, the threshold reads back exactly.

    Where a missing value goes is said if training had some in that column, or with `unseen_gaps`.
    `plain` says "is" and "is not" for == and !=.
    """
    name = columns.names[split.feature]
    levels = columns.levels[split.feature]
    if levels is not None and split.threshold < len(levels):
        equal, unequal = ("is", "is not") if plain else ("==", "!=")
        return f"{name} {equal if left else unequal} {levels[int(split.threshold)]}"
    if levels is not None or split.threshold == np.inf:
        missing_left = levels is not None
        return f"{name} is missing" if left == missing_left else f"{name} is not missing"
    threshold = float(split.threshold)
    if order := columns.order[split.feature]:
        value = order[int(threshold)]
    else:
        value = f"{threshold:.{digits}g}" if digits else threshold
    text = f"{name} {'<=' if left else '>'} {value}"
    is_said = unseen_gaps or columns.gaps[split.feature]
    return f"{text} or missing" if is_said and split.missing_left == left else text
