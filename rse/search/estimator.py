"""Tune the tree by cross-validation, as the paper does or as we recommend."""

from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import get_scorer
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted

from rse.encoding import Sample, as_table, as_weights
from rse.estimator.base import TableClassifier
from rse.search import auto, optimisers
from rse.search.sweeps import OPTIONS, PARAMETERS, Sweeper, complete, grid, make_folds, setting_at
from rse.tree import RSETreeClassifier

#: The paper's methods, from the narrowest to the widest.
METHODS = ("GN", "SE", "TE", "RSE", "RSEIM")
STEPS = np.arange(1, 101) / 10
_LEAST = 1e-3  # r and s lie in (0, 10]


def fixed_settings(method: str) -> pd.DataFrame:
    """The settings that a grid search tries, in order."""
    axes: dict[str, dict] = {
        "gn": {"r": [2.0]},
        "se": {"r": [1.0]},
        "te": {"r": STEPS},
        "rse": {"r": STEPS, "s": STEPS},
        "cart": {
            "max_depth": [1, 2, 3, 4, 5, 6, 8, 10, 15, None],
            "min_samples_leaf": [20, 10, 5, 3, 1],
            "r": [2.0, 1.0],
        },
    }
    return grid(**axes[method.lower()])


class RSESearchCV(TableClassifier):
    """Choose a tree's settings by cross-validation, then fit it to all the rows.

    Parameters
    ----------
    method : str, in any letter case
        "gn" and "se" have one setting each. "te" tries r from 0.1 to 10, and "rse" the
        100 × 100 grid of r and s. "rseim" also tunes λ and μ, by `optimiser`. "cart" tunes
        depth and leaf size for Gini and Shannon. "auto", which we recommend, tunes the
        criterion and the size together, and resists overfitting its folds.
    cv : int, splitter or list of (train, test)
        A number gives stratified, shuffled folds; fewer if there are too few rows or groups.
        "auto" repeats them with other shuffles.
    scoring : str or scikit-learn scorer
        Those in `rse.search.scoring.SCORES` take the fast path.
    n_evaluations : int or None
        The most settings to try. A larger grid is sampled. None gives "rseim" the paper's 1,000.
        It does not apply to "auto".
    optimiser : "genetic", "random" or "differential_evolution"
    max_depth, min_samples_leaf
        Fixed for the paper's methods; bounds on the size for "cart" and "auto".
    min_weight_fraction_leaf, class_weight, categorical_features, penalty_scale
        As in `RSETreeClassifier`.

    Attributes
    ----------
    best_params_, best_index_, best_estimator_
    best_score_ : float
        The chosen setting's mean over the folds. It was tuned on those folds, so it is
        optimistic. Of tied settings, the first tried is chosen.
    cv_results_ : dict of arrays
        As in scikit-learn, with the `generation` in which each setting was tried.
    history_ : DataFrame
        For each generation: `evaluations` so far, the `best` score so far, and the `mean`
        of the best 40, which is the genetic algorithm's population.
    """

    _parameter_constraints: dict[str, list] = {
        "method": [str],
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
        "n_evaluations": [Interval(Integral, 1, None, closed="left"), None],
        "optimiser": [StrOptions(set(optimisers.OPTIMISERS))],
        "max_depth": RSETreeClassifier._parameter_constraints["max_depth"],
        "min_samples_leaf": [Interval(Integral, 1, None, closed="left")],
        "class_weight": RSETreeClassifier._parameter_constraints["class_weight"],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }

    def __init__(
        self,
        method: str = "rseim",
        *,
        cv: Any = 10,
        scoring: Any = "accuracy",
        n_evaluations: int | None = None,
        optimiser: str = "genetic",
        max_depth: int | None = None,
        min_samples_leaf: int = 1,
        min_weight_fraction_leaf: float = 0.0,
        class_weight: dict | str | None = None,
        categorical_features: Any = "from_dtype",
        penalty_scale: str | None = "minmax",
        random_state: Any = None,
        n_jobs: int | None = None,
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
        self.penalty_scale = penalty_scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "best_estimator_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Self:
        """Search, then refit. With a number for `cv`, each of `groups` stays in one fold."""
        self._validate_params()
        method, known = self.method.lower(), [*map(str.lower, METHODS), "cart", "auto"]
        if method not in known:
            raise ValueError(f"method must be one of {known}, not {self.method!r}")
        get_scorer(self.scoring)
        with self._fitting():
            self._search(method, X, y, sample_weight, groups)
        return self

    def _search(self, method: str, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        sample = self._read(X, y, None)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        rng = np.random.default_rng(int(seed))

        table, labels = as_table(X), sample.classes[sample.y]
        options = {name: getattr(self, name) for name in OPTIONS}
        folds = self._folds(table, sample, sample_weight, groups, int(seed), method)
        sweeper = Sweeper(table, labels, folds, self.scoring, self.n_jobs, sample_weight, **options)
        tried: list[tuple[dict[str, np.ndarray], np.ndarray]] = []

        def evaluate(params: pd.DataFrame) -> np.ndarray:
            settings = self._bounded(params)
            tried.append((settings, sweeper(settings)))
            return _mean(tried[-1][1])

        chosen = None
        if method == "rseim":
            self._optimise(evaluate, sample, rng)
        elif method == "auto":
            chosen = auto.search(evaluate, self._bounded, sweeper, rng)
        else:
            params = pd.DataFrame(self._bounded(fixed_settings(method))).drop_duplicates()
            evaluate(params.iloc[np.sort(rng.permutation(len(params))[: self.n_evaluations])])

        settings = self._tabulate(tried, sized=method in ("cart", "auto"))
        mean = self.cv_results_["mean_test_score"]
        self.best_index_ = int(mean.argmax()) if chosen is None else chosen
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        self.best_score_, self.n_splits_ = float(mean[self.best_index_]), len(folds)
        best = RSETreeClassifier(**setting_at(settings, self.best_index_), **options)
        self.best_estimator_ = best.fit(X, labels, sample_weight)

    def _bounded(self, params: pd.DataFrame) -> dict[str, np.ndarray]:
        settings = complete(params, self.max_depth, min_samples_leaf=self.min_samples_leaf)
        settings["max_depth"] = settings["max_depth"].clip(1, self.max_depth)
        settings["min_samples_leaf"] = settings["min_samples_leaf"].clip(self.min_samples_leaf)
        return settings

    def _folds(
        self, X: Any, sample: Sample, weight: Any, groups: Any, seed: int, method: str
    ) -> list:
        if not isinstance(self.cv, Integral):
            return make_folds(self.cv, X, sample.classes[sample.y], groups, seed)
        rows = np.flatnonzero(as_weights(weight, len(sample.y)))
        y, k = sample.y[rows], int(self.cv)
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
        repeats = auto.n_repeats(len(y), max(k, 2)) if method == "auto" else 1
        seeds = ((seed + np.arange(repeats)) % 2**32).tolist()
        return [(rows[a], rows[b]) for s in seeds for a, b in make_folds(k, y, y, groups, s)]

    def _optimise(self, evaluate: Any, sample: Sample, rng: np.random.Generator) -> None:
        """Tune r, s and each penalty that has a column of its kind (Section 4.2.2)."""
        categorical = sample.columns.categorical
        names = ["r", "s", *["lam"] * (not categorical.all()), *["mu"] * int(categorical.any())]

        def fitness(genes: np.ndarray) -> np.ndarray:
            values = np.hstack([10 * genes[:, :2].clip(_LEAST), genes[:, 2:]])
            return evaluate(pd.DataFrame(values, columns=names))

        budget = self.n_evaluations or optimisers.BUDGET
        optimisers.OPTIMISERS[self.optimiser](fitness, len(names), budget, rng)

    def _tabulate(self, tried: list, sized: bool) -> dict[str, np.ndarray]:
        """Fill `cv_results_` and `history_`, and return all the settings tried."""
        settings = {name: np.concatenate([t[name] for t, _ in tried]) for name in PARAMETERS}
        scores, sizes = np.concatenate([s for _, s in tried]), [len(s) for _, s in tried]
        mean, names = _mean(scores), PARAMETERS if sized else PARAMETERS[:4]
        params = [setting_at(settings, i, names) for i in range(len(mean))]
        self.cv_results_: dict[str, Any] = {
            "params": params,
            **{f"param_{name}": np.array([p[name] for p in params]) for name in names},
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
        return settings

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The best tree's score on these rows, by `scoring`."""
        check_is_fitted(self)
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return get_scorer(self.scoring or "accuracy")(self.best_estimator_, X, y, **weights)

    @property
    def feature_importances_(self) -> np.ndarray:
        check_is_fitted(self)
        return self.best_estimator_.feature_importances_


def _mean(scores: np.ndarray) -> np.ndarray:
    """Rounded, so that the order of a sum cannot break a tie between settings."""
    if np.isnan(scores).any():
        raise ValueError("scoring gave NaN on a fold; use fewer folds, or another scoring")
    return scores.mean(axis=1).round(12)
