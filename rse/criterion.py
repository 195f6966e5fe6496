"""The two-term split criterion (Eqs. 14-23 and 30-32), written to be read.

`PapersCriterion` is the whole of the paper's. `TwoTerm`, below it, only lets a user's function take
the place of a part.

An estimator with `grower="plain"` chooses its splits by this file. By default it uses
`rse.compiled`, which has a much faster copy of these formulas; tests hold the two equal.

Every formula scores many subsets of a node's rows at once. Its `weight` then has a row for each
subset, with 0 for the rows of data that are not in that subset.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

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
    """Σⱼ |Dⱼ| / |D| · f(Dⱼ), over each split's two children (Eq. 30). f takes class counts."""
    children = np.concatenate([candidates.left, candidates.right])
    return _by_size(f(children), children.sum(axis=1))


def _by_size(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Both arrays list all the left children, and then all the right."""
    left, right = values.reshape(2, -1)
    n_left, n_right = sizes.reshape(2, -1)
    return (n_left * left + n_right * right) / (n_left + n_right)


@dataclass(frozen=True)
class PapersCriterion:
    """The paper's criterion at one setting. Calling it on a node chooses that node's split."""

    r: float = 2.0
    s: float = 1.0
    lam: float = 0.0
    mu: float = 0.0
    penalty_scale: str | None = "minmax"
    numeric_penalty: str = "variance"

    def __call__(self, node: Subset) -> Split | None:
        """The split with the lowest sum of the two terms (Eqs. 21-23 and 30-32)."""
        check_range(self.r, self.s, len(node.sample.classes))

        def score(candidates: Candidates) -> np.ndarray:
            return self.first_term(candidates, self.ranked) + self.split_penalty(node, candidates)

        return node.best(score)

    def first_term(self, candidates: Candidates, impurity: Callable) -> np.ndarray:
        """Each split's first term: its children's impurities, weighted by size."""
        return weighted_mean(impurity, candidates)

    def impurity(self, counts: np.ndarray) -> np.ndarray:
        """E(Y | D), the RS-entropy (Eq. 13), for each row of counts."""
        return rs_entropy(counts, self.r, self.s)

    def ranked(self, counts: np.ndarray) -> np.ndarray:
        """The impurity, less its additive constant where that would hide the ranking."""
        b = (1 - self.r) * self.s
        if -b > SATURATED:
            return np.exp(b * renyi(counts, self.r)) / b
        return self.impurity(counts)

    def split_penalty(self, node: Subset, candidates: Candidates) -> np.ndarray:
        """Each split's second term: its children's penalties, weighted by size."""
        feature = candidates.feature
        if self.coefficient(node.sample, feature) == 0:
            return np.zeros(len(candidates.threshold))
        means = []
        for goes_left in node.left_rows(candidates):
            children = np.concatenate([goes_left, ~goes_left])
            means.append(_by_size(self.penalty(node, feature, children), children @ node.weight))
        return np.concatenate(means)

    def coefficient(self, sample: Sample, feature: int) -> float:
        """μ for a categorical column, and λ for a numerical one."""
        return self.mu if sample.is_categorical(feature) else self.lam

    def penalty(self, node: Subset, feature: int, members: np.ndarray) -> np.ndarray:
        """μ E(X | Dⱼ, Y) (Eq. 14) or λ V(X | Dⱼ, Y) (Eq. 20). Each row of `members` is a Dⱼ.

        Both are the mean, over the classes, of how much the column varies within a class.
        """
        sample = node.sample
        x = node.column(feature)
        total = np.zeros(len(members))
        for in_class in node.rows_by_class:
            weight = members[:, in_class] * node.weight[in_class]
            if sample.is_categorical(feature) or self.numeric_penalty == "entropy":
                scatter = self.level_entropy(x[in_class], weight)
            else:
                scatter = self.variance_with_missing(x[in_class], weight, sample, feature)
            total += weight.sum(axis=1) * scatter
        return self.coefficient(sample, feature) * total / (members @ node.weight)

    def level_entropy(self, x: np.ndarray, weight: np.ndarray) -> np.ndarray:
        """E(X | D), the entropy of the counts of a column's levels."""
        order = x.argsort(kind="stable")
        first_of_level = x[order].searchsorted(np.unique(x))
        counts = np.add.reduceat(weight[:, order], first_of_level, axis=1)
        return self.impurity(counts)

    def variance(self, x: np.ndarray, weight: np.ndarray, column: np.ndarray) -> np.ndarray:
        """V(X | D) (Eq. 15). `column` holds all the training values, which give the scale."""
        # Measuring from a member of the subset keeps a large offset out of the squares.
        origin = x[weight.argmax(axis=1), None]
        x = self.scaled(x, origin, column)
        size = weight.sum(axis=1)
        size[size == 0] = 1
        mean = np.vecdot(weight, x) / size
        return np.vecdot(weight, (x - mean[:, None]) ** 2) / size

    def scaled(self, x: np.ndarray, origin: np.ndarray, column: np.ndarray) -> np.ndarray:
        """x - origin, over the column's range (Section 3.3) unless `penalty_scale` is None."""
        if self.penalty_scale is None:
            return x - origin
        # Halves, since a difference could overflow. fmax and fmin pass over missing values.
        half_range = np.fmax.reduce(column) / 2 - np.fmin.reduce(column) / 2
        return (x / 2 - origin / 2) / (half_range or 1)

    def variance_with_missing(
        self, x: np.ndarray, weight: np.ndarray, sample: Sample, feature: int
    ) -> np.ndarray:
        """The paper has no missing values. We charge each the variance of the whole column.

        Otherwise a column that is mostly empty would look tidy.
        """
        column = sample.X[:, feature]
        missing = np.isnan(x)
        if not missing.any():
            return self.variance(x, weight, column)
        known = ~np.isnan(column)
        of_column = self.variance(column[known], sample.weight[None, known], column)
        total = weight[:, missing].sum(axis=1) * of_column
        if not missing.all():
            of_known = self.variance(x[~missing], weight[:, ~missing], column)
            total += weight[:, ~missing].sum(axis=1) * of_known
        size = weight.sum(axis=1)
        return total / np.where(size > 0, size, 1)


@dataclass(frozen=True)
class TwoTerm(PapersCriterion):
    """The criterion at one setting, checked. Calling it on a node chooses that node's split.

    `r`, `s`, `lam`, `mu`, `penalty_scale` and `numeric_penalty` are as in `split_scores`.

    `entropy` replaces the RS-entropy by any function of one vector of counts, or the whole first
    term by a function of both children's, named `left` and `right`. `second_term` replaces the
    penalty by any function of a child's column, classes and weights. `spread` replaces only the
    variance, by any function of one class's values and weights.

    Examples
    --------
    Both columns separate the classes, and the second term prefers the tighter one.

    >>> import rse
    >>> sample = rse.Sample.of([[1, 1.0], [2, 1.1], [3, 2.0], [4, 2.1]], ["A", "A", "B", "B"])
    >>> [int(rse.grow(sample, rse.TwoTerm(lam=lam)).feature[0]) for lam in (0, 0.5)]
    [0, 1]
    """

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

    @property
    def of_split(self) -> bool:
        """Whether the user's function scores a whole split, and not one node."""
        return custom.scores_a_split(self.entropy)

    def first_term(self, candidates: Candidates, impurity: Callable) -> np.ndarray:
        if self.entropy is None or not self.of_split:
            return super().first_term(candidates, impurity)
        if self.entropy is negative_gain_ratio:  # it takes all the splits at once
            return negative_gain_ratio(candidates.left, candidates.right)
        pairs = zip(candidates.left, candidates.right, strict=True)
        return np.array([custom.call(self.entropy, "criterion", left=a, right=b) for a, b in pairs])

    def impurity(self, counts: np.ndarray) -> np.ndarray:
        """Beside a score of whole splits, a node's impurity is Shannon's entropy."""
        if self.entropy is None:
            return super().impurity(counts)
        if self.of_split:
            return shannon(counts)
        values = np.zeros(len(counts))
        for i in np.flatnonzero(counts.any(axis=1)):
            values[i] = custom.call(self.entropy, "criterion", counts=counts[i])
        return values

    def ranked(self, counts: np.ndarray) -> np.ndarray:
        if self.entropy is None:
            return super().ranked(counts)
        return self.impurity(counts)

    def coefficient(self, sample: Sample, feature: int) -> float:
        if self.second_term is None:
            return super().coefficient(sample, feature)
        return 1.0  # a user's second term includes its weight

    def penalty(self, node: Subset, feature: int, members: np.ndarray) -> np.ndarray:
        if self.second_term is None:
            return super().penalty(node, feature, members)
        x = node.column(feature)
        if node.sample.is_categorical(feature):
            x = x.astype(int)
        else:
            x = self._from_0_to_1(x, node.sample.X[:, feature])
        subsets = ({"x": x[m], "y": node.y[m], "weight": node.weight[m]} for m in members)
        return np.array([custom.call(self.second_term, "penalty", **data) for data in subsets])

    def variance(self, x: np.ndarray, weight: np.ndarray, column: np.ndarray) -> np.ndarray:
        if self.spread is None:
            return super().variance(x, weight, column)
        x = self._from_0_to_1(x, column)
        return np.array([custom.weighted_spread(self.spread, x, w) for w in weight])

    def _from_0_to_1(self, x: np.ndarray, column: np.ndarray) -> np.ndarray:
        if self.penalty_scale is None:
            return x
        return self.scaled(x, np.nanmin(column), column)


def gain_ratio(candidates: Candidates) -> np.ndarray:
    """Quinlan's information gain over the entropy of the children's sizes."""
    return -negative_gain_ratio(candidates.left, candidates.right)


def negative_gain_ratio(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The gain ratio as a criterion, for which lower is better. It takes one split, or many."""
    children = np.array([left, right])
    sizes = children.sum(axis=-1)
    gain = shannon(left + right) - _by_size(shannon(children), sizes)
    return -np.where(gain > NO_GAIN, gain, 0) / shannon(sizes.T)
