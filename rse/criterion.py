"""The two-term split criterion (Eqs. 14-23 and 30-32), written to be read.

`rse.compiled` chooses the same splits much faster, and tests hold the two equal.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rse.encoding import Features, Sample
from rse.entropy import renyi, rs_entropy, shannon
from rse.splits import Candidates, Split, Subset, describe

#: Above this (r - 1) s, the entropy's additive constant would drown the differences.
SATURATED = 5.0
#: Above this (1 - r) s, the entropy can overflow.
MAX_GROWTH = 50.0
#: An information gain this small is rounding, and must not rank splits that gain nothing.
NO_GAIN = 1e-14


def check_setting(r: ArrayLike, s: ArrayLike, lam: ArrayLike, mu: ArrayLike) -> None:
    """Refuse numbers, or arrays of them, for which the criterion is not defined."""
    for name, value in {"r": r, "s": s, "lam": lam, "mu": mu}.items():
        array = np.asarray(value)
        numbers = array.dtype.kind in "iuf"
        low, high = (float(array.min()), float(array.max())) if numbers else (np.nan, np.nan)
        if not -np.inf < low <= high < np.inf:
            raise ValueError(f"{name} must be a finite number, not {value!r}")
        if name == "r" and low <= 0:
            raise ValueError(f"r must be positive, not {low:g}")
        if name != "s" and low < 0:
            raise ValueError(f"{name} must not be negative, but is {low:g}")
        if max(-low, high) > 1e100:
            raise ValueError(f"{name} must be at most 1e100 in size, or the score overflows")
    if np.max(np.subtract(1, r) * s) > MAX_GROWTH:
        raise ValueError(f"(1 - r) * s must be at most {MAX_GROWTH:g}, or the entropy overflows")


def check_scale(penalty_scale: str | None, sample: Sample | None = None) -> None:
    if penalty_scale not in ("minmax", None):
        raise ValueError(f"penalty_scale must be 'minmax' or None, not {penalty_scale!r}")
    if penalty_scale is None and sample is not None and (np.abs(sample.X) > 1e100).any():
        raise ValueError("X has values beyond 1e100, whose raw variance could overflow")


def own_parameters(function: Callable | str | None, n_data: int) -> dict[str, object]:
    """The named parameters of a user's function, after its data, with their defaults."""
    try:
        listed = list(inspect.signature(function).parameters.values()) if callable(function) else []
    except ValueError:  # some built-in functions have no signature
        return {}
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    n_data += n_data == 1 and [p.name for p in listed[:2]] == ["left", "right"]
    return {p.name: p.default for p in listed[n_data:] if p.kind in named}


def name_of(function: object) -> str:
    return getattr(getattr(function, "func", function), "__name__", repr(function))


def _call(function: Callable, role: str, /, **data: np.ndarray) -> float:
    """A user's function, with an error that says what it failed on."""
    try:
        if np.isfinite(value := np.asarray(function(*data.values()), dtype=float).item()):
            return value
        raise ArithmeticError(f"it gave {value}")
    except Exception as error:
        given = {name: array[:20].tolist() for name, array in data.items()}
        given |= getattr(function, "keywords", {})
        raise ValueError(
            f"the {role} {name_of(function)} must return one finite number, but failed on "
            f"{', '.join(f'{name} = {value}' for name, value in given.items())}: {error}"
        ) from error


def weighted_mean(f: Callable[[np.ndarray], np.ndarray], candidates: Candidates) -> np.ndarray:
    """Σⱼ |Dⱼ| / |D| · f(Dⱼ), over the two children (Eq. 30)."""
    n_left, n_right = candidates.left.sum(axis=1), candidates.right.sum(axis=1)
    return (n_left * f(candidates.left) + n_right * f(candidates.right)) / (n_left + n_right)


def gain_ratio(candidates: Candidates) -> np.ndarray:
    """Quinlan's information gain over the entropy of the children's sizes."""
    left, right = candidates.left, candidates.right
    gain = shannon(left + right) - weighted_mean(shannon, candidates)
    return np.where(gain > NO_GAIN, gain, 0) / shannon(np.stack([left.sum(1), right.sum(1)], 1))


def negative_gain_ratio(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The gain ratio as a criterion, for which lower is better. It takes one split, or many."""
    return -gain_ratio(Candidates([], np.atleast_2d(left), np.atleast_2d(right)))


def _sum_of_squares(x: np.ndarray, weight: np.ndarray, unit: float) -> np.ndarray:
    """Σ w (x - mean)² / unit² for each row of `weight` (Eq. 15, times the total weight)."""
    if not len(x):
        return np.zeros(len(weight))
    # Measuring from a member of the set keeps a large offset out of the squares.
    x = (x / 2 - x[weight.argmax(axis=1), None] / 2) / (unit / 2)
    total = weight.sum(axis=1, keepdims=True)
    mean = (weight * x).sum(axis=1, keepdims=True) / np.where(total > 0, total, 1)
    return (weight * (x - mean) ** 2).sum(axis=1)


@dataclass(frozen=True)
class TwoTerm:
    """The criterion at one setting. Calling it on a node chooses that node's split.

    `entropy` replaces the RS-entropy by any function of one vector of counts, or the whole first
    term by a function of both children's, named `left` and `right`. `second_term` replaces the
    penalty by any function of a child's column, classes and weights.
    """

    r: float = 2.0
    s: float = 1.0
    lam: float = 0.0
    mu: float = 0.0
    penalty_scale: str | None = "minmax"
    numeric_penalty: str = "variance"
    entropy: Callable | None = None
    second_term: Callable[..., float] | None = None

    def __post_init__(self) -> None:
        check_setting(self.r, self.s, self.lam, self.mu)
        check_scale(self.penalty_scale)
        if self.numeric_penalty not in ("variance", "entropy"):
            raise ValueError(
                f"numeric_penalty must be 'variance' or 'entropy', not {self.numeric_penalty!r}"
            )

    def using(
        self, criterion: Callable | str, penalty: Callable | None, params: Mapping | None
    ) -> "TwoTerm":
        """This setting with a user's functions, each given those of `params` that it names.

        A parameter named r, s, lam or mu that has no other value takes this setting's. One that
        has a value is the function's own, and does not change this setting's.
        """
        entropy = criterion if callable(criterion) else None
        if not (entropy or penalty or params or self.entropy or self.second_term):
            return self
        of_entropy, of_penalty = own_parameters(entropy, 1), own_parameters(penalty, 3)
        named, values = of_entropy | of_penalty, dict(params or {})
        if unknown := [name for name in values if name not in named]:
            raise ValueError(f"criterion_params has {unknown}; the functions take {list(named)}")
        for name, default in named.items():
            if name not in values and default is inspect.Parameter.empty:
                if name not in ("r", "s", "lam", "mu"):
                    raise ValueError(f"the parameter {name!r} needs a value in criterion_params")
                values[name] = getattr(self, name)
        for name in ("lam", "mu") if penalty else ():
            received = values.get(name, of_penalty[name]) if name in of_penalty else 0
            if getattr(self, name) not in (0, received):
                raise ValueError(
                    f"{name} weighs the paper's second term, which penalty replaces; leave it at "
                    f"0, or give {name_of(penalty)} a parameter of that name with no other value"
                )

        def bound(function: Callable | None, own: Mapping) -> Callable | None:
            return function and partial(function, **{n: v for n, v in values.items() if n in own})

        return replace(
            self, entropy=bound(entropy, of_entropy), second_term=bound(penalty, of_penalty)
        )

    def __call__(self, node: Subset) -> Split | None:
        return node.best(lambda c: self.first_term(c, self.ranked) + self.split_penalty(node, c))

    @cached_property
    def of_split(self) -> bool:
        """Whether the user's function scores a whole split, and not one node."""
        return list(own_parameters(self.entropy, 0))[:2] == ["left", "right"]

    def call(self, counts: np.ndarray, /, **params: float) -> float:
        """The user's function, on one node's counts or on both children's, end to end."""
        function, counts = partial(cast(Callable, self.entropy), **params), counts.copy()
        if self.of_split:
            left, right = counts.reshape(2, -1)
            return _call(function, "criterion", left=left, right=right)
        return _call(function, "criterion", counts=counts)

    def first_term(self, candidates: Candidates, impurity: Callable) -> np.ndarray:
        """Each candidate's mean impurity (Eq. 30), or the user's score of the whole split."""
        if self.entropy is negative_gain_ratio:
            return negative_gain_ratio(candidates.left, candidates.right)
        if self.of_split:
            return np.array([*map(self.call, np.hstack([candidates.left, candidates.right]))])
        return weighted_mean(impurity, candidates)

    def impurity(self, counts: np.ndarray) -> np.ndarray:
        """E(Y | D) for each row of counts. Beside a score of whole splits, it is Shannon's."""
        if self.entropy is None:
            return rs_entropy(counts, self.r, self.s)
        if self.of_split:
            return shannon(counts)
        return np.array([self.call(c) if c.any() else 0.0 for c in counts])

    def ranked(self, counts: np.ndarray) -> np.ndarray:
        """The impurity, less its additive constant where that would hide the ranking."""
        b = (1 - self.r) * self.s
        if self.entropy is None and -b > SATURATED:
            return np.exp(b * renyi(counts, self.r)) / b
        return self.impurity(counts)

    def split_penalty(self, node: Subset, candidates: Candidates) -> np.ndarray:
        """The second term of each candidate: its children's penalties, weighted by size."""
        sample, rows, feature = node.sample, node.rows, candidates.splits[0].feature
        coefficient = self.lam if sample.columns.levels[feature] is None else self.mu
        if coefficient == 0 and self.second_term is None:
            return np.zeros(len(candidates.splits))
        left, right = np.hstack(
            [
                [self.penalty(sample, rows, feature, side) for side in (mask, ~mask)]
                for mask in node.left_rows(candidates.splits)
            ]
        )
        n_left, n_right = candidates.left.sum(axis=1), candidates.right.sum(axis=1)
        return (n_left * left + n_right * right) / (n_left + n_right)

    def penalty(
        self, sample: Sample, rows: np.ndarray, feature: int, members: np.ndarray
    ) -> np.ndarray:
        """λ V(X | Dⱼ, Y) or μ E(X | Dⱼ, Y), for each subset Dⱼ of `rows` in `members`."""
        if self.second_term is not None:
            x, y, weight = self._column(sample, feature)[rows], sample.y[rows], sample.weight[rows]
            term = partial(_call, self.second_term, "penalty")
            return np.array([term(x=x[m], y=y[m], weight=weight[m]) for m in members])
        categorical = sample.columns.levels[feature] is not None
        coefficient = self.mu if categorical else self.lam
        total = np.zeros(len(members))
        if coefficient == 0:
            return total
        by_entropy = categorical or self.numeric_penalty == "entropy"
        spread = self._level_entropy if by_entropy else self._variance
        for k in np.unique(sample.y[rows]):
            of_k = sample.y[rows] == k
            x, weight = sample.X[rows[of_k], feature], members[:, of_k] * sample.weight[rows[of_k]]
            total += spread(x, weight, sample, feature)
        return coefficient * total / (members @ sample.weight[rows])

    def _column(self, sample: Sample, feature: int) -> np.ndarray:
        """As a user's penalty gets it: levels as integers, and numbers as scaled floats."""
        x = sample.X[:, feature]
        if sample.columns.levels[feature] is not None:
            return x.astype(int)
        if self.penalty_scale is None:
            return x
        x = x / 2 - np.nanmin(x) / 2  # the difference could overflow
        return x / (np.nanmax(x) or 1)

    def _level_entropy(self, x: np.ndarray, weight: np.ndarray, *_: object) -> np.ndarray:
        """One class's term of Eq. 14, times |Dⱼ|."""
        levels, code = np.unique(x, return_inverse=True)
        counts = np.array([np.bincount(code, w, len(levels)) for w in weight])
        return weight.sum(axis=1) * self.impurity(counts)

    def _variance(
        self, x: np.ndarray, weight: np.ndarray, sample: Sample, feature: int
    ) -> np.ndarray:
        """One class's term of Eq. 20, times |Dⱼ|."""
        known = ~np.isnan(sample.X[:, feature])
        column, column_weight = sample.X[known, feature], sample.weight[None, known]
        half_range = column.max() / 2 - column.min() / 2
        if half_range == 0:
            return np.zeros(len(weight))
        if self.penalty_scale == "minmax":
            x, column, unit = x / 2, column / 2, half_range
        else:
            unit = 1.0
        seen = ~np.isnan(x)
        total = _sum_of_squares(x[seen], weight[:, seen], unit)
        if not seen.all():
            # A gap costs the column's whole variance, or empty columns would look tidy.
            whole = _sum_of_squares(column, column_weight, unit) / column_weight.sum()
            total += whole * weight[:, ~seen].sum(axis=1)
        return total


def split_scores(
    X: ArrayLike,
    y: ArrayLike,
    *,
    r: float = 2.0,
    s: float = 1.0,
    lam: float = 0.0,
    mu: float = 0.0,
    penalty_scale: str | None = "minmax",
    numeric_penalty: str = "variance",
    categorical_features: Features = "from_dtype",
    sample_weight: ArrayLike | None = None,
    criterion: Callable | str = "rs",
    criterion_params: Mapping | None = None,
    penalty: Callable | None = None,
) -> pd.DataFrame:
    """Score every candidate split of the root by Eqs. 30-32. Lower is better.

    `numeric_penalty="entropy"` gives the unimproved form of Section 3.2.1, and
    `penalty_scale=None` takes the variance in the column's own units. The other arguments are
    those of `RSETreeClassifier`.

    Returns
    -------
    A row per candidate: `feature`; `split`, the threshold or the level; `impurity`, the first
    term; `penalty`, times λ or μ; their sum, `score`; and `rule`, the left child in words.
    """
    if criterion != "rs" and not callable(criterion):
        raise ValueError(f"criterion must be 'rs' or a function, not {criterion!r}")
    measure = TwoTerm(r, s, lam, mu, penalty_scale, numeric_penalty)
    measure = measure.using(criterion, penalty, criterion_params)
    sample = Sample.of(X, y, sample_weight, categorical_features)
    check_scale(penalty_scale, sample)
    root = Subset(sample, np.arange(len(sample.y)), range(sample.X.shape[1]))
    columns, table = sample.columns, []
    for feature, (name, levels) in enumerate(zip(columns.names, columns.levels, strict=True)):
        for candidates in root.candidates(feature):
            impurity = measure.first_term(candidates, measure.impurity)
            second = measure.split_penalty(root, candidates)
            for split, i, p in zip(candidates.splits, impurity, second, strict=True):
                at = split.threshold if levels is None else [*levels, None][int(split.threshold)]
                table.append((name, at, i, p, i + p, describe(split, columns)))
    return pd.DataFrame(table, columns=["feature", "split", "impurity", "penalty", "score", "rule"])
