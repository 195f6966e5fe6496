"""Cross-validate many settings of the tree at once."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, InitVar, dataclass, field
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import _check_method_params

from rse import compiled, workers
from rse.base import class_weighted
from rse.checks import check_range, check_scale, check_setting
from rse.criterion import TwoTerm
from rse.custom import own_parameters
from rse.encoding import (
    Features,
    Sample,
    Table,
    UnseenLevelWarning,
    as_labels,
    as_table,
    as_weights,
    take_rows,
)
from rse.nodes import shares
from rse.search.folds import CV, Folds, make_folds
from rse.search.scorers import as_scorer, takes_weights, undefined_score, with_positive_class
from rse.search.scoring import OfProbabilities, fast_score
from rse.search.settings import SIZES, Params, Settings, columns_of, complete, setting_at, take
from rse.tree import RSETreeClassifier

#: A search keeps its workspaces between generations, unless they hold more of the table's cells.
MAX_CELLS = 2**21
#: The tree's arguments that all the settings of a sweep share, besides the user's functions.
OPTIONS = (
    "class_weight",
    "categorical_features",
    "ordered_categories",
    "penalty_scale",
    "min_weight_fraction_leaf",
    "max_leaf_nodes",
    "grower",
)


def sweep(
    X: ArrayLike,
    y: ArrayLike,
    params: Params,
    *,
    cv: CV,
    scoring: str | Callable | None = "accuracy",
    max_depth: int | None = None,
    min_samples_leaf: int = 1,
    n_jobs: int | None = None,
    min_samples_split: int = 2,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    class_weight: dict | str | None = None,
    categorical_features: Features = "from_dtype",
    penalty_scale: str | None = "minmax",
    random_state: int | None = 0,
    min_weight_fraction_leaf: float = 0.0,
    criterion: str | Callable = "rs",
    penalty: Callable | None = None,
    spread: Callable | None = None,
    max_leaf_nodes: int | None = None,
    ordered_categories: bool = False,
    grower: str = "compiled",
) -> np.ndarray:
    """Score every setting on every fold, exactly as fitting each tree would.

    Parameters
    ----------
    params : DataFrame
        A row per setting, with any of the columns r, s, lam, mu, max_depth,
        min_samples_split and min_samples_leaf, and the parameters of `criterion`, `spread` and
        `penalty`. An empty cell is None, which for max_depth means no limit. If a function has a
        parameter named lam or mu, that column is the function's, and the second term stays off.
    cv : int, splitter or list of (train, test)
        A number gives stratified folds, shuffled by `random_state`, that keep `groups` whole.
    scoring : str or scikit-learn scorer
        Those in `rse.search.scoring` take the fast path. Any other fits each tree in turn,
        as do a `penalty`, `max_leaf_nodes` and `grower="plain"`.
        For f1 and its like, the positive class is 1 if there is one, and otherwise the rarer.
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
        X,
        y,
        make_folds(cv, X, y, groups, random_state),
        scoring=with_positive_class(scoring, as_labels(y)),
        n_jobs=n_jobs,
        sample_weight=sample_weight,
        class_weight=class_weight,
        categorical_features=categorical_features,
        ordered_categories=ordered_categories,
        penalty_scale=penalty_scale,
        min_weight_fraction_leaf=min_weight_fraction_leaf,
        max_leaf_nodes=max_leaf_nodes,
        criterion=criterion,
        penalty=penalty,
        spread=spread,
        grower=grower,
    )
    settings = sweeper.complete(
        params,
        max_depth=max_depth,
        min_samples_split=min_samples_split,
        min_samples_leaf=min_samples_leaf,
    )
    return sweeper(settings)


@dataclass
class Sweeper:
    """Data and folds, encoded and sorted once, for scoring one table of settings after another."""

    X: ArrayLike
    y: ArrayLike
    folds: Folds
    scoring: str | Callable | None = "accuracy"
    n_jobs: int | None = None
    sample_weight: ArrayLike | None = None
    class_weight: dict | str | None = None
    categorical_features: Features = "from_dtype"
    penalty_scale: str | None = "minmax"
    min_weight_fraction_leaf: float = 0.0
    _: KW_ONLY
    ordered_categories: bool = False
    max_leaf_nodes: int | None = None
    criterion: str | Callable = "rs"
    penalty: Callable | None = None
    spread: Callable | None = None
    grower: str = "compiled"
    score_params: dict = field(default_factory=dict)  # metadata that is routed to the scorer
    encoded: InitVar[Sample | None] = None  # X and y, if the caller has encoded them already

    def __post_init__(self, encoded: Sample | None) -> None:
        self.scoring = self.scoring or "accuracy"
        if not 0 <= self.min_weight_fraction_leaf <= 0.5:
            raise ValueError("min_weight_fraction_leaf must be from 0 to 0.5")
        sample = self.sample = encoded or Sample.of(
            self.X, self.y, None, self.categorical_features, self.ordered_categories
        )
        sample.weight[:] = as_weights(self.sample_weight, len(sample.y))
        check_scale(self.penalty_scale, sample)
        if not all(sample.weight[rows].any() for fold in self.folds for rows in fold):
            raise ValueError("a fold has no training rows, or no test rows, of positive weight")
        #: The parameters of the user's functions.
        self.own = own_parameters(
            criterion=self.criterion, penalty=self.penalty, spread=self.spread
        )
        if clash := [name for name in self.own if name in SIZES]:
            raise ValueError(f"{clash[0]} is a limit of the tree; rename the function's parameter")
        self._presorted = compiled.Grower(sample)
        self._kept: list[compiled.Workspace] = []
        self._folds = [self._fold(*fold) for fold in self.folds]
        weightless = not all(sample.weight[test].all() for _, test in self.folds)
        self._score = fast_score(self.scoring, sample.classes, weightless)

    def complete(self, params: Params, **limits: Any) -> Settings:
        """Check a table of settings against the criterion, and fill in what it leaves out."""
        table = complete(params, **limits, own=self.own)
        given = columns_of(params)
        idle = [name for name in ("r", "s") if name in given and name not in self.own]
        if idle and self.criterion != "rs":
            raise ValueError(f"params has {idle}, which this criterion does not take")
        if self.criterion == "rs":  # r and s are then the entropy's, though a penalty may read them
            table |= {name: given[name].astype(float) for name in ("r", "s") if name in given}
            check_setting(table["r"], table["s"], 0, 0)
            check_range(table["r"], table["s"], len(self.sample.classes))
        return table

    def tree(self, settings: Settings, i: int) -> RSETreeClassifier:
        """The unfitted tree of one setting."""
        usual = setting_at(settings, i, settings)
        own = {n: usual.pop(compiled.OWN + n) for n in self.own if compiled.OWN + n in usual}
        return RSETreeClassifier(
            criterion=self.criterion,
            penalty=self.penalty,
            spread=self.spread,
            criterion_params=own or None,
            **usual,
            **{name: getattr(self, name) for name in OPTIONS},
        )

    def __call__(self, table: Settings) -> np.ndarray:
        """Settings × folds."""
        measure = self.tree(table, 0).measure()
        if self.criterion == "gain_ratio":  # refuses a second term in any setting
            self.tree(table, np.argmax(table["lam"] + table["mu"]).item()).measure()
        shared = self._score and self.max_leaf_nodes is None and compiled.supports(measure)
        if self.grower != "compiled" or not shared:
            return self._one_by_one(table, self.grower)
        try:
            return self._together(table, measure, compiled.Options(self.min_weight_fraction_leaf))
        except compiled.NotCompiled as reason:
            reason.warn()
        return self._one_by_one(table, "plain")

    def _fold(self, train: np.ndarray, test: np.ndarray) -> compiled.Fold:
        copies = np.bincount(train, minlength=len(self.sample.y))
        weight = class_weighted(self.sample, self.sample.weight * copies, self.class_weight)
        weight = weight / np.maximum(copies, 1)
        return compiled.Fold(copies * (weight > 0), weight, test)

    def _together(self, table: Settings, measure: TwoTerm, options: compiled.Options) -> np.ndarray:
        """Grow all the trees in shared walks: one for each chunk of settings and batch of folds."""
        order = _by_likeness(table)
        batches = self._batches(len(order), measure)
        n_chunks = self._n_chunks(len(order), len(batches[0]))
        chunks = [take(table, rows) for rows in np.array_split(order, n_chunks)]
        spaces = self._workspaces(batches, n_chunks, measure, options)
        work = zip(spaces, (chunk for chunk in chunks for _ in batches), strict=True)
        cancelled = [False]
        try:
            parts = workers.in_order(partial(_walk, self._score, cancelled), work, self.n_jobs)
        finally:
            cancelled[0] = True  # after Ctrl-C, this stops the threads that are still at work
        n = len(batches)
        scores = np.concatenate([np.hstack(parts[i : i + n]) for i in range(0, len(parts), n)])
        return scores[np.argsort(order, kind="stable")]

    def _batches(self, n_settings: int, measure: TwoTerm) -> list[list[compiled.Fold]]:
        """Folds in one batch share their working memory, and the values of a user's entropy."""
        size = min(10, max(1, len(self.folds) // workers.n_workers(self.n_jobs)))
        if n_settings >= 1000 and measure.entropy is None:
            size = 1
        return [self._folds[i : i + size] for i in range(0, len(self.folds), size)]

    def _workspaces(
        self, batches: list, n_chunks: int, measure: TwoTerm, options: compiled.Options
    ) -> Iterable[compiled.Workspace]:
        """One for each chunk and batch, since two threads must not share one."""
        new = (self._presorted.on(batch, measure, options) for batch in batches * n_chunks)
        if n_chunks > 1 or self.sample.X.size * len(batches) > MAX_CELLS:
            return new
        if len(self._kept) != len(batches):
            self._kept = list(new)
        for space in self._kept:
            space.measure = measure
            space.options = options
        return self._kept

    def _n_chunks(self, n_settings: int, n_folds: int) -> int:
        """As few as bound the memory and one node's time, and keep every worker busy."""
        k = len(self.sample.classes)
        size = min(2**14, 2**22 // (k**2 * n_folds), 2**29 // (self.sample.X.size * k))
        if isinstance(self._score, OfProbabilities):
            size = min(size, 2**24 // (k * n_folds * max(len(test) for _, test in self.folds)))
        to_fit = ceil(n_settings / max(size, 1))
        to_keep_busy = ceil(workers.n_workers(self.n_jobs) / len(self.folds))
        return min(max(to_fit, to_keep_busy), n_settings)

    def _one_by_one(self, table: Settings, grower: str) -> np.ndarray:
        scorer = as_scorer(self.scoring, self.sample.classes)
        weight = None if self.sample_weight is None else self.sample.weight
        score_params = dict(self.score_params)
        if weight is not None and takes_weights(scorer):
            score_params["sample_weight"] = weight
        data = (as_table(self.X), as_labels(self.y), weight, self.folds)
        score_tree = partial(_score_tree, *data, scorer, score_params)
        trees = (self.tree(table, i).set_params(grower=grower) for i in range(len(table["r"])))
        # That a fold lacks a level is no fault of the user's.
        with warnings.catch_warnings(action="ignore", category=UnseenLevelWarning):
            return np.array(workers.in_order(score_tree, trees, self.n_jobs))


def _by_likeness(table: Settings) -> np.ndarray:
    """An order in which neighbours share the most work: the same r, then the same s, and so on."""
    keys = [table[name] for name in ("min_samples_leaf", "mu", "lam")]
    keys += [(1 - table["r"]) * table["s"], table["r"]]
    return np.lexsort(keys + [table[name] for name in table if name.startswith(compiled.OWN)])


def _walk(
    score: Any, cancelled: list[bool], work: tuple[compiled.Workspace, Settings]
) -> np.ndarray:
    """Some settings' scores on some folds."""
    space, table = work
    if not isinstance(score, OfProbabilities):
        return score(space.confusions(table, cancelled))
    sample = space.sample
    by_fold = [
        score(reached, shares(value), sample.y[fold.test], sample.weight[fold.test])
        for fold, (reached, value) in zip(space.folds, space.leaves(table, cancelled), strict=True)
    ]
    return np.column_stack(by_fold)


def _score_tree(
    X: Table,
    y: np.ndarray,
    weight: np.ndarray | None,
    folds: Folds,
    scorer: Callable,
    score_params: dict,
    tree: RSETreeClassifier,
) -> list[float]:
    scores = []
    for train, test in folds:
        tree.fit(take_rows(X, train), y[train], None if weight is None else weight[train])
        of_test_rows = _check_method_params(X, score_params, test)
        try:
            scores.append(scorer(tree, take_rows(X, test), y[test], **of_test_rows))
        except ValueError as error:
            if set(y[test]) != set(tree.classes_):
                raise undefined_score(y, len(folds)) from error
            raise
    return scores
