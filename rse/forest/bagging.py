"""A random forest of RSEIM trees (Section 3.3 and the paper's conclusion)."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_matrix, hstack
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from rse.base import TableClassifier, class_weighted
from rse.checks import check_scale
from rse.compiled import NO_LIMIT, Grower, find_leaves
from rse.encoding import Features, Sample, as_weights
from rse.nodes import normalise
from rse.tree import RSETreeClassifier
from rse.workers import in_order, n_workers


class RSEForestClassifier(TableClassifier):
    """Bagged two-term trees, each node drawing some of the columns.

    Parameters
    ----------
    n_estimators : int
    r_range, s_range : (low, high) or None
        Give each tree its own r, or s, drawn uniformly from this range.
    bootstrap : bool
        Weigh each tree's rows by how often a bootstrap sample draws them.
    oob_score : bool
        Score each row by the trees that did not draw it.
    n_jobs : int or None
        The number of threads. It does not change the result.

    The others are those of `RSETreeClassifier`.

    Attributes
    ----------
    estimators_ : list of RSETreeClassifier
    oob_score_, oob_decision_function_
        The out-of-bag accuracy and probabilities. A row that no tree left out has NaN.

    Examples
    --------
    >>> import rse
    >>> X, y = rse.load_dataset("Iris")
    >>> forest = rse.RSEForestClassifier(20, r_range=(0.5, 3), random_state=0).fit(X, y)
    >>> forest.predict(X[:1]).tolist()
    ['setosa']
    """

    _parameter_constraints: dict[str, list] = {
        **RSETreeClassifier._parameter_constraints,
        "n_estimators": [Interval(Integral, 1, None, closed="left")],
        "r_range": ["array-like", None],
        "s_range": ["array-like", None],
        "bootstrap": ["boolean"],
        "oob_score": ["boolean"],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        r: float = 2.0,
        s: float = 1.0,
        lam: float = 0.0,
        mu: float = 0.0,
        r_range: tuple[float, float] | None = None,
        s_range: tuple[float, float] | None = None,
        criterion: str | Callable[..., float] = "rs",
        criterion_params: dict | None = None,
        penalty: Callable[..., float] | None = None,
        spread: Callable[..., float] | None = None,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        categorical_features: Features = "from_dtype",
        ordered_categories: bool = False,
        penalty_scale: str | None = "minmax",
        tie_break: str = "random",
        class_weight: dict | str | None = None,
        ccp_alpha: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool = False,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
        grower: str = "compiled",
    ) -> None:
        self.n_estimators = n_estimators
        self.r = r
        self.s = s
        self.lam = lam
        self.mu = mu
        self.r_range = r_range
        self.s_range = s_range
        self.criterion = criterion
        self.criterion_params = criterion_params
        self.penalty = penalty
        self.spread = spread
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.categorical_features = categorical_features
        self.ordered_categories = ordered_categories
        self.penalty_scale = penalty_scale
        self.tie_break = tie_break
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.grower = grower

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimators_")

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the trees. The columns are encoded and sorted once for all of them."""
        self._validate_params()
        if self.oob_score and not self.bootstrap:
            raise ValueError("oob_score needs bootstrap=True")
        trees = self._unfitted_trees()
        with self._fitting():
            everything = self._read(X, y, None)
            check_scale(self.penalty_scale, everything)
            weight = as_weights(sample_weight, len(everything.y))
            weight = class_weighted(everything, weight, self.class_weight)
            sample = everything.weighing(weight)
            grow = partial(_grow, grower=Grower(sample), bootstrap=self.bootstrap)
            self.estimators_ = in_order(grow, trees, self.n_jobs)
            if hasattr(self, "feature_names_in_"):
                for tree in self.estimators_:
                    tree.feature_names_in_ = self.feature_names_in_
            for stale in ("oob_score_", "oob_decision_function_"):
                self.__dict__.pop(stale, None)
            if self.oob_score:
                self._score_out_of_bag(everything, weight > 0)
        return self

    def _unfitted_trees(self) -> list[RSETreeClassifier]:
        rng = check_random_state(self.random_state)
        seeds = rng.randint(NO_LIMIT, size=self.n_estimators).tolist()
        names = RSETreeClassifier().get_params().keys() & self.get_params().keys()
        shared = {name: getattr(self, name) for name in names}
        trees = [RSETreeClassifier(**shared | {"random_state": seed}) for seed in seeds]
        for name, bounds in {"r": self.r_range, "s": self.s_range}.items():
            if bounds is not None:
                _check_range(name, bounds)
                for tree in trees:
                    setattr(tree, name, rng.uniform(*bounds))
        all_alike = self.r_range is None and self.s_range is None
        for tree in trees[:1] if all_alike else trees:
            tree.measure()  # refuses, before any thread starts
        return trees

    def _score_out_of_bag(self, everything: Sample, used: np.ndarray) -> None:
        total = np.zeros((len(used), self.n_classes_))
        for tree in self.estimators_:
            out = ~used
            out[used] = _draws(tree, int(used.sum())) == 0
            total[out] += tree.tree_.probabilities[find_leaves(tree.tree_, everything.X[out])]
        n_trees = total.sum(axis=1)
        scored = used & (n_trees > 0)
        if not scored[used].all():
            warnings.warn("some rows were never out of bag; use more trees", stacklevel=3)
        self.oob_decision_function_ = total / np.where(n_trees > 0, n_trees, np.nan)[:, None]
        correct = total.argmax(axis=1) == everything.y
        self.oob_score_ = float(correct[scored].mean()) if scored.any() else np.nan

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The mean of the trees' probabilities, in the order of `classes_`."""
        encoded = self._encode(X)
        # Threads share out the rows, so that each row's sum has one order.
        blocks = np.array_split(encoded, n_workers(self.n_jobs))
        return np.concatenate(in_order(self._mean_vote, blocks, self.n_jobs))

    def _mean_vote(self, encoded: np.ndarray) -> np.ndarray:
        total = np.zeros((len(encoded), self.n_classes_))
        for tree in self.estimators_:
            total += tree.tree_.probabilities.take(find_leaves(tree.tree_, encoded), axis=0)
        return total / len(self.estimators_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def apply(self, X: ArrayLike) -> np.ndarray:
        """The leaf that each row reaches in each tree, rows × trees."""
        encoded = self._encode(X)
        return np.column_stack([find_leaves(tree.tree_, encoded) for tree in self.estimators_])

    def decision_path(self, X: ArrayLike) -> tuple[csr_matrix, np.ndarray]:
        """The trees' paths side by side, and the column at which each tree's nodes start."""
        leaves = self.apply(X).T
        paths = [t.tree_.paths(leaf) for t, leaf in zip(self.estimators_, leaves, strict=True)]
        return hstack(paths, format="csr"), np.cumsum([0] + [path.shape[1] for path in paths])

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the trees' importances. They sum to 1, or are all 0."""
        check_is_fitted(self)
        return normalise(np.mean([tree.feature_importances_ for tree in self.estimators_], axis=0))

    @property
    def vim_(self) -> np.ndarray:
        """Eq. 28 summed over every node of every tree, then normalised (Eq. 29)."""
        check_is_fitted(self)
        nodes = [tree.tree_ for tree in self.estimators_]
        return normalise(
            np.sum([n.by_feature(n.vim(), self.n_features_in_) for n in nodes], axis=0)
        )


def _check_range(name: str, bounds: ArrayLike) -> None:
    ends = np.asarray(bounds)
    numbers = ends.shape == (2,) and ends.dtype.kind in "iuf" and np.isfinite(ends).all()
    if not numbers or ends[0] > ends[1]:
        raise ValueError(f"{name}_range must be two numbers, (low, high), not {bounds!r}")
    if name == "r" and ends[0] < 0:
        raise ValueError(f"r must be positive, but r_range starts at {ends[0]}")


def _draws(tree: RSETreeClassifier, n_rows: int) -> np.ndarray:
    """How often a tree's bootstrap sample holds each row."""
    rows = np.random.default_rng(tree.random_state).integers(n_rows, size=n_rows)
    return np.bincount(rows, minlength=n_rows)


def _grow(tree: RSETreeClassifier, grower: Grower, bootstrap: bool) -> RSETreeClassifier:
    sample = grower.sample
    draws = _draws(tree, len(sample.y)) if bootstrap else 1
    return tree.fit_sample(replace(sample, weight=sample.weight * draws), grower)
