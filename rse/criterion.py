"""The two-term split criterion (Eqs. 14-23 and 30-32), written to be read.

An estimator with `grower="plain"` chooses its splits by this file. By default it uses
`rse.compiled`, which has a much faster copy of these formulas; tests hold the two equal.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rse import custom
from rse.checks import check_range, check_scale, check_setting
from rse.encoding import Sample
from rse.entropy import renyi, rs_entropy, shannon
from rse.splits import Candidates, Split, Subset

#: Above this (r - 1) s, the entropy's additive constant would drown the differences.
SATURATED = 5.0
#: An information gain this small is rounding, and must not rank splits that gain nothing.
NO_GAIN = 1e-14


def weighted_mean(f: Callable[[np.ndarray], np.ndarray], candidates: Candidates) -> np.ndarray:
    """Σⱼ |Dⱼ| / |D| · f(Dⱼ), over the two children (Eq. 30)."""
    return _by_size(f(candidates.left), f(candidates.right), candidates)


def _by_size(left: np.ndarray, right: np.ndarray, candidates: Candidates) -> np.ndarray:
    n_left, n_right = candidates.left.sum(axis=1), candidates.right.sum(axis=1)
    return (n_left * left + n_right * right) / (n_left + n_right)


def gain_ratio(candidates: Candidates) -> np.ndarray:
    """Quinlan's information gain over the entropy of the children's sizes."""
    left, right = candidates.left, candidates.right
    gain = shannon(left + right) - weighted_mean(shannon, candidates)
    sizes = np.column_stack([left.sum(axis=1), right.sum(axis=1)])
    return np.where(gain > NO_GAIN, gain, 0) / shannon(sizes)


def negative_gain_ratio(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The gain ratio as a criterion, for which lower is better. It takes one split, or many."""
    return -gain_ratio(Candidates([], np.atleast_2d(left), np.atleast_2d(right)))


@dataclass(frozen=True)
class TwoTerm:
    """The criterion at one setting. Calling it on a node chooses that node's split.

    `entropy` replaces the RS-entropy by any function of one vector of counts, or the whole first
    term by a function of both children's, named `left` and `right`. `second_term` replaces the
    penalty by any function of a child's column, classes and weights. `spread` replaces only the
    variance, by any function of one class's values and weights.
    """

    r: float = 2.0
    s: float = 1.0
    lam: float = 0.0
    mu: float = 0.0
    penalty_scale: str | None = "minmax"
    numeric_penalty: str = "variance"
    entropy: Callable | None = None
    second_term: Callable[..., float] | None = None
    spread: Callable[..., float] | None = None

    def __post_init__(self) -> None:
        check_setting(self.r, self.s, self.lam, self.mu)
        check_scale(self.penalty_scale)
        if self.numeric_penalty not in ("variance", "entropy"):
            raise ValueError(
                f"numeric_penalty must be 'variance' or 'entropy', not {self.numeric_penalty!r}"
            )
        if self.spread and (self.second_term or self.numeric_penalty == "entropy"):
            raise ValueError("spread replaces the variance, but this penalty has no variance")

    def __call__(self, node: Subset) -> Split | None:
        """The split with the lowest sum of the two terms (Eqs. 30-32)."""
        check_range(self.r, self.s, len(node.sample.classes))
        return node.best(lambda c: self.first_term(c, self.ranked) + self.split_penalty(node, c))

    @cached_property
    def of_split(self) -> bool:
        """Whether the user's function scores a whole split, and not one node."""
        return custom.scores_a_split(self.entropy)

    def first_term(self, candidates: Candidates, impurity: Callable) -> np.ndarray:
        """Each candidate's mean impurity (Eq. 30), or the user's score of the whole split."""
        if self.entropy is None or not self.of_split:
            return weighted_mean(impurity, candidates)
        if self.entropy is negative_gain_ratio:
            return negative_gain_ratio(candidates.left, candidates.right)
        pairs = zip(candidates.left, candidates.right, strict=True)
        return np.array([custom.call(self.entropy, "criterion", left=a, right=b) for a, b in pairs])

    def impurity(self, counts: np.ndarray) -> np.ndarray:
        """E(Y | D) for each row of counts. Beside a score of whole splits, it is Shannon's."""
        if self.entropy is None:
            return rs_entropy(counts, self.r, self.s)
        if self.of_split:
            return shannon(counts)
        values = np.zeros(len(counts))
        for i in np.flatnonzero(counts.any(axis=1)):
            values[i] = custom.call(self.entropy, "criterion", counts=counts[i])
        return values

    def ranked(self, counts: np.ndarray) -> np.ndarray:
        """The impurity, less its additive constant where that would hide the ranking."""
        b = (1 - self.r) * self.s
        if self.entropy is None and -b > SATURATED:
            return np.exp(b * renyi(counts, self.r)) / b
        return self.impurity(counts)

    def split_penalty(self, node: Subset, candidates: Candidates) -> np.ndarray:
        """The second term of each candidate: its children's penalties, weighted by size."""
        feature = candidates.splits[0].feature
        if self._coefficient(node.sample, feature) == 0 and self.second_term is None:
            return np.zeros(len(candidates.splits))
        left, right = [], []
        for goes_left in node.left_rows(candidates.splits):
            left.append(self.penalty(node.sample, node.rows, feature, goes_left))
            right.append(self.penalty(node.sample, node.rows, feature, ~goes_left))
        return _by_size(np.concatenate(left), np.concatenate(right), candidates)

    def penalty(
        self, sample: Sample, rows: np.ndarray, feature: int, members: np.ndarray
    ) -> np.ndarray:
        """λ V(X | Dⱼ, Y) or μ E(X | Dⱼ, Y), for each subset Dⱼ of `rows` in `members`."""
        y = sample.y[rows]
        weight = sample.weight[rows]
        total = np.zeros(len(members))
        if self.second_term is not None:
            x = self._as_users_see(sample.X[rows, feature], sample, feature)
            for j, m in enumerate(members):
                total[j] = custom.call(
                    self.second_term, "penalty", x=x[m], y=y[m], weight=weight[m]
                )
            return total
        coefficient = self._coefficient(sample, feature)
        if coefficient == 0:
            return total
        for k in np.unique(y):
            x = sample.X[rows[y == k], feature]
            in_subsets = members[:, y == k] * weight[y == k]
            if sample.columns.categorical[feature] or self.numeric_penalty == "entropy":
                total += self._level_entropy(x, in_subsets)
            else:
                total += self._variance(x, in_subsets, sample, feature)
        return coefficient * total / (members @ weight)

    def _coefficient(self, sample: Sample, feature: int) -> float:
        return self.mu if sample.columns.categorical[feature] else self.lam

    def _level_entropy(self, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """One class's term of Eq. 14, times |Dⱼ|. `weight` has a row for each subset."""
        levels, code = np.unique(x, return_inverse=True)
        counts = np.array([np.bincount(code, w, len(levels)) for w in weight])
        return weight.sum(axis=1) * self.impurity(counts)

    def _variance(
        self, x: np.ndarray, weight: np.ndarray, sample: Sample, feature: int
    ) -> np.ndarray:
        """One class's term of Eq. 20, times |Dⱼ|. `weight` has a row for each subset."""
        gap = np.isnan(x)
        total = self._squares(x[~gap], weight[:, ~gap], sample, feature)
        if gap.any():
            # A gap costs the column's whole variance, or empty columns would look tidy.
            known = ~np.isnan(sample.X[:, feature])
            everything = sample.weight[None, known]
            squares = self._squares(sample.X[known, feature], everything, sample, feature)
            total += squares / everything.sum() * weight[:, gap].sum(axis=1)
        return total

    def _squares(
        self, x: np.ndarray, weight: np.ndarray, sample: Sample, feature: int
    ) -> np.ndarray:
        """The variance (Eq. 15), or the user's spread, times the sum of each row of `weight`."""
        if len(x) == 0 or x.min() == x.max():
            return np.zeros(len(weight))
        if self.spread is not None:
            x = self._as_users_see(x, sample, feature)
            return np.array([custom.weighted_spread(self.spread, x, w) for w in weight])
        # Measuring from a member of the subset keeps a large offset out of the squares.
        x = self._scaled(x, x[weight.argmax(axis=1), None], sample.X[:, feature])
        total = weight.sum(axis=1, keepdims=True)
        mean = (weight * x).sum(axis=1, keepdims=True) / np.where(total > 0, total, 1)
        return (weight * (x - mean) ** 2).sum(axis=1)

    def _scaled(self, x: np.ndarray, origin: np.ndarray, column: np.ndarray) -> np.ndarray:
        """x - origin, in units of the training column's range unless `penalty_scale` is None."""
        if self.penalty_scale is None:
            return x - origin
        # Halves, since a difference could overflow.
        half_range = np.nanmax(column) / 2 - np.nanmin(column) / 2
        return (x / 2 - origin / 2) / (half_range or 1)

    def _as_users_see(self, x: np.ndarray, sample: Sample, feature: int) -> np.ndarray:
        """Levels as integers, and numbers from 0 to 1 unless `penalty_scale` is None."""
        if sample.columns.categorical[feature]:
            return x.astype(int)
        if self.penalty_scale is None:
            return x
        column = sample.X[:, feature]
        return self._scaled(x, np.nanmin(column), column)
