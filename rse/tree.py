"""The RSEIM decision tree (Algorithm 1) as a scikit-learn classifier."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions
from sklearn.utils.validation import check_is_fitted

from rse import pruning
from rse.compiled import grower
from rse.criterion import TwoTerm, check_scale, gain_ratio
from rse.encoding import Sample
from rse.estimator.base import TableClassifier, class_weighted, reweighted
from rse.growth import grow
from rse.nodes import Nodes, normalise
from rse.splits import least_share


class RSETreeClassifier(TableClassifier):
    """A decision tree that splits by the two-term RS-entropy (Eqs. 30-32).

    The paper's five methods are settings of it: GN is the default, SE has `r=1`, TE has
    a free `r`, RSE a free `r` and `s`, and RSEIM also `lam` and `mu`.

    Parameters
    ----------
    r, s : float
        The order and the degree of the entropy (Eq. 13). `r` is positive.
    lam, mu : float
        The weights of the penalty on numerical columns (Eq. 20) and on categorical
        ones (Eq. 14).
    criterion : "rs", "gain_ratio" or callable
        A callable takes one vector of class counts and returns an impurity, in place of
        the RS-entropy. "gain_ratio" has no penalty. Both use the plain NumPy grower.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        Limits on growth, as in scikit-learn. Sizes count rows, whatever their weights.
    max_features : int, float, "sqrt", "log2" or None
        How many columns each node draws. A tie then goes to the first drawn.
    categorical_features : "from_dtype", or names, indices or a mask
        Text, category and boolean columns are always categorical. This adds others.
    penalty_scale : "minmax" or None
        Take the variance after min-max scaling by the training rows, or in raw units.
    tie_break : "first" or "random"
        Give a tie to the first column, or to a random one; then to its first split.
    class_weight : dict, "balanced" or None
        "balanced" gives each class the same total, counting `sample_weight`.
    ccp_alpha : float
        Prune subtrees that lower the entropy by at most this much per extra leaf.
    random_state : int, RandomState or None
        Used only by `max_features` and `tie_break="random"`.

    Attributes
    ----------
    tree_ : rse.nodes.Nodes
    columns_ : rse.encoding.Columns
    classes_, n_classes_, n_features_in_, feature_names_in_
    """

    _parameter_constraints: dict[str, list] = {
        "r": [Real],
        "s": [Real],
        "lam": [Real],
        "mu": [Real],
        "criterion": [StrOptions({"rs", "gain_ratio"}), callable],
        "max_depth": [Interval(Integral, 1, None, closed="left"), None],
        "min_samples_split": [
            Interval(Integral, 2, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
        ],
        "min_samples_leaf": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="neither"),
        ],
        "min_weight_fraction_leaf": [Interval(Real, 0, 0.5, closed="both")],
        "max_features": [
            Interval(Integral, 1, None, closed="left"),
            Interval(RealNotInt, 0, 1, closed="right"),
            StrOptions({"sqrt", "log2"}),
            None,
        ],
        "tie_break": [StrOptions({"first", "random"})],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "ccp_alpha": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        *,
        r: float = 2.0,
        s: float = 1.0,
        lam: float = 0.0,
        mu: float = 0.0,
        criterion: str | Callable[[np.ndarray], float] = "rs",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        categorical_features: Any = "from_dtype",
        penalty_scale: str | None = "minmax",
        tie_break: str = "first",
        class_weight: dict | str | None = None,
        ccp_alpha: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.r = r
        self.s = s
        self.lam = lam
        self.mu = mu
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.categorical_features = categorical_features
        self.penalty_scale = penalty_scale
        self.tie_break = tie_break
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "tree_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the tree. X may hold numbers, text, categories, booleans and gaps."""
        self._validate_params()
        self._measure()
        with self._fitting():
            sample = self._read(X, y, sample_weight)
            sample = reweighted(sample, class_weighted(sample, sample.weight, self.class_weight))
            check_scale(self.penalty_scale, sample)
            return self._grow(sample, sample.weight)

    def _grow(self, sample: Sample, weight: np.ndarray, cells: Any = None) -> Self:
        """Fit to the rows of positive `weight`. A forest passes the columns ready sorted."""
        self._describe(sample.columns, sample.classes)
        if self.criterion == "rs":
            nodes = self._grow_compiled(sample, weight, cells)
        else:
            nodes = self._grow_plain(reweighted(sample, weight))
        self.tree_ = pruning.prune(nodes, self.ccp_alpha)
        return self

    def _grow_compiled(self, sample: Sample, weight: np.ndarray, cells: Any) -> Nodes:
        copies = (weight > 0).astype(np.int64)
        cells = grower.sort_columns(sample) if cells is None else grower.take_cells(cells, copies)
        depth = min(int(self.max_depth or grower.NO_LIMIT), grower.NO_LIMIT)
        setting = grower.make_settings(
            self.r, self.s, self.lam, self.mu, depth, *self._size_limits(copies.sum())
        )
        options = grower.Options(
            self.penalty_scale,
            least_share(self.min_weight_fraction_leaf),
            self._n_drawn(),
            self._seed(),
        )
        rows = grower.Rows(copies, weight)
        found, value = grower.grow_nodes(sample, cells, rows, setting, options)
        feature, penalty = found["feature"].copy(), found["penalty"].copy()
        penalty[0] = 0.0  # the root has no parent, so no column to be measured on
        return Nodes(
            left=found["left"].copy(),
            right=found["right"].copy(),
            feature=feature,
            threshold=found["threshold"].copy(),
            categorical=sample.columns.categorical[feature] & (feature >= 0),
            missing_left=found["missing_left"] > 0,
            n_rows=found["n_rows"].copy(),
            value=value,
            impurity=self._measure().impurity(value),
            penalty=penalty,
        )

    def _grow_plain(self, sample: Sample) -> Nodes:
        measure, seed, n_drawn = self._measure(), self._seed(), self._n_drawn()
        rng = np.random.default_rng(seed)

        def draw_features() -> Iterator[np.ndarray]:
            order = rng.permutation(self.n_features_in_)
            yield order[:n_drawn]
            yield from order[n_drawn:, None]

        def by_gain_ratio(node: Any) -> Any:
            return node.best(lambda candidates: -gain_ratio(candidates))

        min_split, min_leaf = self._size_limits(len(sample.y))
        return grow(
            sample,
            by_gain_ratio if self.criterion == "gain_ratio" else measure,
            measure=measure,
            max_depth=self.max_depth,
            min_samples_split=min_split,
            min_samples_leaf=min_leaf,
            min_weight_leaf=least_share(self.min_weight_fraction_leaf) * sample.weight.sum(),
            draw_features=None if seed is None else draw_features,
        )

    def _measure(self) -> TwoTerm:
        measure = TwoTerm(self.r, self.s, self.lam, self.mu, self.penalty_scale)
        if self.criterion == "gain_ratio":
            if self.lam or self.mu:
                raise ValueError("criterion='gain_ratio' has no penalty: lam and mu must be 0")
            return TwoTerm(r=1.0)
        return replace(measure, entropy=self.criterion) if callable(self.criterion) else measure

    def _size_limits(self, n_rows: int) -> tuple[int, int]:
        split, leaf = (
            int(size) if isinstance(size, Integral) else math.ceil(size * n_rows)
            for size in (self.min_samples_split, self.min_samples_leaf)
        )
        return min(split, n_rows + 1), min(leaf, n_rows)

    def _n_drawn(self) -> int:
        n, wanted = self.n_features_in_, self.max_features
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(n) if wanted == "sqrt" else math.log2(n)))
        if wanted is None:
            return n
        return min(n, int(wanted)) if isinstance(wanted, Integral) else max(1, int(wanted * n))

    def _seed(self) -> int | None:
        if self.tie_break == "first" and self._n_drawn() == self.n_features_in_:
            return None
        return int(check_random_state(self.random_state).randint(1, grower.NO_LIMIT))

    def apply(self, X: Any) -> np.ndarray:
        """The number of the leaf that each row reaches."""
        encoded = self._encode(X)
        return self.tree_.apply(encoded)

    def predict(self, X: Any) -> np.ndarray:
        """The heaviest class in each row's leaf; the first, on a tie."""
        leaves = self.apply(X)
        return self.classes_[self.tree_.majority[leaves]]

    def predict_proba(self, X: Any) -> np.ndarray:
        """The class shares in each row's leaf, in the order of `classes_`."""
        leaves = self.apply(X)
        return self.tree_.probabilities[leaves]

    def decision_path(self, X: Any) -> csr_matrix:
        """A sparse matrix, rows × nodes, with a 1 at each node that a row passes."""
        leaves = self.apply(X)
        return self.tree_.paths(leaves)

    def get_depth(self) -> int:
        check_is_fitted(self)
        return int(self.tree_.depth.max())

    def get_n_leaves(self) -> int:
        check_is_fitted(self)
        return int(self.tree_.is_leaf.sum())

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning.pruning_path(full.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the decrease in entropy. They sum to 1, or are all 0."""
        check_is_fitted(self)
        return normalise(self.tree_.by_feature(self.tree_.entropy_decrease(), self.n_features_in_))

    @property
    def vim_(self) -> np.ndarray:
        """The paper's importance (Eqs. 28-29), in this tree's entropy. It can be negative."""
        check_is_fitted(self)
        return normalise(self.tree_.by_feature(self.tree_.vim(), self.n_features_in_))
