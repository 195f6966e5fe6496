"""Cross-validate many settings of the tree at once."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from rse.compiled import grower
from rse.criterion import check_scale, check_setting
from rse.encoding import Sample, as_labels, as_table, as_weights, take_rows
from rse.estimator.base import class_weighted
from rse.search.scoring import SCORES, Score, is_fast
from rse.splits import least_share
from rse.tree import RSETreeClassifier

Folds = list[tuple[np.ndarray, np.ndarray]]
PARAMETERS = ("r", "s", "lam", "mu", "max_depth", "min_samples_split", "min_samples_leaf")
#: The tree's arguments that all the settings of a sweep share.
OPTIONS = ("class_weight", "categorical_features", "penalty_scale", "min_weight_fraction_leaf")


def grid(**axes: Any) -> pd.DataFrame:
    """Every combination of the values given, the last name varying fastest."""
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


def make_folds(cv: Any, X: Any, y: Any, groups: Any = None, random_state: Any = 0) -> Folds:
    """List the (train, test) row numbers. A number means stratified, shuffled folds.

    None means five of them.
    """
    y, cv = as_labels(y), 5 if cv is None else cv
    if isinstance(cv, Integral):
        kind = StratifiedKFold if groups is None else StratifiedGroupKFold
        cv = kind(int(cv), shuffle=True, random_state=random_state)
    rows = np.arange(len(y))
    try:
        folds = [(rows[a], rows[b]) for a, b in check_cv(cv).split(X, y, groups)]
    except IndexError as error:
        raise ValueError(f"cv must give row numbers below {len(y)}: {error}") from error
    if not folds:
        raise ValueError("cv gives no folds")
    return folds


def sweep(
    X: Any,
    y: Any,
    params: Any,
    *,
    cv: Any,
    scoring: Any = "accuracy",
    max_depth: int | None = None,
    min_samples_leaf: int = 1,
    n_jobs: int | None = None,
    min_samples_split: int = 2,
    groups: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
    categorical_features: Any = "from_dtype",
    penalty_scale: str | None = "minmax",
    random_state: Any = 0,
    min_weight_fraction_leaf: float = 0.0,
) -> np.ndarray:
    """Score every setting on every fold, exactly as fitting each tree would.

    Parameters
    ----------
    params : DataFrame
        A row per setting, with any of the columns r, s, lam, mu, max_depth,
        min_samples_split and min_samples_leaf. An empty max_depth means no limit.
    cv : int, splitter or list of (train, test)
        A number gives stratified folds, shuffled by `random_state`, that keep `groups` whole.
    scoring : str or scikit-learn scorer
        Those in `rse.search.scoring.SCORES` take the fast path. Any other fits each tree in turn.
        "confusion" returns the counts, settings × folds × true × predicted.
    sample_weight : array
        Weighs the rows in training and in the score.

    The other arguments are those of `RSETreeClassifier`.

    Returns
    -------
    An array, settings × folds.
    """
    X = as_table(X)
    sweeper = Sweeper(
        X, y, make_folds(cv, X, y, groups, random_state), scoring, n_jobs,
        sample_weight, class_weight, categorical_features, penalty_scale, min_weight_fraction_leaf,
    )  # fmt: skip
    return sweeper(complete(params, max_depth, min_samples_split, min_samples_leaf))


def complete(
    params: Any, max_depth: int | None = None, min_samples_split: int = 2, min_samples_leaf: int = 1
) -> dict[str, np.ndarray]:
    """Check a table of settings, and return an array for each of `PARAMETERS`."""
    params = pd.DataFrame(params)
    if unknown := [name for name in params.columns if name not in PARAMETERS]:
        raise ValueError(f"params has the columns {unknown}; it may have {list(PARAMETERS)}")
    if not len(params):
        raise ValueError("params has no rows")
    defaults = (2.0, 1.0, 0.0, 0.0, max_depth, min_samples_split, min_samples_leaf)
    table = {}
    for name, default in zip(PARAMETERS, defaults, strict=True):
        try:
            if name in params:
                table[name] = params[name].to_numpy(dtype=float, na_value=np.nan)
            else:
                table[name] = np.full(len(params), default, dtype=float)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers: {error}") from error
    check_setting(table["r"], table["s"], table["lam"], table["mu"])
    table["max_depth"] = np.fmin(table["max_depth"], grower.NO_LIMIT)
    for name, least in zip(PARAMETERS[4:], (1, 2, 1), strict=True):
        size = np.minimum(table[name], grower.NO_LIMIT)
        if not np.all((size >= least) & (size % 1 == 0)):
            raise ValueError(f"{name} must be a whole number, at least {least}")
        table[name] = size.astype(np.int64)
    return table


def setting_at(table: Any, i: int, names: tuple[str, ...] = PARAMETERS) -> dict[str, Any]:
    """One row of a completed table, as arguments of `RSETreeClassifier`."""
    setting = {name: table[name][i].item() for name in names}
    return setting | ({"max_depth": None} if setting.get("max_depth") == grower.NO_LIMIT else {})


@dataclass
class Sweeper:
    """Data and folds, encoded and sorted once, for scoring one table of settings after another."""

    X: Any
    y: Any
    folds: Folds
    scoring: Any = "accuracy"
    n_jobs: int | None = None
    sample_weight: Any = None
    class_weight: Any = None
    categorical_features: Any = "from_dtype"
    penalty_scale: str | None = "minmax"
    min_weight_fraction_leaf: float = 0.0
    sample: Sample = field(init=False)

    def __post_init__(self) -> None:
        self.scoring = self.scoring or "accuracy"
        if not 0 <= self.min_weight_fraction_leaf <= 0.5:
            raise ValueError("min_weight_fraction_leaf must be from 0 to 0.5")
        self.sample = Sample.of(self.X, self.y, None, self.categorical_features)
        self.sample.weight[:] = as_weights(self.sample_weight, len(self.sample.y))
        check_scale(self.penalty_scale, self.sample)
        if not all(self.sample.weight[rows].any() for fold in self.folds for rows in fold):
            raise ValueError("a fold has no training rows, or no test rows, of positive weight")
        self._cells = grower.sort_columns(self.sample)

    def __call__(self, table: dict[str, np.ndarray]) -> np.ndarray:
        if is_fast(self.scoring):
            return self._together(table, SCORES[self.scoring])
        if self.scoring == "confusion":
            return self._together(table, np.ascontiguousarray)
        return self._one_by_one(table, get_scorer(self.scoring))

    def _together(self, table: dict[str, np.ndarray], score: Score) -> np.ndarray:
        settings = grower.make_settings(*(table[name] for name in PARAMETERS))
        # Neighbours share the most work: the same r, then the same s, and so on.
        order = np.lexsort([settings[name] for name in ("min_leaf", "mu", "lam", "b", "r")])
        chunks = np.array_split(settings[order], self._n_chunks(len(settings)))
        share = least_share(self.min_weight_fraction_leaf)
        options, cancelled = grower.Options(self.penalty_scale, share), [False]
        shared = (self.sample, self._cells, self.class_weight, options, score, cancelled)
        # Folds in one task share their working memory, which matters when trees are small.
        workers = effective_n_jobs(self.n_jobs)
        size = min(10, max(1, len(self.folds) // workers)) if len(settings) < 1000 else 1
        batches = [self.folds[i : i + size] for i in range(0, len(self.folds), size)]
        try:
            parts = Parallel(self.n_jobs, prefer="threads")(
                delayed(_score_folds)(batch, chunk, *shared)
                for chunk in chunks
                for batch in batches
            )
        finally:
            cancelled[0] = True  # after Ctrl-C, this stops the threads that are still at work
        parts, n = [fold for part in parts for fold in part], len(self.folds)
        scores = np.concatenate([np.stack(parts[i : i + n], 1) for i in range(0, len(parts), n)])
        return scores[np.argsort(order, kind="stable")]

    def _n_chunks(self, n_settings: int) -> int:
        """As few as bound the memory and one node's time, and keep every worker busy."""
        k = len(self.sample.classes)
        size = max(1, min(2**14, 2**22 // k**2, 2**29 // (self.sample.X.size * k)))
        wanted = max(-(-n_settings // size), -(-effective_n_jobs(self.n_jobs) // len(self.folds)))
        return min(wanted, n_settings)

    def _one_by_one(self, table: dict[str, np.ndarray], scorer: Callable) -> np.ndarray:
        options = {name: getattr(self, name) for name in OPTIONS}
        weight = None if self.sample_weight is None else self.sample.weight
        data = (self.X, as_labels(self.y), weight, self.folds, scorer)
        return np.array(
            Parallel(self.n_jobs, prefer="threads")(
                delayed(_score_tree)(RSETreeClassifier(**setting_at(table, i), **options), *data)
                for i in range(len(table["r"]))
            )
        )


def _score_folds(
    folds: Folds,
    settings: Any,
    sample: Sample,
    cells: Any,
    class_weight: Any,
    options: grower.Options,
    score: Score,
    cancelled: list[bool],
) -> list[np.ndarray]:
    def rows(train: np.ndarray) -> grower.Rows:
        copies = np.bincount(train, minlength=len(sample.y))
        weight = class_weighted(sample, sample.weight * copies, class_weight) / np.maximum(
            copies, 1
        )
        return grower.Rows(copies * (weight > 0), weight)

    uses = [(rows(train), test) for train, test in folds]
    confusions = grower.count_confusions(sample, cells, uses, settings, options, cancelled)
    return [score(confusion) for confusion in confusions]


def _score_tree(
    tree: RSETreeClassifier, X: Any, y: np.ndarray, weight: Any, folds: Folds, scorer: Callable
) -> list[float]:
    def rows(part: np.ndarray) -> tuple[Any, np.ndarray]:
        return take_rows(X, part), y[part]

    def weights(part: np.ndarray) -> dict[str, np.ndarray]:
        return {} if weight is None else {"sample_weight": weight[part]}

    return [scorer(tree.fit(*rows(a), **weights(a)), *rows(b), **weights(b)) for a, b in folds]
