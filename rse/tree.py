"""The RSEIM decision tree (Algorithm 1) as a scikit-learn classifier."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from numbers import Integral, Real
from threading import Lock
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions
from sklearn.utils.validation import check_is_fitted

from rse import compiled, custom, pruning
from rse.base import BaseTree, class_weighted
from rse.checks import check_range, check_scale
from rse.criterion import TwoTerm, negative_gain_ratio
from rse.encoding import Features, Sample
from rse.growth import Rule, grow
from rse.nodes import Nodes, normalise
from rse.scores import with_functions
from rse.splits import Split, least_share

# Making a new generator takes a tenth of a small tree's time, so the trees take turns to seed one.
_GENERATOR = np.random.RandomState()
_SEEDING = Lock()


class RSETreeClassifier(BaseTree):
    """A decision tree that splits by the two-term RS-entropy (Eqs. 30-32).

    The paper's five methods are settings of it: GN is the default, SE has `r=1`, TE has
    a free `r`, RSE a free `r` and `s`, and RSEIM also `lam` and `mu`.

    Parameters
    ----------
    r, s : float
        The order and the degree of the entropy (Eq. 13). `r` is positive. Far beyond the paper's
        range, where the entropy would overflow or underflow, a setting is refused.
    lam, mu : float
        The weights of the penalty on numerical columns (Eq. 20) and on categorical
        ones (Eq. 14).
    criterion : "rs", "gain_ratio" or callable
        A function `f(counts, ...)` of one node's class counts, zeros included, takes the place
        of the RS-entropy. With `mu` above 0 it is also called on one class's counts of a column's
        levels (Eq. 14), which may be any number of counts. A function `f(left, right, ...)`, with
        those two names, scores a whole split from its children's class counts, and lower is
        better; μ's term, the stored impurity and pruning then use Shannon's entropy. Either may
        return `np.inf` to forbid a split, and is compiled if numba can do so faithfully.
        "gain_ratio" has no penalty.
    spread : callable or None
        A function `f(x, weight, ...)` takes the place of the variance in Eq. 20, so `lam` weighs
        it. It gets one class's values in one child, scaled by `penalty_scale`, in rising order
        and with none missing, and their weights. Values that are all equal have a spread of 0, and
        it is not called on them. It is compiled as a criterion is.
    penalty : callable or None
        A function `f(x, y, weight, ...)` takes the place of the whole second term, its weight
        included. It gets one child's values of the split column (integer codes, or floats scaled
        by `penalty_scale` with NaN where missing), its class numbers and its weights. It is not
        compiled.
    choose_split : callable or None
        A rule `f(node, ...)` takes the place of the whole criterion. It gets a `rse.splits.Subset`,
        and returns a `rse.splits.Split`, or None for a leaf. The plain grower calls it. `r` and `s`
        then only say which entropy is stored with the nodes, for pruning and importances.
    criterion_params : dict or None
        The values of those functions' further parameters, by name. One named r, s, lam or mu
        takes the tree's value only if it has neither a value here nor a default.
    max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf
        Limits on growth, as in scikit-learn. Sizes count rows, whatever their weights.
    max_leaf_nodes : int or None
        Keep this many leaves, splitting first where the entropy, weighted by size, falls most.
    max_features : int, float, "sqrt", "log2" or None
        How many columns each node draws. A tie then goes to the first drawn.
    categorical_features : "from_dtype", or names, indices or a mask
        Text, category and boolean columns are always categorical. This adds others.
    ordered_categories : bool
        Split an ordered category at a point in its order, and not one level against the rest.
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
    grower : "compiled" or "plain"
        "plain" grows the tree by `rse.criterion` and `rse.growth`, so that an edit to those files
        shows. It is far slower, and gives the same tree unless columns are drawn at random.

    Attributes
    ----------
    tree_ : rse.nodes.Nodes
    columns_ : rse.encoding.Columns
    classes_, n_classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> import rse
    >>> X, y = rse.load_dataset("Iris")
    >>> tree = rse.RSETreeClassifier(r=2.2, s=2.4, lam=0.2, max_depth=2).fit(X, y)
    >>> tree.get_n_leaves(), tree.predict(X[:1]).tolist()
    (3, ['setosa'])
    """

    _parameter_constraints: dict[str, list] = {
        "r": [Real],
        "s": [Real],
        "lam": [Real],
        "mu": [Real],
        "criterion": [StrOptions({"rs", "gain_ratio"}), callable],
        "criterion_params": [dict, None],
        "penalty": [callable, None],
        "spread": [callable, None],
        "choose_split": [callable, None],
        "grower": [StrOptions({"compiled", "plain"})],
        "max_leaf_nodes": [Interval(Integral, 2, None, closed="left"), None],
        "ordered_categories": ["boolean"],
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
        criterion: str | Callable[..., float] = "rs",
        criterion_params: dict | None = None,
        penalty: Callable[..., float] | None = None,
        spread: Callable[..., float] | None = None,
        choose_split: Callable[..., Split | None] | None = None,
        max_leaf_nodes: int | None = None,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        categorical_features: Features = "from_dtype",
        ordered_categories: bool = False,
        penalty_scale: str | None = "minmax",
        tie_break: str = "first",
        class_weight: dict | str | None = None,
        ccp_alpha: float = 0.0,
        random_state: int | np.random.RandomState | None = None,
        grower: str = "compiled",
    ) -> None:
        self.r = r
        self.s = s
        self.lam = lam
        self.mu = mu
        self.criterion = criterion
        self.criterion_params = criterion_params
        self.penalty = penalty
        self.spread = spread
        self.choose_split = choose_split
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
        self.random_state = random_state
        self.grower = grower

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree. X may hold numbers, text, categories, booleans and missing values.

        y holds the classes, and `sample_weight` a weight for each row.
        """
        self._validate_params()
        self.measure()
        with self._fitting():
            sample = self._read(X, y, sample_weight)
            sample = sample.weighing(class_weighted(sample, sample.weight, self.class_weight))
            check_scale(self.penalty_scale, sample)
            nodes = self.fit_sample(sample).tree_
            if (sample.weight == 1).all():
                self.tree_ = replace(nodes, counts=nodes.value.astype(np.int64))
            else:
                self.tree_ = nodes.counted(sample.X, sample.y)
        return self

    def fit_sample(self, sample: Sample, presorted: compiled.Grower | None = None) -> Self:
        """Fit to encoded rows as they are weighted, with few checks.

        A forest passes a grower that has sorted these rows, some of which may weigh nothing.
        """
        self._describe(sample.columns, sample.classes)
        nodes = self._grow(sample, presorted)
        self.tree_ = pruning.prune(pruning.best_first(nodes, self.max_leaf_nodes), self.ccp_alpha)
        return self

    def measure(self) -> TwoTerm:
        """The criterion that the parameters describe. Raises ValueError if they describe none."""
        measure = TwoTerm(self.r, self.s, self.lam, self.mu, self.penalty_scale)
        if self.choose_split is not None:
            self._rule()
            return measure
        measure = with_functions(
            measure,
            self.criterion_params,
            criterion=self.criterion,
            penalty=self.penalty,
            spread=self.spread,
        )
        if self.criterion != "gain_ratio":
            return measure
        if self.lam or self.mu or self.penalty or self.spread:
            raise ValueError("criterion='gain_ratio' has no penalty: lam and mu must be 0")
        return replace(measure, r=1.0, s=1.0, entropy=negative_gain_ratio)

    def _rule(self) -> Rule | None:
        """`choose_split`, given the values of its parameters."""
        if self.choose_split is None:
            return None
        if self.criterion != "rs" or self.penalty or self.spread:
            raise ValueError("choose_split replaces criterion, penalty and spread; drop those")
        setting = {"r": self.r, "s": self.s, "lam": self.lam, "mu": self.mu}
        functions = {"choose_split": self.choose_split}
        return custom.bind(functions, self.criterion_params or {}, setting)["choose_split"]

    def _grow(self, sample: Sample, presorted: compiled.Grower | None) -> Nodes:
        measure = self.measure()
        check_range(self.r, self.s, len(sample.classes))
        limits = self._limits(int((sample.weight > 0).sum()))
        seed = self._seed()
        if self.grower == "compiled" and self.choose_split is None and compiled.supports(measure):
            grower = presorted or compiled.Grower(sample, once=True)
            options = compiled.Options(self.min_weight_fraction_leaf, self._n_drawn(), seed)
            try:
                return grower.grow(sample.weight, measure, limits, options)
            except compiled.NotCompiled as reason:
                reason.warn()
        return self._grow_plain(sample.weighing(sample.weight), measure, limits, seed)

    def _grow_plain(
        self, sample: Sample, measure: TwoTerm, limits: dict, seed: int | None
    ) -> Nodes:
        rng = np.random.default_rng(seed)
        n_drawn = self._n_drawn()

        def draw_features() -> Iterator[np.ndarray]:
            order = rng.permutation(self.n_features_in_)
            yield order[:n_drawn]
            yield from order[n_drawn:, None]

        return grow(
            sample,
            self._rule() or measure,
            measure=measure,
            min_weight_leaf=least_share(self.min_weight_fraction_leaf) * sample.weight.sum(),
            draw_features=None if seed is None else draw_features,
            **limits,
        )

    def _limits(self, n_rows: int) -> dict[str, int]:
        def in_rows(size: float) -> int:
            return int(size) if isinstance(size, Integral) else math.ceil(size * n_rows)

        most_leaves = self.max_leaf_nodes or n_rows
        return {
            "max_depth": min(self.max_depth or n_rows, most_leaves - 1),
            "min_samples_split": min(in_rows(self.min_samples_split), n_rows + 1),
            "min_samples_leaf": min(in_rows(self.min_samples_leaf), n_rows),
        }

    def _n_drawn(self) -> int:
        """How many columns each node draws."""
        n = self.n_features_in_
        wanted = self.max_features
        if wanted is None:
            return n
        if isinstance(wanted, str):
            return max(1, int(math.sqrt(n) if wanted == "sqrt" else math.log2(n)))
        if isinstance(wanted, Integral):
            return min(n, int(wanted))
        return max(1, int(wanted * n))

    def _seed(self) -> int | None:
        if self.tie_break == "first" and self._n_drawn() == self.n_features_in_:
            return None
        if not isinstance(self.random_state, Integral):
            return int(check_random_state(self.random_state).randint(1, compiled.NO_LIMIT))
        with _SEEDING:
            _GENERATOR.seed(int(self.random_state))
            return int(_GENERATOR.randint(1, compiled.NO_LIMIT))

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Bunch:
        """The `ccp_alphas` at which the tree shrinks, and its leaves' `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = pruning.pruning_path(full.tree_)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @property
    def vim_(self) -> np.ndarray:
        """The paper's importance (Eqs. 28-29), in this tree's entropy. It can be negative."""
        check_is_fitted(self)
        return normalise(self.tree_.by_feature(self.tree_.vim(), self.n_features_in_))
