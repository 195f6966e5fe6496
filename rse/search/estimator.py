"""Tune the tree by cross-validation, as the paper does or in any other way."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.metrics import get_scorer
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.validation import check_is_fitted

from rse.base import TableClassifier
from rse.compiled import OWN
from rse.encoding import Features, Sample, Table, as_table, as_weights
from rse.search import optimisers
from rse.search.folds import CV, Folds, make_folds
from rse.search.methods import Method, as_method
from rse.search.scorers import takes_weights, with_positive_class
from rse.search.settings import OTHER_ARGUMENTS, SIZES, Settings, as_rows
from rse.search.sweeps import Sweeper
from rse.search.trials import Trials, fold_mean
from rse.tree import RSETreeClassifier
from rse.workers import step_reporter

#: The tree's arguments that a search takes too, and passes on.
_OF_THE_TREE = (
    "class_weight",
    "categorical_features",
    "ordered_categories",
    "penalty_scale",
    "min_weight_fraction_leaf",
    "max_leaf_nodes",
    "grower",
)


class RSESearchCV(TableClassifier):
    """Choose a tree's settings by cross-validation, then fit it to all the rows.

    Parameters
    ----------
    method : Method, or the name of a built-in one, in any letter case
        "gn" and "se" have one setting each. "te" tries r from 0.1 to 10, and "rse" the
        100 × 100 grid of r and s. "rseim" also tunes λ and μ, by `optimiser`. "cart" tunes
        depth and leaf size for Gini and Shannon. "auto" tunes the criterion and the size
        together, and resists overfitting its folds.
    cv : int, splitter or list of (train, test)
        A number gives stratified, shuffled folds; fewer if there are too few rows or groups.
        "auto" repeats them with other shuffles.
    scoring : str or scikit-learn scorer
        The usual ones are fast: the manual lists them. For f1 and its like, the positive class
        is 1 if there is one, and otherwise the rarer.
    n_evaluations : int or None
        The most settings to try. A larger grid is sampled. None gives an optimiser the
        paper's 1,000. It does not apply to "auto".
    optimiser : "genetic", "random" or "differential_evolution"
    max_depth, min_samples_leaf
        The tree's limits. For a method that sets its own, such as "cart", they are bounds.
    min_weight_fraction_leaf, class_weight, categorical_features, penalty_scale
        As in `RSETreeClassifier`.
    ordered_categories, max_leaf_nodes, grower
        Likewise. With `max_leaf_nodes` or the plain grower each tree is fitted in turn, which is
        much slower. A `Method` that sets one of these seven has its own value.
    random_state : int, RandomState or None
        For the folds, the optimiser, and a grid's sample.
    n_jobs : int or None
        How many cores to use. None is one, and -1 is all.

    Attributes
    ----------
    best_params_, best_index_, best_estimator_
    best_score_ : float
        The chosen setting's mean over the folds. It was tuned on those folds, so it is
        optimistic. Of tied settings, the first tried is chosen.
    cv_results_ : dict of arrays
        As in scikit-learn, with the `generation` in which each setting was tried. The trees
        are grown and scored together, so they share the whole time equally, as fit time.
    history_ : DataFrame
        For each generation: `evaluations` so far, the `best` score so far, and the `mean`
        of the best 40, which is the genetic algorithm's population.

    Examples
    --------
    >>> import rse
    >>> X, y = rse.load_dataset("Iris")
    >>> search = rse.RSESearchCV("te", cv=5, max_depth=3, random_state=0).fit(X, y)
    >>> len(search.cv_results_["params"]), search.predict(X[:2]).tolist()
    (100, ['setosa', 'setosa'])
    """

    __metadata_request__fit = {"groups": True}  # they can only be meant for the folds

    #: `scoring` with its positive class, as the training rows decided it.
    _scoring: str | Callable | None = None

    _parameter_constraints: dict[str, list] = {
        "method": [str, Method],
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
        "n_evaluations": [Interval(Integral, 1, None, closed="left"), None],
        "optimiser": [StrOptions(set(optimisers.OPTIMISERS))],
        "max_depth": RSETreeClassifier._parameter_constraints["max_depth"],
        "min_samples_leaf": [Interval(Integral, 1, None, closed="left")],
        "class_weight": RSETreeClassifier._parameter_constraints["class_weight"],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
        "grower": RSETreeClassifier._parameter_constraints["grower"],
    }

    def __init__(
        self,
        method: str | Method = "rseim",
        *,
        cv: CV = 10,
        scoring: str | Callable | None = "accuracy",
        n_evaluations: int | None = None,
        optimiser: str = "genetic",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: dict | str | None = None,
        categorical_features: Features = "from_dtype",
        ordered_categories: bool = False,
        max_leaf_nodes: int | None = None,
        penalty_scale: str | None = "minmax",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        grower: str = "compiled",
    ) -> None:
        self.method = method
        self.cv = cv
        self.scoring = scoring
        self.n_evaluations = n_evaluations
        self.optimiser = optimiser
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.ordered_categories = ordered_categories
        self.max_leaf_nodes = max_leaf_nodes
        self.penalty_scale = penalty_scale
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.grower = grower

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
        **params: Any,
    ) -> Self:
        """Search, then refit. With a number for `cv`, each of `groups` stays in one fold.

        `params` are for a scorer that asks for them by scikit-learn's metadata routing.
        """
        self._validate_params()
        method = as_method(self.method)
        get_scorer(self.scoring)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        seed = int(seed)
        with self._fitting():
            sample = self._read(X, y, None)
            table = as_table(X)
            labels = sample.classes[sample.y]
            self._scoring = with_positive_class(self.scoring, labels)
            recodes = method.sets("categorical_features") or method.sets("ordered_categories")
            sweeper = Sweeper(
                table,
                labels,
                self._folds(table, sample, sample_weight, groups, seed, method),
                scoring=self._scoring,
                score_params=self._routed("fit", params),
                n_jobs=self.n_jobs,
                sample_weight=sample_weight,
                arguments=self._arguments(method, seed),
                encoded=None if recodes else sample,
            )
            if method.is_slow:
                n_trees = method.n_settings(self.n_evaluations) * len(sweeper.folds)
                sweeper.after_fit = step_reporter(n_trees)
            tree = self._search(method, sweeper, np.random.default_rng(seed))
            start = perf_counter()
            self.best_estimator_ = tree.fit(X, labels, sample_weight)
            self.refit_time_ = perf_counter() - start
        return self

    def _arguments(self, method: Method, seed: int) -> dict[str, Any]:
        """Those of the tree that are not tuned."""
        arguments = {name: getattr(self, name) for name in _OF_THE_TREE}
        if method.sets("max_features") or method.sets("tie_break"):
            arguments["random_state"] = seed
        return arguments | method.fixed

    def get_metadata_routing(self) -> MetadataRouter:
        router = MetadataRouter(type(self).__name__).add_self_request(self)
        mapping = MethodMapping().add(caller="fit", callee="score")
        mapping.add(caller="score", callee="score")
        # A score that is only named is weighted as the training rows are, and asks for nothing.
        scorer = self.scoring if callable(self.scoring) else None
        return router.add(scorer=scorer, method_mapping=mapping)

    def _routed(self, caller: str, params: dict[str, Any]) -> dict[str, Any]:
        if params and not get_config()["enable_metadata_routing"]:
            raise TypeError(f"{caller} got {', '.join(params)}, but metadata routing is off")
        return dict(process_routing(self, caller, **params).scorer.score)

    def _search(
        self, method: Method, sweeper: Sweeper, rng: np.random.Generator
    ) -> RSETreeClassifier:
        """Run the method, record what it tried, and return its choice, unfitted."""
        trials = Trials(sweeper, self.max_depth, self.min_samples_leaf)
        generations, chosen = method.search(trials, self.n_evaluations, self.optimiser, rng)
        tried = {name: np.concatenate([g[name] for g in generations]) for name in generations[0]}
        settings = trials.bounded(tried)
        sizes = [len(next(iter(generation.values()))) for generation in generations]
        hidden = [name for name in sweeper.own if name in ("lam", "mu")]
        if not method.tunes_size:
            hidden += SIZES
        if not sweeper.is_rs:
            hidden += ["r", "s"]
        if sweeper.arguments["choose_split"]:
            hidden += ["lam", "mu"]
        shown = {n.removeprefix(OWN): v for n, v in settings.items() if n not in hidden}
        self._tabulate(shown, trials.scores(settings), sizes, trials.seconds)
        mean = self.cv_results_["mean_test_score"]
        self.best_index_ = int(mean.argmax()) if chosen is None else chosen
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_ = float(mean[self.best_index_])
        self.n_splits_ = len(sweeper.folds)
        return sweeper.tree(settings, self.best_index_)

    def _folds(
        self,
        X: Table,
        sample: Sample,
        weight: ArrayLike | None,
        groups: ArrayLike | None,
        seed: int,
        method: Method,
    ) -> Folds:
        if not isinstance(self.cv, Integral):
            return make_folds(self.cv, X, sample.classes[sample.y], groups, seed)
        rows = np.flatnonzero(as_weights(weight, len(sample.y)))
        y = sample.y[rows]
        k = int(self.cv)
        if (largest := np.bincount(y).max()) < 2:
            raise ValueError(
                f"cross-validation needs a class with two rows, but n_samples={len(y)} "
                "and each is in a class of its own"
            )
        if groups is not None:
            check_consistent_length(groups, sample.y)
            groups = np.asarray(groups)[rows]
            k = min(k, len(pd.unique(groups)))
        k = min(k, largest)
        repeats = method.n_repeats(len(y), max(k, 2))
        seeds = ((seed + np.arange(repeats)) % 2**32).tolist()
        folds = [fold for each in seeds for fold in make_folds(k, y, y, groups, each)]
        return [(rows[train], rows[test]) for train, test in folds]

    def _tabulate(
        self, settings: Settings, scores: np.ndarray, sizes: list[int], seconds: float
    ) -> None:
        """Fill `cv_results_` and `history_`. `sizes` are those of the generations."""
        mean = fold_mean(scores)
        params = as_rows(settings) if settings else [{} for _ in mean]
        self.cv_results_: dict[str, Any] = {
            "mean_fit_time": np.full(len(mean), seconds / scores.size),
            "std_fit_time": np.zeros(len(mean)),
            "mean_score_time": np.zeros(len(mean)),
            "std_score_time": np.zeros(len(mean)),
            "params": params,
            **{f"param_{name}": _column_of(params, name) for name in settings},
            **{f"split{i}_test_score": column for i, column in enumerate(scores.T)},
            "mean_test_score": mean,
            "std_test_score": scores.std(axis=1),
            "rank_test_score": np.searchsorted(np.sort(-mean), -mean) + 1,
            "generation": np.repeat(np.arange(len(sizes)), sizes),
        }
        elites = [(n, np.sort(mean[:n])[-optimisers.POPULATION :]) for n in np.cumsum(sizes)]
        self.history_ = pd.DataFrame(
            [(n, elite[-1], elite.mean()) for n, elite in elites],
            columns=["evaluations", "best", "mean"],
        ).rename_axis("generation")

    def predict(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    def score(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> float:
        """The best tree's score on these rows, by `scoring`. `params` are as in `fit`."""
        check_is_fitted(self)
        scorer = get_scorer(self._scoring or self.scoring or "accuracy")
        routed = self._routed("score", params)
        if sample_weight is not None and takes_weights(scorer):
            routed["sample_weight"] = sample_weight
        return scorer(self.best_estimator_, X, y, **routed)

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.feature_importances_


def _column_of(params: list[dict[str, Any]], name: str) -> np.ndarray:
    values = [setting[name] for setting in params]
    return np.fromiter(values, object) if name in OTHER_ARGUMENTS else np.array(values)
